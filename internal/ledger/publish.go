package ledger

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrStale says that the blobs hold a record which the catalog does not.
var ErrStale = fault.Unavailable.Errorf("the catalog is older than the blobs: it was restored from a backup, or is a copy " +
	"of one that is in use. Nothing is served until `statekeep recover` has brought it up to date")

// Publish puts every queued record in the blobs. Any server may, and an answer that rests on an earlier attempt's
// commit must.
func (l *Ledger) Publish(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	if at, err := readPosition(ctx, l.db); err != nil || at.published == at.newest {
		return err
	}
	// Whoever waits here usually finds its record published along with those before it.
	select {
	case l.publishing <- struct{}{}:
		defer func() { <-l.publishing }()
	case <-ctx.Done():
		return fault.Unavailable.Wrap(ctx.Err(), "the blobs are slow to take the ledger")
	}
	queued, err := entries(ctx, l.db, `number > (SELECT published FROM ledger) AND number <= (SELECT newest FROM ledger) ORDER BY number`)
	if err != nil || len(queued) == 0 {
		return err
	}
	// In order, so that a catalog which has fallen behind is stopped at its first record.
	for _, e := range queued {
		if err := l.put(ctx, e); err != nil {
			return err
		}
	}
	newest := queued[len(queued)-1].number
	if err := l.putHead(ctx, newest); err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx *catalog.Tx) error {
		return tx.Exec(ctx, `UPDATE ledger SET published = $1 WHERE published < $1`, newest)
	})
}

func (l *Ledger) put(ctx context.Context, e entry) error {
	err := l.blobs.Put(ctx, Records.Key(e.number), bytes.NewReader(e.sealed))
	if !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	stored, err := blobstore.Read(ctx, l.blobs, Records.Key(e.number))
	if err == nil && !bytes.Equal(stored, e.sealed) {
		l.stale.Store(true)
		return ErrStale
	}
	return err
}

func (l *Ledger) putHead(ctx context.Context, number int) error {
	if err := l.blobs.Put(ctx, Heads.Key(number), strings.NewReader("")); !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	return nil
}

// Check fails with [ErrStale] unless the catalog has every record that the blobs have. It also publishes.
func (l *Ledger) Check(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	// The blobs are asked before the catalog, which gets each record first.
	inBlobs, err := l.newestInBlobs(ctx)
	if err != nil {
		return err
	}
	at, err := readPosition(ctx, l.db)
	if err != nil {
		return err
	}
	if inBlobs > at.newest {
		l.stale.Store(true)
		return ErrStale
	}
	if err := l.Publish(ctx); err != nil {
		return err
	}
	l.stale.Store(false)
	return nil
}

// newestInBlobs also looks one past the catalog, for a record whose head was never written.
func (l *Ledger) newestInBlobs(ctx context.Context) (int, error) {
	at, err := readPosition(ctx, l.db)
	if err != nil {
		return 0, err
	}
	numbers, err := Heads.List(ctx, l.blobs)
	if err != nil {
		return 0, err
	}
	next, err := blobstore.Exists(ctx, l.blobs, Records.Key(at.newest+1))
	if next {
		numbers = append(numbers, at.newest+1)
	}
	return slices.Max(append(numbers, 0)), err
}

// CheckIfStale costs nothing unless the last check failed with [ErrStale].
func (l *Ledger) CheckIfStale(ctx context.Context) error {
	if !l.stale.Load() {
		return nil
	}
	return l.Check(ctx)
}

// Tend checks the ledger, and removes the heads that a newer one has replaced.
func (l *Ledger) Tend(ctx context.Context) error {
	if err := l.Check(ctx); err != nil || !l.Enabled() {
		return err
	}
	at, err := readPosition(ctx, l.db)
	if err != nil {
		return err
	}
	return Heads.Prune(ctx, l.blobs, at.published)
}
