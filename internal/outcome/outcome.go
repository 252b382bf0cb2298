// Package outcome owns the table that remembers how the last backups, drills and verifications went.
package outcome

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Verdict is what came of a run. Its text is stored format.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	// Unproven is for a drill that found nothing wrong, and does not show that the store could be had back.
	Unproven Verdict = "unproven"
	Failed   Verdict = "failed"
	// Overdue is for no run. It notes that the webhooks have heard of the delay.
	Overdue Verdict = "overdue"
)

// A Cause is the kind of a failure. Its text is stored format.
type Cause string

// Stacks is the cause where some stacks are damaged or unsound, and the rest are not.
const (
	Damaged     Cause = "damaged"
	Missing     Cause = "missing"
	Unreachable Cause = "unreachable"
	Stacks      Cause = "stacks"
	Other       Cause = "other"
)

// CauseOf returns the cause of a run that ended with err.
func CauseOf(err error) Cause {
	switch {
	case errors.Is(err, fault.NotFound), errors.Is(err, fs.ErrNotExist):
		return Missing
	case fault.IsDamage(err):
		return Damaged
	case errors.Is(err, fault.Unavailable):
		return Unreachable
	}
	return Other
}

// An Outcome is how a backup, a drill or a verify went. Its JSON is stored format, in backups.
type Outcome struct {
	Action  audit.Action `json:"action"`
	Verdict Verdict      `json:"verdict"`
	At      time.Time    `json:"at"`
	// File is the backup, or the place where it should have been. It is empty for a copy that was not kept.
	File string `json:"file,omitempty"`
	// AsOf is the backup's time, if that is known.
	AsOf  time.Time `json:"asOf,omitzero"`
	Cause Cause     `json:"cause,omitempty"`
	// Detail is not sealed, so it must hold nothing from a state.
	Detail string `json:"detail"`
}

// UnmarshalJSON also reads format 1, which does not say whether a drill was of a backup that was kept.
func (o *Outcome) UnmarshalJSON(text []byte) error {
	type fields Outcome
	var stored struct {
		fields
		Passed bool `json:"passed"`
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*o = Outcome(stored.fields)
	switch {
	case o.Verdict != "":
	case !stored.Passed:
		o.Verdict = Failed
	case o.Action == audit.Drill:
		o.Verdict = Unproven
	default:
		o.Verdict = Passed
	}
	return nil
}

// Describe returns the file with the detail.
func (o Outcome) Describe() string { return strings.TrimPrefix(o.File+": "+o.Detail, ": ") }

// Place returns the folder or prefix of the file, with its last slash.
func (o Outcome) Place() string {
	place, _ := path.Split(o.File)
	return place
}

// supersedes reports whether an earlier outcome is of no more interest after o. What became of an older backup, or of a
// copy, says nothing about the backup that a restore would take.
func (o Outcome) supersedes(earlier Outcome) bool {
	if o.Action != earlier.Action || o.At.Before(earlier.At) {
		return false
	}
	isOfNewer := o.File != "" && o.AsOf.After(earlier.AsOf)
	speaksForIt := isOfNewer || o.File == earlier.File
	switch earlier.Verdict {
	case Failed:
		return o.Verdict != Overdue && speaksForIt
	case Passed:
		return o.Verdict == Passed && speaksForIt
	default:
		return o.Verdict == Passed || o.Verdict == earlier.Verdict
	}
}

// Save remembers the outcome, and forgets those that are of no more interest.
func (o Outcome) Save(ctx context.Context, tx *catalog.ChangeTx) error {
	saved, err := Latest(ctx, tx)
	if err != nil {
		return err
	}
	if err := tx.Exec(ctx, `DELETE FROM outcomes`); err != nil {
		return err
	}
	for _, kept := range current(append(saved, o)) {
		err := tx.Exec(ctx, `INSERT INTO outcomes (`+columns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			kept.Action, kept.Verdict, kept.At, kept.File, kept.AsOf, kept.Cause, kept.Detail)
		if err != nil {
			return err
		}
	}
	return nil
}

// current returns the outcomes that no other supersedes, the newest first.
func current(outcomes []Outcome) []Outcome {
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return a.At.Compare(b.At) })
	var kept []Outcome
	for _, o := range outcomes {
		kept = append(slices.DeleteFunc(kept, o.supersedes), o)
	}
	slices.Reverse(kept)
	return kept
}

const columns = `action, verdict, at, file, as_of, cause, detail`

// Latest returns the outcomes that are still of interest, the newest first.
func Latest(ctx context.Context, q catalog.Querier) ([]Outcome, error) {
	fields := func(o *Outcome) []any {
		return []any{&o.Action, &o.Verdict, &o.At, &o.File, &o.AsOf, &o.Cause, &o.Detail}
	}
	saved, err := catalog.All(ctx, q, fields, `SELECT `+columns+` FROM outcomes`)
	return current(saved), err
}
