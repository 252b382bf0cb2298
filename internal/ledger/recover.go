package ledger

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

const (
	pageSize      = 256
	parallelReads = 16
)

// Fetched says what [Ledger.Fetch] found.
type Fetched struct {
	// Records counts those that the catalog lacked.
	Records int
	// Lost names each record that should be in the blobs and does not open.
	Lost   []error
	newest int
}

// Fetch copies into a stale catalog the records that it lacks. It stays stale until [Ledger.Resume], so a recovery
// that is interrupted serves nothing, and can start again.
func (l *Ledger) Fetch(ctx context.Context, progress func(done, total int)) (fetched Fetched, _ error) {
	var from int
	// What this catalog could not publish, it never acknowledged. The blobs have other records under those numbers.
	err := l.db.Write(ctx, func(tx *catalog.Tx) (err error) {
		if from, _, err = catalog.Value[int](ctx, tx, `UPDATE ledger SET newest = published RETURNING published`); err != nil {
			return err
		}
		return tx.Exec(ctx, `DELETE FROM stack_records WHERE number > $1`, from)
	})
	if err != nil {
		return fetched, err
	}
	present, err := Records.List(ctx, l.blobs)
	if err != nil {
		return fetched, err
	}
	head, err := l.newestInBlobs(ctx)
	if err != nil {
		return fetched, err
	}
	present = slices.DeleteFunc(present, func(number int) bool { return number <= from })
	slices.Sort(present)
	fetched.newest = slices.Max(append([]int{from, head}, present...))

	damage, done := map[int]error{}, 0
	for page := range slices.Chunk(present, pageSize) {
		if err := l.fetchPage(ctx, page, damage); err != nil {
			return fetched, err
		}
		done += len(page)
		progress(done, len(present))
	}
	fetched.Records = len(present) - len(damage)
	fetched.Lost, err = l.lost(ctx, from, fetched.newest, damage)
	return fetched, err
}

func (l *Ledger) fetchPage(ctx context.Context, numbers []int, damage map[int]error) error {
	sealed, err := l.readAll(ctx, numbers)
	if err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx *catalog.Tx) error {
		for i, number := range numbers {
			record, err := pack.OpenRecord[Record](l.ring.StoreKeys(), labelOf(number), sealed[i])
			if err != nil {
				damage[number] = fault.Within(err, "%s", Records.Key(number))
				continue
			}
			if err := insert(ctx, tx, number, record, sealed[i]); err != nil {
				return err
			}
			if err := markRetired(ctx, tx, record.Stack.ID, record.Retires); err != nil {
				return err
			}
		}
		return nil
	})
}

// readAll returns nil for a record that is missing.
func (l *Ledger) readAll(ctx context.Context, numbers []int) ([][]byte, error) {
	sealed := make([][]byte, len(numbers))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for i, number := range numbers {
		reads.Go(func() (err error) {
			if sealed[i], err = blobstore.Read(ctx, l.blobs, Records.Key(number)); errors.Is(err, fault.Missing) {
				return nil
			}
			return err
		})
	}
	return sealed, reads.Wait()
}

// lost explains each number in the range that the catalog has neither as a record nor as retired.
func (l *Ledger) lost(ctx context.Context, from, to int, damage map[int]error) (lost []error, _ error) {
	accounted, err := catalog.Values[int](ctx, l.db, `SELECT number FROM stack_records WHERE number > $1 ORDER BY number`, from)
	for number := from + 1; err == nil && number <= to; number++ {
		switch _, found := slices.BinarySearch(accounted, number); {
		case found:
		case damage[number] != nil:
			lost = append(lost, damage[number])
		default:
			lost = append(lost, blobstore.Missing(Records.Key(number)))
		}
	}
	return lost, err
}

// Resume declares the catalog up to date with what was fetched.
func (l *Ledger) Resume(ctx context.Context, fetched Fetched) error {
	if err := l.putHead(ctx, fetched.newest); err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx *catalog.Tx) error {
		return tx.Exec(ctx, `UPDATE ledger SET newest = $1, published = $1`, fetched.newest)
	})
}

// Stacks returns every stack that the ledger knows, purged ones too.
func Stacks(ctx context.Context, q catalog.Querier) ([]uuid.UUID, error) {
	return catalog.Values[uuid.UUID](ctx, q, `SELECT DISTINCT stack_id FROM stack_records`)
}

// Of returns a stack's records in order: those that count, and the retired ones that have not been removed yet.
func (l *Ledger) Of(ctx context.Context, q catalog.Querier, stack uuid.UUID) (counting, retired []Record, _ error) {
	all, err := entries(ctx, q, `stack_id = $1 ORDER BY number`, stack)
	for i := 0; err == nil && i < len(all); i++ {
		var record Record
		record, err = pack.OpenRecord[Record](l.ring.StoreKeys(), labelOf(all[i].number), all[i].sealed)
		if err = fault.Within(err, "the catalog's copy of %s", Records.Key(all[i].number)); all[i].retiredAt.IsZero() {
			counting = append(counting, record)
		} else {
			retired = append(retired, record)
		}
	}
	return counting, retired, err
}

// Compare returns the keys of the published records that are missing from the blobs or differ there. With repair, it
// puts the catalog's copies in their place.
func (l *Ledger) Compare(ctx context.Context, repair bool) (damaged []string, _ error) {
	for after := 0; l.Enabled(); {
		page, err := entries(ctx, l.db,
			`retired_at IS NULL AND number > $1 AND number <= (SELECT published FROM ledger) ORDER BY number LIMIT $2`, after, pageSize)
		if err != nil || len(page) == 0 {
			return damaged, err
		}
		numbers := make([]int, len(page))
		for i, e := range page {
			numbers[i], after = e.number, e.number
		}
		stored, err := l.readAll(ctx, numbers)
		for i := 0; err == nil && i < len(page); i++ {
			if bytes.Equal(stored[i], page[i].sealed) {
				continue
			}
			if damaged = append(damaged, Records.Key(page[i].number)); repair {
				err = l.rewrite(ctx, page[i])
			}
		}
		if err != nil {
			return damaged, err
		}
	}
	return nil, nil
}

func (l *Ledger) rewrite(ctx context.Context, e entry) error {
	if _, err := pack.OpenColumn(l.ring.StoreKeys(), labelOf(e.number), e.sealed); err != nil {
		return fault.Within(err, "the catalog's copy of %s", Records.Key(e.number))
	}
	if err := l.blobs.Delete(ctx, Records.Key(e.number)); err != nil {
		return err
	}
	return l.put(ctx, e)
}
