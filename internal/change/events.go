package change

import (
	"fmt"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
)

func finishedEvent(name stack.Name, v history.Version) webhook.Event {
	return webhook.Event{
		Type: webhook.UpdateFinished,
		Data: webhook.Data{
			Version: v.Number, Kind: string(v.Kind), Result: string(v.Result), User: v.Author,
			Resources: &v.State.Resources,
		},
		Text: fmt.Sprintf("%s: %s by %s, %s. Version %d, resources: %d.",
			webhook.Quote(name.String()), v.Kind, webhook.Quote(v.Author), v.Result, v.Number, v.State.Resources),
	}
}

func trippedEvent(row stack.Row, v history.Version) webhook.Event {
	trip, held := v.Trip, row.Hold != nil
	rollback := fmt.Sprintf("statekeep rollback %s --to %d", row.Name, trip.Pinned)
	text := fmt.Sprintf("%s: version %d by %s dropped %d of %d resources. If that was a mistake, run %s.",
		webhook.Quote(row.Name.String()), v.Number, webhook.Quote(v.Author), trip.Dropped, trip.Of,
		webhook.Quote(rollback))
	if held {
		text += " Deployments are held until someone decides."
	}
	return webhook.Event{Type: webhook.GuardTripped, Text: text, Data: webhook.Data{
		Version: v.Number, Kind: string(v.Kind), User: v.Author,
		Dropped: trip.Dropped, Of: trip.Of, Pinned: trip.Pinned, Held: held,
	}}
}
