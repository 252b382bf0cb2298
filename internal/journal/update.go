// Package journal owns the tables that hold a Pulumi update until it becomes a version: the update's row, and the
// journal batches and events that it has sent so far.
package journal

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Status is a step in an update's life. It only moves forward.
type Status string

// A preview is Folded once its events are in the blobs.
const (
	Created Status = "created"
	Running Status = "running"
	Closed  Status = "closed"
	Folded  Status = "folded"
)

// Update is an update's row. Its JSON is stored format, and leaves out the counts that only an [Append] changes.
type Update struct {
	ID     uuid.UUID      `json:"id"`
	Stack  uuid.UUID      `json:"stack"`
	Kind   history.Kind   `json:"kind"`
	DryRun bool           `json:"dryRun,omitempty"`
	Status Status         `json:"status"`
	Result history.Result `json:"result,omitempty"` // once closed
	User   string         `json:"user"`
	Token  string         `json:"token,omitempty"` // the name of the token that started the update

	TokenID        uuid.UUID `json:"tokenID,omitzero"` // revoking that token ends the lease
	LeaseHash      []byte    `json:"leaseHash,omitempty"`
	Number         int       `json:"number,omitempty"`         // the version that a real update becomes
	JournalVersion int       `json:"journalVersion,omitempty"` // 0 for checkpoints
	CreatedAt      time.Time `json:"createdAt"`
	StartedAt      time.Time `json:"startedAt,omitzero"`
	EndedAt        time.Time `json:"endedAt,omitzero"`

	Batches    int       `json:"-"`
	SentBytes  int64     `json:"-"`                   // of the journal and the events, as text
	Checkpoint uuid.UUID `json:"checkpoint,omitzero"` // the working object
	Events     uuid.UUID `json:"events,omitzero"`     // a finished preview's events
	// Tickets is the last one that a checkpoint request drew. Checkpoints is that of the request whose state is stored.
	Tickets     Ticket     `json:"tickets,omitempty"`
	Checkpoints Ticket     `json:"checkpoints,omitempty"`
	Watch       Watch      `json:"watch,omitzero"`
	Crossings   []Crossing `json:"crossings,omitempty"`
}

// A Ticket is a checkpoint request's place in line. Its high half counts the update's crossings, since a crossing can
// lose the latest tickets.
type Ticket int64

const ticketBits = 32

// Requests returns how many requests had drawn a ticket with this one.
func (t Ticket) Requests() int { return int(t % (1 << ticketBits)) }

// NextTicket returns the ticket for a request that arrives now.
func (u Update) NextTicket() Ticket {
	return Ticket(len(u.Crossings))<<ticketBits + Ticket(u.Tickets.Requests()+1)
}

// A Crossing is a moment at which the catalog may have lost part of a running update. The blobs then have batches that
// the catalog lacks. Its JSON is stored format.
type Crossing struct {
	Takeover int       `json:"takeover,omitempty"`
	At       time.Time `json:"at"`
	// Servers may have held batches that were not in the blobs yet.
	Servers []uuid.UUID `json:"servers,omitempty"`
	// Restart is set if the database shows no sign of a loss.
	Restart bool `json:"restart,omitempty"`
}

// mostResources is more than any state has.
const mostResources = 1 << 24

// Cross returns the update with one more crossing.
func (u Update) Cross(c Crossing) Update {
	u.Crossings = append(slices.Clip(u.Crossings), c)
	if u.JournalVersion > 0 {
		// The guard's count may have lost batches too. This keeps it an upper bound.
		u.Watch.Vanished = u.Watch.Cleared + mostResources
	}
	return u
}

// Watch is what the guard remembers of a running update. Its JSON is stored format.
type Watch struct {
	// Vanished counts the resources that a refresh did not find. From a journal it is an upper bound.
	Vanished int `json:"vanished,omitempty"`
	// Sign goes with a count that is exact.
	Sign checkpoint.Sign `json:"sign,omitzero"`
	// Cleared is a journal's count when it was last found harmless.
	Cleared int `json:"cleared,omitempty"`
	// Counted is set once a checkpoint has given the final count.
	Counted bool `json:"counted,omitempty"`
}

// EndedByHolder reports whether the update's own CLI has completed it.
func (u Update) EndedByHolder() bool {
	return u.Result == history.Succeeded || u.Result == history.Failed
}

// Close returns the update as one that takes no more writes.
func (u Update) Close(result history.Result, now time.Time) Update {
	u.Status = Closed
	u.Result = result
	u.EndedAt = now
	return u
}

// Version returns the version that the update becomes, without its state and events.
func (u Update) Version(request Request) history.Version {
	return history.Version{
		ID: u.ID, Number: u.Number, Kind: u.Kind, Result: cmp.Or(u.Result, history.Running),
		Author: u.User, StartedAt: u.StartedAt, EndedAt: u.EndedAt, Program: request.Program,
	}
}

// UpdateColumns are those that [UpdateFields] reads.
const UpdateColumns = `updates.id, updates.stack_id, kind, dry_run, status, result, user_name, token_name, token_id,
	lease_hash, number, journal_version, updates.created_at, started_at, ended_at, journal_batches, sent_bytes,
	working_object, events_object, tickets, working_ticket, watch, crossings`

// UpdateFields points into an update, for a query of [UpdateColumns].
func UpdateFields(u *Update) []any {
	return []any{
		&u.ID, &u.Stack, &u.Kind, &u.DryRun, &u.Status, &u.Result, &u.User, &u.Token, &u.TokenID,
		&u.LeaseHash, &u.Number, &u.JournalVersion, &u.CreatedAt, &u.StartedAt, &u.EndedAt, &u.Batches, &u.SentBytes,
		&u.Checkpoint, &u.Events, &u.Tickets, &u.Checkpoints, catalog.JSON(&u.Watch),
		catalog.JSON(&u.Crossings),
	}
}

// Get returns one of a stack's updates.
func Get(ctx context.Context, q catalog.Querier, stackID, id uuid.UUID) (Update, error) {
	update, found, err := catalog.One(ctx, q, UpdateFields,
		`SELECT `+UpdateColumns+` FROM updates WHERE id = $1 AND stack_id = $2`, id, stackID)
	if err == nil && !found {
		return update, fault.NotFound.Errorf("the stack has no update %s", id)
	}
	return update, err
}

// Unversioned returns a stack's previews, and its updates that never started, from before a time.
func Unversioned(ctx context.Context, q catalog.Querier, stackID uuid.UUID, before time.Time) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q,
		`SELECT id FROM updates WHERE stack_id = $1 AND (dry_run OR status = $2) AND created_at < $3`,
		stackID, Created, before)
}

// Stuck returns the stacks whose lock is held by an update that was closed before a time, and is still not folded.
func Stuck(ctx context.Context, q catalog.Querier, before time.Time) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q,
		`SELECT locks.stack_id FROM locks JOIN updates ON updates.id = locks.id WHERE status = $1 AND ended_at < $2`,
		Closed, before)
}

// Unfolded returns the real updates that have started and are not folded, of all stacks.
func Unfolded(ctx context.Context, q catalog.Querier) ([]Update, error) {
	return catalog.All(ctx, q, UpdateFields,
		`SELECT `+UpdateColumns+` FROM updates WHERE id IN (SELECT id FROM locks) AND status IN ($1, $2)`,
		Running, Closed)
}
