package history

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Garbage is an object that nothing needs. Its JSON is stored format, in snapshots.
type Garbage struct {
	ID    uuid.UUID `json:"id"`
	Stack uuid.UUID `json:"stack"`
	Base  uuid.UUID `json:"base,omitzero"`
	Size  int64     `json:"size"`
}

// FindGarbage returns the objects that were retired up to one time, or reserved up to another and never committed.
// Deltas come before keyframes, which is the order in which they can be removed.
func FindGarbage(ctx context.Context, q catalog.Querier, retiredUntil, reservedUntil time.Time) ([]Garbage, error) {
	return selectGarbage(ctx, q, `
		status = 'released' OR (status = 'retired' AND retired_at <= $1) OR (status = 'reserved' AND created_at <= $2)`,
		retiredUntil, reservedUntil)
}

func selectGarbage(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]Garbage, error) {
	return catalog.All(ctx, q, func(g *Garbage) []any { return []any{&g.ID, &g.Stack, &g.Base, &g.Size} },
		`SELECT id, stack_id, base_id, size FROM objects WHERE `+condition+` ORDER BY base_id IS NULL`, args...)
}

// Remove deletes an object and reports true, unless a commit has claimed the object or a delta still refers to it.
// The commit that gave up the object must be durable.
func (h *History) Remove(ctx context.Context, garbage Garbage) (bool, error) {
	// Whichever of this and a commit gets the row first wins, so no clock decides what is safe.
	released, err := h.db.Changed(ctx, `
		UPDATE objects SET status = 'released' WHERE id = $1 AND status <> 'live'
		AND NOT EXISTS (SELECT 1 FROM objects delta WHERE delta.base_id = $1)`, garbage.ID)
	if err != nil || !released {
		return false, err
	}
	if err := h.blobs.Delete(ctx, ObjectKey(garbage.Stack, garbage.ID)); err != nil {
		return false, err
	}
	return true, h.db.Exec(ctx, `DELETE FROM objects WHERE id = $1`, garbage.ID)
}

// Release gives up an object from [Upload.AddObject], for [History.Sweep] to remove at once. A nil ID is no object.
func Release(ctx context.Context, tx *catalog.ChangeTx, object uuid.UUID) error {
	if object == uuid.Nil {
		return nil
	}
	return tx.Exec(ctx, `UPDATE objects SET status = 'released' WHERE id = $1`, object)
}

// Sweep removes a stack's released objects. A failure only wastes space until the next sweep, so it is just logged.
func (h *History) Sweep(ctx context.Context, stackID uuid.UUID) {
	if err := h.sweep(ctx, stackID); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("released objects stay until the next collection")
	}
}

func (h *History) sweep(ctx context.Context, stackID uuid.UUID) error {
	released, err := selectGarbage(ctx, h.db, `stack_id = $1 AND status = 'released'`, stackID)
	if err != nil || len(released) == 0 {
		return err
	}
	if err := h.flush(ctx); err != nil {
		return err
	}
	for _, garbage := range released {
		if _, err := h.Remove(ctx, garbage); err != nil {
			return err
		}
	}
	return nil
}

// KnownObjects returns the keys of all objects that the catalog has a row for, whatever their status.
func KnownObjects(ctx context.Context, q catalog.Querier) (map[string]bool, error) {
	all, err := selectGarbage(ctx, q, `TRUE`)
	known := make(map[string]bool, len(all))
	for _, object := range all {
		known[ObjectKey(object.Stack, object.ID)] = true
	}
	return known, err
}

// Retired returns the objects that wait for the end of their grace period.
func Retired(ctx context.Context, q catalog.Querier) ([]Garbage, error) {
	return selectGarbage(ctx, q, `status = 'retired'`)
}

// SaveRetired gives rows to objects from [Retired] that have none, so that a collection will remove them.
func SaveRetired(ctx context.Context, tx *catalog.ChangeTx, retired []Garbage) error {
	for _, g := range slices.Backward(retired) {
		err := tx.Exec(ctx, `
			INSERT INTO objects (id, stack_id, status, base_id, size, created_at, retired_at)
			VALUES ($1, $2, 'retired', (SELECT id FROM objects WHERE id = $3), $4, $5, $5) ON CONFLICT DO NOTHING`,
			g.ID, g.Stack, g.Base, g.Size, tx.Now)
		if err != nil {
			return err
		}
	}
	return nil
}
