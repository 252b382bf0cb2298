package change

import (
	"fmt"

	"github.com/statekeep/statekeep/checkpoint"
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

func lifeEvent(kind webhook.Type, row stack.Row, user, verb string) webhook.Event {
	data := webhook.Data{Version: row.Head.Number, User: user}
	text := fmt.Sprintf("%s was %s by %s. Version %d", webhook.Quote(row.Name.String()), verb, webhook.Quote(user),
		row.Head.Number)
	if !row.Head.Encrypted {
		data.Resources = &row.Head.Resources
		text += fmt.Sprintf(", resources: %d", row.Head.Resources)
	}
	return webhook.Event{Type: kind, Data: data, Text: text + "."}
}

func renamedEvent(from, to stack.Name, user string) webhook.Event {
	return webhook.Event{
		Type: webhook.StackRenamed,
		Data: webhook.Data{User: user, From: from.String(), To: to.String()},
		Text: fmt.Sprintf("%s was renamed to %s by %s.",
			webhook.Quote(from.String()), webhook.Quote(to.String()), webhook.Quote(user)),
	}.AlsoAbout(from)
}

func trippedEvent(row stack.Row, v history.Version) webhook.Event {
	trip, held := v.Trip, row.Hold != nil
	rollback := fmt.Sprintf("statekeep rollback %s --to %d", row.Name, trip.Pinned)
	text := fmt.Sprintf("%s: version %d by %s %s. If that was a mistake, run %s.",
		webhook.Quote(row.Name.String()), v.Number, webhook.Quote(v.Author), quoted(trip.Loss), webhook.Quote(rollback))
	if held {
		text += " Deployments are held until someone decides."
	}
	return webhook.Event{Type: webhook.GuardTripped, Text: text, Data: webhook.Data{
		Version: v.Number, Kind: string(v.Kind), User: v.Author,
		Dropped: trip.Dropped, Of: trip.Of, Pinned: trip.Pinned, Held: held, From: trip.Sign.From, To: trip.Sign.To,
	}}
}

// quoted quotes what the loss has from inside a state.
func quoted(loss checkpoint.Loss) checkpoint.Loss {
	for _, place := range []*string{&loss.Sign.From, &loss.Sign.To} {
		if *place != "" {
			*place = webhook.Quote(*place)
		}
	}
	return loss
}

func collidedEvent(row stack.Row) webhook.Event {
	c := row.Collision
	return webhook.Event{
		Type: webhook.GuardTripped,
		Data: webhook.Data{
			Version: c.Head, Kind: string(history.KindWrite), Result: string(history.Refused), User: c.User, Held: true,
			Detail: c.Refused.String(),
		},
		Text: fmt.Sprintf("%s: a write by %s without a lock had not seen version %d, and is kept aside. "+
			"Deployments are held until someone decides.",
			webhook.Quote(row.Name.String()), webhook.Quote(c.User), c.Head),
	}
}
