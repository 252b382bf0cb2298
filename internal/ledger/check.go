package ledger

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrStale says that the blobs hold a record which the catalog does not.
var ErrStale = fault.Unavailable.Errorf("the catalog is older than the blobs: it was restored from a backup, or is " +
	"a copy of one that is in use. Nothing is served until `statekeep recover` has brought it up to date")

// ErrBlobsBehind says that the blobs lack the last record that they took. Whatever is written to these blobs may be
// hidden when the real ones come back.
var ErrBlobsBehind = fault.Unavailable.Errorf("the blobs are missing their newest record: their volume may not be " +
	"mounted, or they were emptied or restored from a backup. Nothing is written until they are back, or " +
	"`statekeep recover` has repaired them")

// Check fails with [ErrStale] or [ErrBlobsBehind] unless the catalog and the blobs agree. It also publishes.
func (l *Ledger) Check(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	// A record reaches the catalog, then the blobs, and then counts as published. So the catalog is asked before
	// and after the blobs.
	before, err := l.position(ctx)
	if err != nil {
		return err
	}
	inBlobs, err := l.newestInBlobs(ctx, before)
	if err != nil {
		return err
	}
	after, err := l.position(ctx)
	if err != nil {
		return err
	}
	if inBlobs > after.newest || after.recovery != uuid.Nil {
		l.stale.Store(true)
		return ErrStale
	}
	if inBlobs < before.published || inBlobs == 0 {
		if err := l.checkWithoutWatermark(ctx, before.published); err != nil {
			return err
		}
	}
	if err := l.Publish(ctx); err != nil {
		return err
	}
	l.stale.Store(false)
	return nil
}

// newestInBlobs also looks one past the catalog, for a record whose watermark was never written.
func (l *Ledger) newestInBlobs(ctx context.Context, at Position) (int, error) {
	numbers, err := Watermarks.List(ctx, l.blobs)
	if err != nil {
		return 0, err
	}
	next, err := blobstore.Exists(ctx, l.blobs, Records.Key(at.newest+1))
	if next {
		numbers = append(numbers, at.newest+1)
	}
	return slices.Max(append(numbers, 0)), err
}

// checkWithoutWatermark tells blobs that only lack a watermark, which it writes again, from blobs that lack more.
func (l *Ledger) checkWithoutWatermark(ctx context.Context, published int) error {
	if published == 0 {
		store, err := encryption.StoreOf(ctx, l.blobs)
		if err == nil && store == uuid.Nil {
			return ErrBlobsBehind
		}
		return err
	}
	present, err := blobstore.Exists(ctx, l.blobs, Records.Key(published))
	switch {
	case err != nil:
		return err
	case !present:
		return ErrBlobsBehind
	}
	return l.putWatermark(ctx, published)
}

// CheckIfStale asks the blobs only if the catalog has gone back, is being recovered, or was stale at the last check.
func (l *Ledger) CheckIfStale(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	at, err := l.position(ctx)
	if err != nil {
		return err
	}
	return l.CheckIfStaleAt(ctx, at)
}

// CheckIfStaleAt is [Ledger.CheckIfStale] for a caller that has read the position along with something else.
func (l *Ledger) CheckIfStaleAt(ctx context.Context, at Position) error {
	l.observe(at)
	if !l.stale.Load() {
		return nil
	}
	return l.Check(ctx)
}

// Tend checks the ledger, and removes the watermarks that a newer one has replaced.
func (l *Ledger) Tend(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	at, err := l.position(ctx)
	if err != nil {
		return err
	}
	return Watermarks.Prune(ctx, l.blobs, at.published)
}
