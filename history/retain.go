package history

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
)

// An Outdated is a version or refused write that retention does not keep.
type Outdated struct {
	ID      uuid.UUID
	Number  int
	Refused bool
	endedAt time.Time
}

// FindOutdated returns what a stack would lose, the oldest first. Its head and its pinned versions are never among
// them, and neither is the version that a run has locked, which the guard may yet pin.
func FindOutdated(
	ctx context.Context, q catalog.Querier, row stack.Row, retentions stack.Retentions, now time.Time,
) ([]Outdated, error) {
	if retentions.KeepAll() {
		return nil, nil
	}
	fields := func(o *Outdated) []any { return []any{&o.ID, &o.Number, &o.Refused, &o.endedAt} }
	all, err := catalog.All(ctx, q, fields, `
		SELECT id, COALESCE(number, 0), number IS NULL, ended_at FROM versions
		WHERE stack_id = $1 AND NOT EXISTS (SELECT 1 FROM locks WHERE locks.stack_id = $1 AND base = number)
		ORDER BY number NULLS LAST`, row.ID)
	for _, retention := range retentions {
		all = slices.DeleteFunc(all, func(v Outdated) bool { return v.isKeptBy(retention, row, now) })
	}
	return all, err
}

func (v Outdated) isKeptBy(r stack.Retention, row stack.Row, now time.Time) bool {
	isOld := r.Outlives(v.endedAt, now)
	if v.Refused {
		return !isOld || row.Collision != nil
	}
	isAmongNewest := v.Number > row.Head.Number-max(1, r.Versions)
	return isAmongNewest || slices.Contains(row.Pins, v.Number) || (r.For > 0 && !isOld)
}

// Drop removes versions, and retires the objects that no other version needs.
func Drop(ctx context.Context, tx *catalog.ChangeTx, versions []uuid.UUID) error {
	type used struct{ state, events, keyframe uuid.UUID }
	var objects, keyframes []uuid.UUID
	for _, id := range versions {
		u, _, err := catalog.One(ctx, tx, func(u *used) []any { return []any{&u.state, &u.events, &u.keyframe} }, `
			SELECT state_object, events_object, base_id FROM versions JOIN objects ON objects.id = state_object
			WHERE versions.id = $1`, id)
		if err != nil {
			return err
		}
		if err := tx.Exec(ctx, `DELETE FROM versions WHERE id = $1`, id); err != nil {
			return err
		}
		objects = append(objects, u.state, u.events)
		keyframes = append(keyframes, u.keyframe)
	}
	// Keyframes come last, since only the retirement of their deltas frees them.
	return Retire(ctx, tx, slices.Concat(objects, keyframes)...)
}

// Retire marks for collection each of the objects that no version and no live delta needs. Such an object stays in the
// blobs for a grace period, during which an older copy of the catalog can still use it. A nil ID is no object.
func Retire(ctx context.Context, tx *catalog.ChangeTx, objects ...uuid.UUID) error {
	for _, id := range objects {
		if id == uuid.Nil {
			continue
		}
		err := tx.Exec(ctx, `
			UPDATE objects SET status = 'retired', retired_at = $2 WHERE id = $1 AND status = 'live'
			AND NOT EXISTS (SELECT 1 FROM versions WHERE state_object = $1)
			AND NOT EXISTS (SELECT 1 FROM objects delta WHERE delta.base_id = $1 AND delta.status = 'live')`,
			id, tx.Now)
		if err != nil {
			return err
		}
	}
	return nil
}

// RetireAll marks for collection every object of a stack that has been purged.
func RetireAll(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID) error {
	return tx.Exec(ctx,
		`UPDATE objects SET status = 'retired', retired_at = $2 WHERE stack_id = $1 AND status = 'live'`,
		stackID, tx.Now)
}
