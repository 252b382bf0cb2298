// Package journal holds a Pulumi update until it becomes a version: its row, and the journal batches, checkpoint and
// events that it has sent so far.
package journal

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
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

// Update is an update's row.
type Update struct {
	ID     uuid.UUID
	Kind   history.Kind
	DryRun bool
	Status Status
	Result history.Result // once closed
	User   string
	Token  string // the name of the token that created it

	TokenID        uuid.UUID // revoking that token ends the lease
	LeaseHash      []byte
	Number         int // the version that a real update becomes
	JournalVersion int // 0 for checkpoints
	StartedAt      time.Time
	EndedAt        time.Time

	Batches    int
	SentBytes  int64     // of its journal and its events, as text
	Checkpoint uuid.UUID // the working object
	Events     uuid.UUID // a finished preview's events

	// Tickets counts the checkpoint requests, and Checkpoints those up to the one that brought the working object.
	Tickets, Checkpoints int
	Watch                Watch
}

// Watch is what the guard remembers of a running update. Its JSON is stored format.
type Watch struct {
	// Vanished counts the resources that a refresh did not find. From a journal it is an upper bound.
	Vanished int `json:"vanished,omitempty"`
	// Cleared is a journal's count when it was last found harmless.
	Cleared int `json:"cleared,omitempty"`
	// Counted is set once a checkpoint has given the final count.
	Counted bool `json:"counted,omitempty"`
}

// Create stores a new update, of which it takes the ID, kind, dry run, user and token.
func Create(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, u Update, request Request) error {
	sealed, err := pack.Record(keys, requestLabel(u.ID), request)
	if err != nil {
		return err
	}
	err = tx.Exec(ctx, `
		INSERT INTO updates (id, stack_id, kind, dry_run, status, user_name, token_name, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		u.ID, tx.Stack.ID, u.Kind, u.DryRun, Created, u.User, u.Token, tx.Now)
	if err != nil {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO update_requests (update_id, request) VALUES ($1, $2)`, u.ID, sealed)
}

// Get returns one of a stack's updates.
func Get(ctx context.Context, q catalog.Querier, stack, id uuid.UUID) (Update, error) {
	fields := func(u *Update) []any {
		return []any{
			&u.ID, &u.Kind, &u.DryRun, &u.Status, &u.Result, &u.User, &u.Token, &u.TokenID, &u.LeaseHash, &u.Number, &u.JournalVersion,
			&u.StartedAt, &u.EndedAt, &u.Batches, &u.SentBytes, &u.Checkpoint, &u.Tickets, &u.Checkpoints, &u.Events, catalog.JSON(&u.Watch),
		}
	}
	update, found, err := catalog.One(ctx, q, fields, `
		SELECT id, kind, dry_run, status, result, user_name, token_name, token_id, lease_hash, number, journal_version,
			started_at, ended_at, journal_batches, sent_bytes, working_object, tickets, working_ticket, events_object, watch
		FROM updates WHERE id = $1 AND stack_id = $2`, id, stack)
	if err == nil && !found {
		err = fault.NotFound.Errorf("the stack has no update %s", id)
	}
	return update, err
}

// Start gives a created update its token, lease hash, number and journal version.
func Start(ctx context.Context, tx *catalog.StackTx, u Update) error {
	started, err := tx.Changed(ctx, `
		UPDATE updates SET status = $2, lease_hash = $3, number = $4, journal_version = $5, started_at = $6, token_name = $8, token_id = $9
		WHERE id = $1 AND status = $7`,
		u.ID, Running, u.LeaseHash, u.Number, u.JournalVersion, tx.Now, Created, u.Token, u.TokenID)
	if err == nil && !started {
		return fault.Conflict.Errorf("update %s has been started before", u.ID)
	}
	return err
}

// SetWatch notes what the guard has seen of u, which was read in this transaction.
func SetWatch(ctx context.Context, tx *catalog.StackTx, u Update, watch Watch) error {
	if watch == u.Watch {
		return nil
	}
	return tx.Exec(ctx, `UPDATE updates SET watch = $2 WHERE id = $1`, u.ID, catalog.JSON(&watch))
}

// Close ends an update's writes.
func Close(ctx context.Context, tx *catalog.StackTx, update uuid.UUID, result history.Result) error {
	return tx.Exec(ctx, `UPDATE updates SET status = $2, result = $3, ended_at = $4 WHERE id = $1`, update, Closed, result, tx.Now)
}

// MarkFolded records that a closed update needs no more work, and drops its event batches, which are now in the
// blobs. events is their object if no version holds it.
func MarkFolded(ctx context.Context, tx *catalog.StackTx, update, events uuid.UUID) error {
	if err := tx.Exec(ctx, `UPDATE updates SET status = $2, events_object = $3 WHERE id = $1`, update, Folded, events); err != nil {
		return err
	}
	return tx.Exec(ctx, `DELETE FROM event_batches WHERE update_id = $1`, update)
}

// DropSaved drops what an update saved, now that its version holds all of it.
func DropSaved(ctx context.Context, tx *catalog.StackTx, u Update) error {
	for _, statement := range []string{
		`DELETE FROM journal_batches WHERE update_id = $1`,
		`DELETE FROM update_requests WHERE update_id = $1`,
		`UPDATE updates SET working_object = NULL WHERE id = $1`,
	} {
		if err := tx.Exec(ctx, statement, u.ID); err != nil {
			return err
		}
	}
	return history.Release(ctx, tx, u.Checkpoint)
}

// Forget deletes an update and all that it saved, and retires its objects. One that does not exist is no error.
func Forget(ctx context.Context, tx *catalog.StackTx, id uuid.UUID) error {
	update, err := Get(ctx, tx, tx.Stack.ID, id)
	if errors.Is(err, fault.NotFound) {
		return nil
	}
	if err == nil {
		err = tx.Exec(ctx, `DELETE FROM updates WHERE id = $1`, id)
	}
	if err != nil {
		return err
	}
	return history.Retire(ctx, tx, update.Checkpoint, update.Events)
}

// Unversioned returns a stack's previews, and its updates that never started, from before a time.
func Unversioned(ctx context.Context, q catalog.Querier, stack uuid.UUID, before time.Time) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q,
		`SELECT id FROM updates WHERE stack_id = $1 AND (dry_run OR status = $2) AND created_at < $3`, stack, Created, before)
}

// Stuck returns the stacks whose lock is held by an update that was closed before a time, and is still not folded.
func Stuck(ctx context.Context, q catalog.Querier, before time.Time) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q,
		`SELECT locks.stack_id FROM locks JOIN updates ON updates.id = locks.id WHERE status = $1 AND ended_at < $2`, Closed, before)
}
