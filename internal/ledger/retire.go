package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// Retire makes record stand in for the stack's earlier ones, apart from those that added just one of the versions
// that stay. It takes over the others of those.
func Retire(ctx context.Context, tx *catalog.StackTx, record *Record, staying []SealedVersion) error {
	type earlier struct {
		number    int
		version   uuid.UUID
		retiredAt time.Time
	}
	all, err := catalog.All(ctx, tx, func(e *earlier) []any { return []any{&e.number, &e.version, &e.retiredAt} },
		`SELECT number, version_id, retired_at FROM stack_records WHERE stack_id = $1 ORDER BY number`, tx.Stack.ID)
	if err != nil {
		return err
	}
	var fresh []int
	homeless := map[uuid.UUID]bool{}
	for _, version := range staying {
		homeless[version.ID] = true
	}
	for _, e := range all {
		switch {
		case !e.retiredAt.IsZero():
			record.Retires = append(record.Retires, e.number)
		case homeless[e.version]:
			delete(homeless, e.version)
		default:
			record.Retires, fresh = append(record.Retires, e.number), append(fresh, e.number)
		}
	}
	record.Versions = slices.DeleteFunc(staying, func(version SealedVersion) bool { return !homeless[version.ID] })
	return markRetired(ctx, tx.Tx, tx.Stack.ID, fresh)
}

// markRetired leaves a row even for a record that is gone, so that the stack's next retiring record lists it again.
func markRetired(ctx context.Context, tx *catalog.Tx, stack uuid.UUID, numbers []int) error {
	for _, number := range numbers {
		err := tx.Exec(ctx, `
			INSERT INTO stack_records (number, stack_id, retired_at) VALUES ($1, $2, $3)
			ON CONFLICT (number) DO UPDATE SET retired_at = $3 WHERE stack_records.retired_at IS NULL`, number, stack, tx.Now)
		if err != nil {
			return err
		}
	}
	return nil
}

// Retired returns the records that were retired up to a time, and are still in the blobs.
func Retired(ctx context.Context, q catalog.Querier, until time.Time) ([]int, error) {
	return catalog.Values[int](ctx, q, `SELECT number FROM stack_records WHERE retired_at <= $1 AND record IS NOT NULL`, until)
}

// Remove deletes a retired record. The caller has published since it was retired.
func (l *Ledger) Remove(ctx context.Context, number int) error {
	if err := l.blobs.Delete(ctx, Records.Key(number)); err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx *catalog.Tx) error {
		return tx.Exec(ctx, `UPDATE stack_records SET record = NULL WHERE number = $1`, number)
	})
}
