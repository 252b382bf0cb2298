package history

import (
	"time"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Finding is what the guard makes of a state. Its JSON is stored format.
type Finding struct {
	// Trip is nil unless the loss is suspect.
	Trip *Trip `json:"trip,omitempty"`
	// Holds makes the trip hold the stack, and Lifts ends the alarm that the stack has.
	Holds bool `json:"holds,omitempty"`
	Lifts bool `json:"lifts,omitempty"`
	// Destroying is set if the state seems to be from a Terraform destroy that had not finished.
	Destroying bool `json:"destroying,omitempty"`
}

// A Trip is a loss that the guard found suspect.
type Trip struct {
	checkpoint.Loss

	// Pinned is the version that still has what was lost.
	Pinned int `json:"pinned"`
}

// Alarm returns the alarm for a trip, where bad is the version with the loss.
func (t Trip) Alarm(bad int, since time.Time) stack.Alarm {
	return stack.Alarm{Good: t.Pinned, Bad: bad, Loss: t.Loss, Since: since}
}
