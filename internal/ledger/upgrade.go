package ledger

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
)

// A format1Position is how far a catalog of format 1 has come in its records.
type format1Position struct {
	newest, published int
	recovery          uuid.UUID
}

func readFormat1Position(ctx context.Context, q catalog.Querier) (format1Position, error) {
	fields := func(p *format1Position) []any { return []any{&p.newest, &p.published, &p.recovery} }
	at, _, err := catalog.One(ctx, q, fields, `SELECT newest, published, recovery FROM ledger`)
	return at, err
}

// CheckFormat1 is [Ledger.Check] for a catalog of format 1, whose servers may still be running.
func CheckFormat1(ctx context.Context, db *catalog.DB, blobs blobstore.Store) error {
	before, err := readFormat1Position(ctx, db)
	if err != nil {
		return err
	}
	watermarks, err := format1Watermarks.List(ctx, blobs)
	if err != nil {
		return err
	}
	contents, err := blobstore.ReadAll(ctx, blobs,
		[]string{Format1Records.Key(before.newest + 1), Format1Records.Key(before.published)})
	if err != nil {
		return err
	}
	next, lastPublished := contents[0], contents[1]
	inBlobs := slices.Max(append(watermarks, 0))
	if next != nil && !bytes.Equal(next, format1End) {
		inBlobs = max(inBlobs, before.newest+1)
	}
	after, err := readFormat1Position(ctx, db)
	switch {
	case err != nil:
		return err
	case inBlobs > after.newest || after.recovery != uuid.Nil:
		return ErrStale
	case inBlobs < before.published && lastPublished == nil:
		return ErrBlobsBehind
	}
	return nil
}

// AsUpgrade runs work with the catalog counting as current although it is of format 1.
func (l *Ledger) AsUpgrade(work func() error) error {
	set := func(upgrading bool) {
		defer l.checker.lock()()
		l.checker.upgrading = upgrading
	}
	set(true)
	defer set(false)
	return work()
}

// EndFormat1 is the first half of an upgrade. It puts the records that are still queued, and then their end.
func (l *Ledger) EndFormat1(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	if err := l.CheckWithWatermarks(ctx); err != nil {
		return err
	}
	if err := CheckFormat1(ctx, l.spare, l.Blobs); err != nil {
		return err
	}
	at, err := readFormat1Position(ctx, l.spare)
	if err != nil {
		return err
	}
	queued, err := l.format1Copies(ctx, `number > (SELECT published FROM ledger)`)
	if err != nil {
		return err
	}
	queued[at.newest+1] = format1End
	for _, number := range slices.Sorted(maps.Keys(queued)) {
		if err := l.putFormat1(ctx, number, queued[number]); err != nil {
			return err
		}
	}
	return nil
}

// BeginFormat2 is the second half of an upgrade. It writes all that the catalog has to the blobs.
func (l *Ledger) BeginFormat2(ctx context.Context) error {
	if err := l.TakeBaseSnapshot(ctx); err != nil {
		return err
	}
	return l.spare.Write(ctx, func(tx *catalog.Tx) error { return l.leaveFormat1(ctx, tx) })
}

// leaveFormat1 holds the position while it replaces the blobs' marker, so that no other process is at that too.
func (l *Ledger) leaveFormat1(ctx context.Context, tx *catalog.Tx) error {
	var at Position
	if err := tx.Run(ctx, l.LockingPosition(&at)); err != nil || at.Format == Format {
		return err
	}
	if l.Enabled() {
		if err := l.MarkFormat(ctx); err != nil {
			return err
		}
	}
	return tx.ExecAll(ctx, []catalog.Statement{
		catalog.NewStatement(`UPDATE log SET format = $1`, Format), catalog.NewStatement(`DELETE FROM stack_records`),
	})
}
