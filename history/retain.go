package history

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
)

// Retention says which versions to keep: those that either rule names. The zero value keeps all.
type Retention struct {
	// Versions is how many of a stack's newest to keep.
	Versions int
	// For is the age up to which to keep a version. Only this rule ever lets go of a refused write or a deleted stack.
	For time.Duration
}

// Outlives reports whether something from that time is too old to keep.
func (r Retention) Outlives(at, now time.Time) bool { return r.For > 0 && now.Sub(at) > r.For }

// An Outdated is a version or refused write that retention does not keep.
type Outdated struct {
	ID      uuid.UUID
	Number  int
	Refused bool
}

// Expired returns what a stack would lose, the oldest first. Its head and its pinned versions are never among them.
func (r Retention) Expired(ctx context.Context, q catalog.Querier, stack catalog.Stack, now time.Time) (expired []Outdated, _ error) {
	type dated struct {
		Outdated
		at time.Time
	}
	if r == (Retention{}) {
		return nil, nil
	}
	all, err := catalog.All(ctx, q, func(d *dated) []any { return []any{&d.ID, &d.Number, &d.Refused, &d.at} },
		`SELECT id, COALESCE(number, 0), number IS NULL, ended_at FROM versions WHERE stack_id = $1 ORDER BY number NULLS LAST`, stack.ID)
	for _, v := range all {
		old := r.Outlives(v.at, now)
		spared := v.Number > stack.Head.Number-max(1, r.Versions) || slices.Contains(stack.Pins, v.Number)
		if (v.Refused && old) || (!v.Refused && !spared && (old || r.For == 0)) {
			expired = append(expired, v.Outdated)
		}
	}
	return expired, err
}

// Expire removes versions, and retires the objects that no other version needs.
func Expire(ctx context.Context, tx *catalog.StackTx, expired []Outdated, record *ledger.Record) error {
	ids, completeFrom := make([]uuid.UUID, len(expired)), tx.Stack.CompleteFrom
	for i, e := range expired {
		if ids[i] = e.ID; !e.Refused {
			completeFrom = max(completeFrom, e.Number+1)
		}
	}
	if err := drop(ctx, tx, ids); err != nil {
		return err
	}
	if err := tx.Update(ctx, func(stack *catalog.Stack) { stack.CompleteFrom = completeFrom }); err != nil {
		return err
	}
	staying, err := SealedVersions(ctx, tx, tx.Stack.ID)
	if err != nil {
		return err
	}
	return ledger.Retire(ctx, tx, record, staying)
}

// Purge removes a stack with its history and keys, and retires its objects.
func Purge(ctx context.Context, tx *catalog.StackTx, record *ledger.Record) error {
	if err := DropStack(ctx, tx); err != nil {
		return err
	}
	record.Purged = true
	return ledger.Retire(ctx, tx, record, nil)
}

// DropStack is the part of a purge that a recovery repeats.
func DropStack(ctx context.Context, tx *catalog.StackTx) error {
	if err := tx.Purge(ctx); err != nil {
		return err
	}
	return tx.Exec(ctx, `UPDATE objects SET status = 'retired', retired_at = $2 WHERE stack_id = $1 AND status = 'live'`, tx.Stack.ID, tx.Now)
}

func drop(ctx context.Context, tx *catalog.StackTx, versions []uuid.UUID) error {
	type used struct{ state, events, keyframe uuid.UUID }
	var objects, keyframes []uuid.UUID
	for _, id := range versions {
		u, _, err := catalog.One(ctx, tx, func(u *used) []any { return []any{&u.state, &u.events, &u.keyframe} },
			`SELECT state_object, events_object, base_id FROM versions JOIN objects ON objects.id = state_object WHERE versions.id = $1`, id)
		if err == nil {
			err = tx.Exec(ctx, `DELETE FROM versions WHERE id = $1`, id)
		}
		if err != nil {
			return err
		}
		objects, keyframes = append(objects, u.state, u.events), append(keyframes, u.keyframe)
	}
	// Keyframes come last, since only the retirement of their deltas frees them.
	return Retire(ctx, tx, append(objects, keyframes...)...)
}

// Retire marks for collection those of the objects that no version and no live delta needs. They stay in the blobs
// for a grace period, during which an older copy of the catalog can still use them. A nil ID is none.
func Retire(ctx context.Context, tx *catalog.StackTx, objects ...uuid.UUID) error {
	for _, id := range slices.DeleteFunc(objects, func(id uuid.UUID) bool { return id == uuid.Nil }) {
		err := tx.Exec(ctx, `
			UPDATE objects SET status = 'retired', retired_at = $2 WHERE id = $1 AND status = 'live'
			AND NOT EXISTS (SELECT 1 FROM versions WHERE state_object = $1)
			AND NOT EXISTS (SELECT 1 FROM objects delta WHERE delta.base_id = $1 AND delta.status = 'live')`, id, tx.Now)
		if err != nil {
			return err
		}
	}
	return nil
}
