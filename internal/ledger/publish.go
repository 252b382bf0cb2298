package ledger

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
)

// Publish puts every queued record in the blobs. Any server may, and an answer that rests on an earlier attempt's
// commit must.
func (l *Ledger) Publish(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	at, err := l.position(ctx)
	if err != nil || at.published == at.newest {
		return err
	}
	// Whoever waits here usually finds its record published along with those before it.
	select {
	case l.publishing <- struct{}{}:
		defer func() { <-l.publishing }()
	case <-ctx.Done():
		return fault.Unavailable.Wrap(ctx.Err(), "the blobs are slow to take the ledger")
	}
	queued, err := entries(ctx, l.db,
		`number > (SELECT published FROM ledger) AND number <= (SELECT newest FROM ledger) ORDER BY number`)
	if err != nil || len(queued) == 0 {
		return err
	}
	// Records go in order, so that a catalog which has fallen behind is stopped at its first record.
	for _, e := range queued {
		if err := l.put(ctx, e); err != nil {
			return err
		}
	}
	newest := queued[len(queued)-1].number
	if err := l.putWatermark(ctx, newest); err != nil {
		return err
	}
	return l.db.Exec(ctx, `UPDATE ledger SET published = $1 WHERE published < $1`, newest)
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

func (l *Ledger) putWatermark(ctx context.Context, number int) error {
	err := l.blobs.Put(ctx, Watermarks.Key(number), strings.NewReader(""))
	if errors.Is(err, blobstore.ErrExists) {
		return nil
	}
	return err
}
