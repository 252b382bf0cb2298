package history

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Garbage is an object that nothing needs.
type Garbage struct {
	Size      int64
	id, stack uuid.UUID
}

// FindGarbage returns the objects that were retired up to one time, or reserved up to another and never committed.
// Deltas come before keyframes, which is the order in which they can be removed.
func FindGarbage(ctx context.Context, q catalog.Querier, retiredUntil, reservedUntil time.Time) ([]Garbage, error) {
	return selectGarbage(ctx, q, `status = 'released' OR (status = 'retired' AND retired_at <= $1) OR (status = 'reserved' AND created_at <= $2)`,
		retiredUntil, reservedUntil)
}

func selectGarbage(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]Garbage, error) {
	return catalog.All(ctx, q, func(g *Garbage) []any { return []any{&g.id, &g.stack, &g.Size} },
		`SELECT id, stack_id, size FROM objects WHERE `+condition+` ORDER BY base_id IS NULL`, args...)
}

// Remove deletes an object, unless a commit has claimed it meanwhile or a delta still refers to it.
func (h *History) Remove(ctx context.Context, garbage Garbage) (removed bool, _ error) {
	// Whichever of this and a commit gets the row first wins, so no clock decides what is safe.
	err := h.db.Write(ctx, func(tx *catalog.Tx) (err error) {
		removed, err = tx.Changed(ctx, `
			UPDATE objects SET status = 'released' WHERE id = $1 AND status <> 'live'
			AND NOT EXISTS (SELECT 1 FROM objects delta WHERE delta.base_id = $1)`, garbage.id)
		return err
	})
	if err != nil || !removed {
		return false, err
	}
	if err := h.blobs.Delete(ctx, ObjectKey(garbage.stack, garbage.id)); err != nil {
		return false, err
	}
	return true, h.db.Write(ctx, func(tx *catalog.Tx) error { return tx.Exec(ctx, `DELETE FROM objects WHERE id = $1`, garbage.id) })
}

// KnownObjects returns the keys of all objects that the catalog has a row for, whatever their status.
func KnownObjects(ctx context.Context, q catalog.Querier) (map[string]bool, error) {
	all, err := selectGarbage(ctx, q, `TRUE`)
	known := make(map[string]bool, len(all))
	for _, object := range all {
		known[ObjectKey(object.stack, object.id)] = true
	}
	return known, err
}
