package journal

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// An Edit is what a change does to one update. Its JSON is stored format.
type Edit struct {
	// Update is the row afterwards.
	Update Update `json:"update"`
	// Request comes from [Request.Seal], and is set for a new update.
	Request []byte `json:"request,omitempty"`
	// DropJournal drops the journal and the request, once a version holds all that they say.
	DropJournal bool `json:"dropJournal,omitempty"`
	// Release is a working object that the row no longer refers to.
	Release uuid.UUID `json:"release,omitzero"`
}

// ReadingEdits returns the step that reads all of a stack's updates, as the edits that would make them.
func ReadingEdits(edits *[]Edit, stackID uuid.UUID) catalog.Step {
	fields := func(e *Edit) []any { return append(UpdateFields(&e.Update), &e.Request) }
	return catalog.Reading(edits, fields, catalog.NewStatement(`
		SELECT `+UpdateColumns+`, request FROM updates LEFT JOIN update_requests ON update_id = updates.id
		WHERE stack_id = $1 ORDER BY created_at, updates.id`, stackID))
}

// Objects returns the objects that the update's row refers to.
func (u Update) Objects() []history.Object {
	objects := []history.Object{{ID: u.Checkpoint}, {ID: u.Events}}
	return slices.DeleteFunc(objects, func(o history.Object) bool { return o.ID == uuid.Nil })
}

// Apply carries out the edit.
func (e Edit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	id := e.Update.ID
	if err := save(ctx, tx, e.Update); err != nil {
		return err
	}
	if e.Request != nil {
		err := tx.Exec(ctx,
			`INSERT INTO update_requests (update_id, request) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, e.Request)
		if err != nil {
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
			working_ticket, watch, crossings)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)
		ON CONFLICT (id) DO UPDATE SET status = $7, result = $8, token_name = $9, token_id = $10, lease_hash = $11,
			number = $12, journal_version = $13, started_at = $14, ended_at = $15, working_object = $16,
			events_object = $17, tickets = $18, working_ticket = $19, watch = $20, crossings = $21`,
		u.ID, u.Stack, u.Kind, u.DryRun, u.User, u.CreatedAt, u.Status, u.Result, u.Token, u.TokenID,
		u.LeaseHash, u.Number, u.JournalVersion, u.StartedAt, u.EndedAt, u.Checkpoint, u.Events, u.Tickets,
		u.Checkpoints, catalog.JSON(&u.Watch), catalog.JSON(&u.Crossings))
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
