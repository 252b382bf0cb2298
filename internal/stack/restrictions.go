package stack

import (
	"fmt"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/line"
)

// Restrictions are what keeps writers from a stack that is not locked. Their JSON is stored format.
type Restrictions struct {
	Hold   *Hold   `json:"hold,omitempty"`
	Freeze *Freeze `json:"freeze,omitempty"`
	// Doubt stops deployments as a Hold does. Its key is from format 1, where a restore was the only cause.
	Doubt Doubt `json:"restoredAsOf,omitzero"`
	// Interrupted stops deployments as a Hold does.
	Interrupted *Interruption `json:"interrupted,omitempty"`
	// Protected keeps the stack from being deleted.
	Protected bool `json:"protected,omitempty"`
}

// A Hold stops deployments after a refresh has dropped too much, until a person has decided.
type Hold struct {
	// Good is the pinned version from before the refresh, and Bad the version that the refresh made.
	Good    int       `json:"good"`
	Bad     int       `json:"bad"`
	Dropped int       `json:"dropped"`
	Of      int       `json:"of"`
	Since   time.Time `json:"since"`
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

// Held reports whether the guard, doubt or an interrupted run holds the stack.
func (r Restrictions) Held() bool {
	return r.Hold != nil || !r.Doubt.IsZero() || r.Interrupted != nil
}

// ExplainHolds says why the stack is held. It is empty for a stack that is not.
func (r Row) ExplainHolds() string {
	var reasons []string
	if r.Hold != nil {
		reasons = append(reasons, r.Hold.Explain(r.Name))
	}
	if !r.Doubt.IsZero() {
		reasons = append(reasons, r.Doubt.Explain(r.Name))
	}
	if r.Interrupted != nil {
		reasons = append(reasons, r.Interrupted.Explain(r.Name))
	}
	return strings.Join(reasons, " ")
}

// Explain says what happened to the stack of that name, and gives both ways on.
func (h Hold) Explain(name Name) string {
	return fmt.Sprintf("Stack %s is held: the refresh in version %d dropped %d of its %d resources, and `pulumi up` "+
		"would create them again. If that refresh had the wrong credentials, fix them and run "+
		"`statekeep rollback %[1]s --to %[5]d`. If the resources are really gone, run `statekeep accept %[1]s`.",
		name, h.Bad, h.Dropped, h.Of, h.Good)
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
