package stack

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
)

// An Alarm is a loss that the guard found suspect, and that nobody has undone or accepted. Its JSON is stored format.
type Alarm struct {
	// Good is the pinned version from before the loss, and Bad the version with the loss.
	Good int `json:"good"`
	Bad  int `json:"bad"`
	checkpoint.Loss
	Since time.Time `json:"since"`
}

// OpenAlarm returns the stack's alarm, whether or not that holds the stack. It is nil if there is none.
func (r Restrictions) OpenAlarm() *Alarm {
	if r.Hold != nil {
		return r.Hold
	}
	return r.Flagged
}

// ExplainHold says why the alarm holds the stack of that name, and gives both ways on.
func (a Alarm) ExplainHold(name Name) string { return a.explain(name, "held") }

// ExplainFlag is [Alarm.ExplainHold] for an alarm that holds nothing.
func (a Alarm) ExplainFlag(name Name) string { return a.explain(name, "flagged") }

func (a Alarm) explain(name Name, status string) string {
	consequence := "If they still exist, nothing manages them, and the next deployment may create them again."
	if a.Sign.To != "" {
		consequence = "If the originals still exist, nothing manages them."
	}
	return fmt.Sprintf("Stack %s is %s: version %d %s. %s If that run had the wrong credentials or region, fix them "+
		"and run `statekeep rollback %[1]s --to %[6]d`. If it was meant, run `statekeep accept %[1]s`.",
		name, status, a.Bad, a.Loss, consequence, a.Good)
}

// A Collision is a write without a lock that would have overwritten another run's work. Its JSON is stored format.
type Collision struct {
	// Refused is the ID under which the write is kept aside.
	Refused uuid.UUID `json:"refused"`
	// Head is the version that the write would have replaced.
	Head  int       `json:"head"`
	User  string    `json:"user"`
	Since time.Time `json:"since"`
}

// Explain says why the stack of that name is held.
func (c Collision) Explain(name Name) string {
	return fmt.Sprintf("Stack %s is held: a run without a lock had not seen version %d, and its state would have "+
		"dropped resources. That state is kept aside as the refused write %s, and may be the only record of what the "+
		"run made. Bring in what it has (see `statekeep history %[1]s`), set lock_address, and run "+
		"`statekeep accept %[1]s`.", name, c.Head, c.Refused)
}
