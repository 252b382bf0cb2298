package journal

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// An Edit is what a change does to one update.
type Edit struct {
	// Update is the row afterwards.
	Update Update
	// Request is set for a new update.
	Request *Request
	// DropJournal drops the journal and the request, once a version holds all that they say.
	DropJournal bool
	// Release is a working object that the row no longer refers to.
	Release uuid.UUID
}

// Apply carries out the edit.
func (e Edit) Apply(ctx context.Context, tx *catalog.ChangeTx, keys *encryption.Keys) error {
	id := e.Update.ID
	if err := save(ctx, tx, e.Update); err != nil {
		return err
	}
	if e.Request != nil {
		if err := e.Request.insert(ctx, tx, keys, id); err != nil {
			return err
		}
	}
	if e.Update.Status == Folded { // The events are in the blobs by then.
		if err := tx.Exec(ctx, `DELETE FROM event_batches WHERE update_id = $1`, id); err != nil {
			return err
		}
	}
	if e.DropJournal {
		if err := tx.Exec(ctx, `DELETE FROM journal_batches WHERE update_id = $1`, id); err != nil {
			return err
		}
		if err := tx.Exec(ctx, `DELETE FROM update_requests WHERE update_id = $1`, id); err != nil {
			return err
		}
	}
	return history.Release(ctx, tx, e.Release)
}

// save leaves the counts of batches and bytes alone. Only an [Append] changes them.
func save(ctx context.Context, tx *catalog.ChangeTx, u Update) error {
	return tx.Exec(ctx, `
		INSERT INTO updates (id, stack_id, kind, dry_run, user_name, created_at, status, result, token_name, token_id,
			lease_hash, number, journal_version, started_at, ended_at, working_object, events_object, tickets,
			working_ticket, watch)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)
		ON CONFLICT (id) DO UPDATE SET status = $7, result = $8, token_name = $9, token_id = $10, lease_hash = $11,
			number = $12, journal_version = $13, started_at = $14, ended_at = $15, working_object = $16,
			events_object = $17, tickets = $18, working_ticket = $19, watch = $20`,
		u.ID, u.Stack, u.Kind, u.DryRun, u.User, u.CreatedAt, u.Status, u.Result, u.Token, u.TokenID,
		u.LeaseHash, u.Number, u.JournalVersion, u.StartedAt, u.EndedAt, u.Checkpoint, u.Events, u.Tickets,
		u.Checkpoints, catalog.JSON(&u.Watch))
}

// Forget deletes an update and all that it saved, and retires its objects. An update that does not exist is no error.
func Forget(ctx context.Context, tx *catalog.ChangeTx, stackID, id uuid.UUID) error {
	update, err := Get(ctx, tx, stackID, id)
	if errors.Is(err, fault.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := tx.Exec(ctx, `DELETE FROM updates WHERE id = $1`, id); err != nil {
		return err
	}
	return history.Retire(ctx, tx, update.Checkpoint, update.Events)
}
