package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Type is a kind of event.
type Type string

// The failures are the store's, and go only to hooks on all stacks.
const (
	UpdateFinished Type = "update.finished"
	GuardTripped   Type = "guard.tripped"
	LockOverdue    Type = "lock.overdue"

	StackRenamed    Type = "stack.renamed"
	StackRolledBack Type = "stack.rolled-back"
	StackDeleted    Type = "stack.deleted"
	StackUndeleted  Type = "stack.undeleted"
	StackPurged     Type = "stack.purged"

	BackupFailed Type = "backup.failed"
	DrillFailed  Type = "drill.failed"
	VerifyFailed Type = "verify.failed"

	ping Type = "ping"
)

var (
	aboutStacks = []Type{
		UpdateFinished, GuardTripped, LockOverdue,
		StackRenamed, StackRolledBack, StackDeleted, StackUndeleted, StackPurged,
	}
	aboutStore = []Type{BackupFailed, DrillFailed, VerifyFailed}
)

// TypesFor returns the events that a hook on a pattern gets: the wanted ones, or without any, all that it can.
func TypesFor(pattern stack.Pattern, wanted []Type) ([]Type, error) {
	possible := slices.Clone(aboutStacks)
	if pattern.All() {
		possible = append(possible, aboutStore...)
	}
	if len(wanted) == 0 {
		return possible, nil
	}
	for _, event := range wanted {
		switch {
		case slices.Contains(possible, event):
		case slices.Contains(aboutStore, event):
			return nil, fault.Invalid.Errorf("%s is about the whole store, so it needs a webhook on all stacks", event)
		default:
			return nil, fault.Invalid.Errorf("%.50q is not an event: choose from %s",
				string(event), slices.Concat(aboutStacks, aboutStore))
		}
	}
	return slices.DeleteFunc(possible, func(event Type) bool { return !slices.Contains(wanted, event) }), nil
}

// An Event is the body of a delivery. It is queued unsealed, so it holds only names, actors, places, times and counts.
type Event struct {
	Type      Type      `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is what chat tools show. Whatever a user chose must go into it through [Quote].
	Text string `json:"text"`
	Data Data   `json:"data"`

	about []stack.Name // empty for the store
}

// Data has an event's facts, each where it applies.
type Data struct {
	Stack     string    `json:"stack,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	Version   int       `json:"version,omitzero"`
	Kind      string    `json:"kind,omitempty"`
	Result    string    `json:"result,omitempty"`
	User      string    `json:"user,omitempty"`
	Resources *int      `json:"resources,omitempty"`
	Dropped   int       `json:"dropped,omitzero"`
	Of        int       `json:"of,omitzero"`
	Pinned    int       `json:"pinnedVersion,omitzero"`
	Held      bool      `json:"held,omitzero"`
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	File      string    `json:"file,omitempty"`
	Cause     string    `json:"cause,omitempty"`
	Detail    string    `json:"detail,omitempty"`
}

var chatEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "\n", " ", "\r", " ")

// Quote sets text as code, so that a chat tool finds no mention, link or formatting in it.
func Quote(text string) string { return "`" + chatEscapes.Replace(text) + "`" }

// About returns the event as one about a stack.
func (e Event) About(row stack.Row) Event {
	e.Data.Stack = row.Name.String()
	e.Data.Tool = string(row.Tool)
	return e.AlsoAbout(row.Name)
}

// AlsoAbout returns the event as one that the hooks on a name get too.
func (e Event) AlsoAbout(name stack.Name) Event {
	e.about = append(slices.Clip(e.about), name)
	return e
}

func (h Hook) wants(event Event) bool {
	concerns := h.Pattern.All() || slices.ContainsFunc(event.about, h.Pattern.Matches)
	return concerns && slices.Contains(h.Events, event.Type)
}

// DeliveriesOf returns a delivery of each event for each hook that wants it.
func DeliveriesOf(ctx context.Context, q catalog.Querier, now time.Time, events ...Event) ([]Delivery, error) {
	if len(events) == 0 {
		return nil, nil
	}
	hooks, err := findHooks(ctx, q, `NOT paused`)
	if err != nil {
		return nil, err
	}
	var deliveries []Delivery
	for _, event := range events {
		for _, hook := range hooks {
			if !hook.wants(event) {
				continue
			}
			delivery, err := hook.deliveryOf(event, now)
			if err != nil {
				return nil, err
			}
			deliveries = append(deliveries, delivery)
		}
	}
	return deliveries, nil
}

// Ping returns the delivery with which a user tests the hook.
func (h Hook) Ping(user string, now time.Time) (Delivery, error) {
	text := fmt.Sprintf("%s is testing Statekeep's webhook %s.", Quote(user), Quote(h.Name))
	return h.deliveryOf(Event{Type: ping, Text: text, Data: Data{User: user}}, now)
}

func (h Hook) deliveryOf(event Event, now time.Time) (Delivery, error) {
	event.Timestamp = now
	body, err := json.Marshal(event)
	return Delivery{ID: uuid.Must(uuid.NewV7()), Body: string(body), CreatedAt: now, DueAt: now, Hook: h.ID}, err
}
