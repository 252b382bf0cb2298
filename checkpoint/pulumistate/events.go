package pulumistate

import (
	"cmp"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// Events are an update's engine events, in order and each once.
type Events struct{ events []event }

type event = rawjson.Kept[eventFields]

type eventFields struct {
	Sequence int `json:"sequence"`
	Summary  *struct {
		Changes map[string]int `json:"resourceChanges"`
	} `json:"summaryEvent"`

	Diagnostic subject   `json:"diagnosticEvent"`
	Pre        stepEvent `json:"resourcePreEvent"`
	Outputs    stepEvent `json:"resOutputsEvent"`
	Failed     stepEvent `json:"resOpFailedEvent"`
}

type subject struct {
	URN string `json:"urn"`
}

type stepEvent struct {
	Metadata subject `json:"metadata"`
}

// ParseEvents merges batches of the form {"events":[…]}.
func ParseEvents(batches ...[]byte) (Events, error) {
	var all []event
	for _, text := range batches {
		batch, err := rawjson.Parse[struct {
			Events []event `json:"events"`
		}](text)
		if err != nil {
			return Events{}, err
		}
		if hasNull(batch.Events) {
			return Events{}, fault.Invalid.Errorf("the batch has null in place of an event")
		}
		all = append(all, batch.Events...)
	}
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Compare(a.Fields.Sequence, b.Fields.Sequence) })
	all = slices.CompactFunc(all, func(a, b event) bool { return a.Fields.Sequence == b.Fields.Sequence })
	return Events{all}, nil
}

// Len returns the number of events.
func (e Events) Len() int { return len(e.events) }

// Changes returns how many resources each kind of step touched, or nil if the update never got to its summary.
func (e Events) Changes() map[string]int {
	for _, event := range slices.Backward(e.events) {
		if event.Fields.Summary != nil {
			return event.Fields.Summary.Changes
		}
	}
	return nil
}

// About returns the events that concern one resource.
func (e Events) About(urn string) Events {
	var about []event
	for _, event := range e.events {
		f := event.Fields
		subjects := []subject{f.Diagnostic, f.Pre.Metadata, f.Outputs.Metadata, f.Failed.Metadata}
		if slices.Contains(subjects, subject{urn}) {
			about = append(about, event)
		}
	}
	return Events{about}
}

// Text returns the events as one batch.
func (e Events) Text() []byte {
	if len(e.events) == 0 {
		return []byte(`{"events":[]}`)
	}
	return rawjson.Members(nil).Set("events", rawjson.Array(e.events)).Text()
}
