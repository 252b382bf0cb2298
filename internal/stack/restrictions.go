package stack

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/line"
)

// Restrictions are what keeps writers from a stack that is not locked. Their JSON is stored format.
type Restrictions struct {
	// Hold is an alarm that stops deployments, and Flagged one that does not. A stack has at most one of the two.
	Hold    *Alarm  `json:"hold,omitempty"`
	Flagged *Alarm  `json:"flagged,omitempty"`
	Freeze  *Freeze `json:"freeze,omitempty"`
	// Doubt stops deployments as a Hold does. Its key is from format 1, where a restore was the only cause.
	Doubt Doubt `json:"restoredAsOf,omitzero"`
	// Interrupted and Collision stop deployments as a Hold does.
	Interrupted *Interruption `json:"interrupted,omitempty"`
	Collision   *Collision    `json:"collision,omitempty"`
	// Protected keeps the stack from being deleted.
	Protected bool `json:"protected,omitempty"`
}

// A Freeze stops every change to the state other than a rollback.
type Freeze struct {
	User   string    `json:"user"`
	Since  time.Time `json:"since"`
	Reason []byte    `json:"reason"` // sealed
}

// An Interruption is a run that was cut off from the store, so that the state may lack what the run made.
type Interruption struct {
	Kind      string    `json:"kind"`
	User      string    `json:"user"`
	StartedAt time.Time `json:"startedAt"`
	// ByFailover is false where a recovery cut the run off.
	ByFailover bool `json:"byFailover,omitempty"`
}

// Held reports whether the guard, doubt, an interrupted run or a collision holds the stack.
func (r Restrictions) Held() bool {
	return r.Hold != nil || !r.Doubt.IsZero() || r.Interrupted != nil || r.Collision != nil
}

// RestrictionsDigest changes with the stack's holds, alarm and freeze, and differs from that of any other stack.
func (r Row) RestrictionsDigest() string {
	r.Protected = false
	return fmt.Sprintf("%.16x", sha256.Sum256(append(r.ID[:], rawjson.Encode(r.Restrictions)...)))
}

// ExplainHolds says why the stack is held. It is empty for a stack that is not.
func (r Row) ExplainHolds() string {
	var reasons []string
	if r.Hold != nil {
		reasons = append(reasons, r.Hold.ExplainHold(r.Name))
	}
	if !r.Doubt.IsZero() {
		reasons = append(reasons, r.Doubt.Explain(r.Name))
	}
	if r.Interrupted != nil {
		reasons = append(reasons, r.Interrupted.Explain(r.Name))
	}
	if r.Collision != nil {
		reasons = append(reasons, r.Collision.Explain(r.Name))
	}
	return strings.Join(reasons, " ")
}

// Explain says why the stack of that name is held.
func (i Interruption) Explain(name Name) string {
	if i.ByFailover {
		return fmt.Sprintf("Stack %s is held: the database failed over during the update that %s started at %s, and "+
			"a server that may have taken part of its journal was lost too. What that update made may be missing from "+
			"the state, and would be created again. Check a preview, and then run `statekeep accept %[1]s`.",
			name, i.User, i.StartedAt.Format(time.RFC3339))
	}
	return fmt.Sprintf("Stack %s is held: `statekeep recover` cut off the run that %s started at %s. Whatever that "+
		"run made last may be missing from the state, and would be created again. Make sure that the run has ended, "+
		"check a preview or plan, and then run `statekeep accept %[1]s`.",
		name, i.User, i.StartedAt.Format(time.RFC3339))
}

// ValidateReason refuses the reason for a change if it could not be shown as it is.
func ValidateReason(reason string) error {
	const longest = 500
	if err := line.Check(reason, longest); err != nil {
		return fault.Invalid.Errorf("the reason %v", err)
	}
	return nil
}

// ValidateFreezeReason is [ValidateReason] for a reason that may not be left out.
func ValidateFreezeReason(reason string) error {
	if reason == "" {
		return fault.Invalid.Errorf("a freeze needs a reason, which those whom it stops will see")
	}
	return ValidateReason(reason)
}
