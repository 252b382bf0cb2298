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

// The first three are about a stack. The failures are the store's, and go only to hooks on all stacks.
const (
	UpdateFinished Type = "update.finished"
	GuardTripped   Type = "guard.tripped"
	LockOverdue    Type = "lock.overdue"
	BackupFailed   Type = "backup.failed"
	DrillFailed    Type = "drill.failed"
	VerifyFailed   Type = "verify.failed"

	ping Type = "ping"
)

var (
	aboutStacks = []Type{UpdateFinished, GuardTripped, LockOverdue}
	aboutStore  = []Type{BackupFailed, DrillFailed, VerifyFailed}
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

// An Event is the body of a delivery. It is queued unsealed, so it holds only names, actors, times and counts.
type Event struct {
	Type      Type      `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is what chat tools show. Whatever a user chose must go into it through [Quote].
	Text string `json:"text"`
	Data Data   `json:"data"`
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
	Since     time.Time `json:"since,omitzero"`
	Detail    string    `json:"detail,omitempty"`
}

var chatEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "\n", " ", "\r", " ")

// Quote sets text as code, so that a chat tool finds no mention, link or formatting in it.
func Quote(text string) string { return "`" + chatEscapes.Replace(text) + "`" }

// QueueForStack queues an event about a stack, for each hook that wants it.
func QueueForStack(ctx context.Context, tx *catalog.ChangeTx, row stack.Row, event Event) error {
	event.Data.Stack = row.Name.String()
	event.Data.Tool = string(row.Tool)
	return queue(ctx, tx, event, func(on stack.Pattern) bool { return on.Matches(row.Name) })
}

// QueueForStore queues an event about the store, for each hook that wants it.
func QueueForStore(ctx context.Context, tx *catalog.ChangeTx, event Event) error {
	return queue(ctx, tx, event, stack.Pattern.All)
}

func queue(ctx context.Context, tx *catalog.ChangeTx, event Event, concerns func(stack.Pattern) bool) error {
	hooks, err := findHooks(ctx, tx, `NOT paused`)
	if err != nil {
		return err
	}
	var edit Edit
	for _, hook := range hooks {
		if !concerns(hook.Pattern) || !slices.Contains(hook.Events, event.Type) {
			continue
		}
		delivery, err := hook.deliveryOf(event, tx.Now)
		if err != nil {
			return err
		}
		edit.Queued = append(edit.Queued, delivery)
	}
	return edit.Apply(ctx, tx)
}

// Ping returns the delivery with which a user tests the hook.
func (h Hook) Ping(user string, now time.Time) (Delivery, error) {
	text := fmt.Sprintf("%s is testing Statekeep's webhook %s.", Quote(user), Quote(h.Name))
	return h.deliveryOf(Event{Type: ping, Text: text, Data: Data{User: user}}, now)
}

func (h Hook) deliveryOf(event Event, now time.Time) (Delivery, error) {
	event.Timestamp = now
	body, err := json.Marshal(event)
	return Delivery{ID: uuid.Must(uuid.NewV7()), Body: string(body), CreatedAt: now, DueAt: now, hook: h.ID}, err
}
