package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Retirement is what a record must say in order to replace earlier records of its stack.
type Retirement struct {
	// Retires lists every retired record of the stack.
	Retires []int
	// Versions are the kept versions whose own records are now retired.
	Versions []SealedVersion
}

// Retire retires the records of a stack after retention or a purge. A record that added exactly one of the staying
// versions is spared, and goes on holding that version. The transaction's own record must carry the result.
func Retire(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID, staying []SealedVersion) (Retirement, error) {
	type earlier struct {
		number    int
		version   uuid.UUID
		retiredAt time.Time
	}
	all, err := catalog.All(ctx, tx, func(e *earlier) []any { return []any{&e.number, &e.version, &e.retiredAt} },
		`SELECT number, version_id, retired_at FROM stack_records WHERE stack_id = $1 ORDER BY number`, stackID)
	if err != nil {
		return Retirement{}, err
	}
	needsRecord := map[uuid.UUID]bool{}
	for _, version := range staying {
		needsRecord[version.ID] = true
	}
	var retirement Retirement
	var retiredNow []int
	for _, e := range all {
		switch {
		case !e.retiredAt.IsZero():
			retirement.Retires = append(retirement.Retires, e.number)
		case needsRecord[e.version]:
			delete(needsRecord, e.version)
		default:
			retirement.Retires = append(retirement.Retires, e.number)
			retiredNow = append(retiredNow, e.number)
		}
	}
	retirement.Versions = slices.DeleteFunc(staying, func(v SealedVersion) bool { return !needsRecord[v.ID] })
	return retirement, markRetired(ctx, tx.Tx, stackID, retiredNow)
}

// markRetired leaves a row even for a record that is gone, so that the stack's next retirement lists that record again.
func markRetired(ctx context.Context, tx *catalog.Tx, stackID uuid.UUID, numbers []int) error {
	for _, number := range numbers {
		err := tx.Exec(ctx, `
			INSERT INTO stack_records (number, stack_id, retired_at) VALUES ($1, $2, $3)
			ON CONFLICT (number) DO UPDATE SET retired_at = $3 WHERE stack_records.retired_at IS NULL`,
			number, stackID, tx.Now)
		if err != nil {
			return err
		}
	}
	return nil
}

// Retired returns the records that were retired up to a time, and are still in the blobs.
func Retired(ctx context.Context, q catalog.Querier, until time.Time) ([]int, error) {
	return catalog.Values[int](ctx, q,
		`SELECT number FROM stack_records WHERE retired_at <= $1 AND record IS NOT NULL`, until)
}

// Remove deletes a retired record. The caller must have published since the record was retired.
func (l *Ledger) Remove(ctx context.Context, number int) error {
	if err := l.blobs.Delete(ctx, Records.Key(number)); err != nil {
		return err
	}
	return l.db.Exec(ctx, `UPDATE stack_records SET record = NULL WHERE number = $1`, number)
}
