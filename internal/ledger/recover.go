package ledger

import (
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

// A Recovery is one attempt to bring the catalog up to date. Only the latest can finish.
type Recovery struct {
	// Records counts those that the catalog lacked.
	Records int
	// Newest is the highest number that the blobs know.
	Newest int
	// Lost names each record that should be in the blobs and does not open.
	Lost []error
	id   uuid.UUID
}

// AwaitRecovery makes a catalog serve nothing until it has been recovered.
func AwaitRecovery(ctx context.Context, tx *catalog.Tx) error {
	return tx.Exec(ctx, `UPDATE ledger SET recovery = $1`, uuid.New())
}

// CheckLatest fails if another recovery has started since, and otherwise keeps one from starting until tx ends. The
// zero Recovery passes while none is under way.
func (r Recovery) CheckLatest(ctx context.Context, tx *catalog.Tx) error {
	current, _, err := catalog.Value[uuid.UUID](ctx, tx, `UPDATE ledger SET recovery = recovery RETURNING recovery`)
	if err == nil && current != r.id {
		return fault.Conflict.Errorf("another `statekeep recover` has started on this catalog, and takes over")
	}
	return err
}

// Fetch copies into the catalog the records that it lacks. The catalog serves nothing until [Ledger.Finish], so a
// recovery that is interrupted can start again.
func (l *Ledger) Fetch(ctx context.Context, progress func(done, total int)) (Recovery, error) {
	recovery := Recovery{id: uuid.New()}
	from, err := l.rewind(ctx, recovery)
	if err != nil {
		return recovery, err
	}
	unread, err := l.unread(ctx)
	if err != nil {
		return recovery, err
	}
	inBlobs, err := l.newestInBlobs(ctx, Position{newest: from})
	if err != nil {
		return recovery, err
	}
	recovery.Newest = slices.Max(append([]int{from, inBlobs}, unread...))

	damage := map[int]error{}
	done := 0
	for page := range slices.Chunk(unread, pageSize) {
		if err := l.fetchPage(ctx, recovery, page, damage); err != nil {
			return recovery, err
		}
		done += len(page)
		progress(done, len(unread))
	}
	recovery.Records = len(unread) - len(damage)
	recovery.Lost, err = l.lost(ctx, from, recovery.Newest, damage)
	return recovery, err
}

// rewind starts a recovery, and returns the number of the last record that the catalog has published. Later records
// were never acknowledged, and the blobs have others under their numbers, so the catalog forgets them.
func (l *Ledger) rewind(ctx context.Context, recovery Recovery) (int, error) {
	err := l.db.Write(ctx, func(tx *catalog.Tx) error {
		if err := tx.Exec(ctx, `UPDATE ledger SET newest = published, recovery = $1`, recovery.id); err != nil {
			return err
		}
		return tx.Exec(ctx, `DELETE FROM stack_records WHERE number > (SELECT newest FROM ledger)`)
	})
	if err != nil {
		return 0, err
	}
	at, err := l.position(ctx)
	return at.newest, err
}

// unread returns, in order, the numbers of the records in the blobs that the catalog has no row for.
func (l *Ledger) unread(ctx context.Context) ([]int, error) {
	present, err := Records.List(ctx, l.blobs)
	if err != nil {
		return nil, err
	}
	known, err := catalog.Values[int](ctx, l.db, `SELECT number FROM stack_records ORDER BY number`)
	slices.Sort(present)
	return slices.DeleteFunc(present, func(number int) bool {
		_, found := slices.BinarySearch(known, number)
		return found
	}), err
}

// Returned reports whether a record that an earlier recovery went on without is back in the blobs.
func (l *Ledger) Returned(ctx context.Context) (bool, error) {
	unread, err := l.unread(ctx)
	if err != nil {
		return false, err
	}
	sealed, err := l.readAll(ctx, unread)
	for i, number := range unread {
		if _, damage := pack.OpenColumn(l.ring.StoreKeys(), labelOf(number), sealed[i]); damage == nil {
			return true, nil
		}
	}
	return false, err
}

func (l *Ledger) fetchPage(ctx context.Context, recovery Recovery, numbers []int, damage map[int]error) error {
	sealed, err := l.readAll(ctx, numbers)
	if err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx *catalog.Tx) error {
		if err := recovery.CheckLatest(ctx, tx); err != nil {
			return err
		}
		for i, number := range numbers {
			record, err := l.open(number, sealed[i])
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
			sealed[i], err = blobstore.Read(ctx, l.blobs, Records.Key(number))
			if errors.Is(err, fault.Missing) {
				return nil
			}
			return err
		})
	}
	return sealed, reads.Wait()
}

// lost explains each number in the range that the catalog has neither as a record nor as retired.
func (l *Ledger) lost(ctx context.Context, from, to int, damage map[int]error) ([]error, error) {
	accounted, err := catalog.Values[int](ctx, l.db,
		`SELECT number FROM stack_records WHERE number > $1 ORDER BY number`, from)
	if err != nil {
		return nil, err
	}
	var lost []error
	for number := from + 1; number <= to; number++ {
		_, found := slices.BinarySearch(accounted, number)
		switch {
		case found:
		case damage[number] != nil:
			lost = append(lost, damage[number])
		default:
			lost = append(lost, blobstore.Missing(Records.Key(number)))
		}
	}
	return lost, nil
}

// Finish declares the catalog up to date with what was fetched.
func (l *Ledger) Finish(ctx context.Context, recovery Recovery) error {
	if recovery.Newest > 0 {
		if err := l.putWatermark(ctx, recovery.Newest); err != nil {
			return err
		}
	}
	return l.db.Write(ctx, func(tx *catalog.Tx) error {
		if err := recovery.CheckLatest(ctx, tx); err != nil {
			return err
		}
		return tx.Exec(ctx, `UPDATE ledger SET newest = $1, published = $1, recovery = NULL`, recovery.Newest)
	})
}
