package ledger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
)

const (
	// othersTurn is how long a server leaves a segment to the one that cut it, which may have died.
	othersTurn = 2 * time.Second
	pollEvery  = 5 * time.Millisecond
	// A request that hangs must not hold up every commit once another connection would do.
	slowestRequest = 10 * time.Second
	slowestBytes   = 1 << 20 // a second
)

// A queue is the position, and the receipts beyond some segment in the order of their places.
type queue struct {
	Position
	receipts []receipt
}

type receipt struct {
	id      uuid.UUID
	segment int
	// record is read only while a segment can be cut.
	record []byte
}

// publishAndLook marks the segment that was just put, if any, and reads the queue in the same round trip.
func (l *Ledger) publishAndLook(ctx context.Context, justPut uuid.UUID, after int) (queue, error) {
	var q queue
	fields := func(r *receipt) []any { return []any{&r.id, &r.segment, &r.record} }
	reads := []catalog.Step{l.ReadingPosition(&q.Position), catalog.Reading(&q.receipts, fields, catalog.NewStatement(`
		SELECT id, segment, CASE WHEN (SELECT newest = published FROM log) THEN record END
		FROM commits WHERE segment > $1`+upToUncut+` ORDER BY place`, after))}
	var err error
	if justPut == uuid.Nil {
		err = l.spare.Run(ctx, reads...)
	} else {
		publish := catalog.NewStatement(`UPDATE log SET published = newest, segment = NULL WHERE cut_id = $1`, justPut)
		err = l.spare.WriteSteps(ctx, slices.Insert(reads, 0, catalog.Step{Statement: publish})...)
	}
	if err != nil {
		return q, err
	}
	return q, l.CheckPosition(q.Position)
}

// advance takes the next step towards an empty queue, and returns the segment that it put, if any.
func (l *Ledger) advance(ctx context.Context, q queue) (uuid.UUID, error) {
	if q.Newest == q.Published {
		return l.cutAndPut(ctx, q)
	}
	if l.publisher.isOthersTurn(q.cut) && l.spare.CanFailOver() {
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
		}
		return uuid.Nil, nil
	}
	return l.putStored(ctx, q.Position)
}

// Inherit is for a process that starts. The one that cut the position's segment has probably died, so it gets no turn.
func (l *Ledger) Inherit(at Position) { l.publisher.ownCut = at.cut }

func (p *publisher) isOthersTurn(cut uuid.UUID) bool {
	if cut != p.othersCut {
		p.othersCut = cut
		p.othersSeen = time.Now()
	}
	return cut != p.ownCut && time.Since(p.othersSeen) < othersTurn
}

// putStored puts the segment that the catalog has cut, unless that has been published meanwhile.
func (l *Ledger) putStored(ctx context.Context, at Position) (uuid.UUID, error) {
	sealed, err := l.storedSegment(ctx, at)
	if err != nil || sealed == nil {
		return uuid.Nil, err
	}
	return l.put(ctx, at, sealed)
}

func (l *Ledger) storedSegment(ctx context.Context, at Position) ([]byte, error) {
	sealed, _, err := catalog.Value[[]byte](ctx, l.spare, `SELECT segment FROM log WHERE cut_id = $1`, at.cut)
	return sealed, err
}

func (l *Ledger) cutAndPut(ctx context.Context, q queue) (uuid.UUID, error) {
	waiting := slices.DeleteFunc(q.receipts, func(r receipt) bool { return r.record == nil })
	if len(waiting) == 0 {
		return uuid.Nil, nil
	}
	next := q.Position
	next.Newest++
	next.cut = uuid.New()
	l.publisher.ownCut = next.cut
	var sealed []byte
	var isCut bool
	err := l.spare.Write(ctx, func(tx *catalog.Tx) (err error) {
		sealed, err = l.sealSegment(next, tx.Now, waiting)
		if err != nil {
			return err
		}
		return tx.Later(ctx, cutting(&isCut, next, sealed, waiting)...)
	})
	if err != nil || !isCut {
		return uuid.Nil, err
	}
	return l.put(ctx, next, sealed)
}

// cutting returns the steps that store a segment. They do nothing if another server has cut it first.
func cutting(isCut *bool, next Position, sealed []byte, waiting []receipt) []catalog.Step {
	steps := []catalog.Step{catalog.Changing(isCut, catalog.NewStatement(`
		UPDATE log SET newest = $1, cut_id = $2, segment = $3
		WHERE newest = $1 - 1 AND published = newest AND COALESCE(recovery, '') = COALESCE($4, '')`,
		next.Newest, next.cut, sealed, next.Recovery))}
	for _, r := range waiting {
		steps = append(steps, catalog.Step{Statement: catalog.NewStatement(`
			UPDATE commits SET segment = $2, record = NULL WHERE id = $1 AND (SELECT cut_id FROM log) = $3`,
			r.id, next.Newest, next.cut)})
	}
	return steps
}

// put puts the newest segment of a position, and returns its ID.
func (l *Ledger) put(ctx context.Context, at Position, sealed []byte) (uuid.UUID, error) {
	ctx, cancel := context.WithTimeout(ctx, slowestRequest+time.Duration(len(sealed)/slowestBytes)*time.Second)
	defer cancel()
	if err := l.CheckBeforeWriting(ctx); err != nil {
		return uuid.Nil, err
	}
	// A collection frees the keys of old segments, and only a manifest then shows that the catalog is stale.
	var hasManifest bool
	var asking errgroup.Group
	asking.Go(func() (err error) {
		hasManifest, err = blobstore.Exists(ctx, l.Blobs, Manifests.Key(at.Snapshots+1))
		return err
	})
	unput := l.putSegment(ctx, at.Newest, sealed)
	unasked := asking.Wait()
	if err := cmp.Or(unput, unasked); err != nil {
		return uuid.Nil, err
	}
	if hasManifest {
		if err := l.Check(ctx); err != nil {
			return uuid.Nil, err
		}
	}
	if err := l.ConfirmAt(ctx, at.Takeover); err != nil {
		return uuid.Nil, err
	}
	l.publisher.lastPut.Store(int64(at.Newest))
	return at.cut, nil
}

func (l *Ledger) putSegment(ctx context.Context, number int, sealed []byte) error {
	err := l.Blobs.Put(ctx, Segments.Key(number), bytes.NewReader(sealed))
	if !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	stored, err := blobstore.Read(ctx, l.Blobs, Segments.Key(number))
	if err != nil || bytes.Equal(stored, sealed) {
		return err
	}
	if err := l.Probe(ctx); err != nil { // The other segment may be a takeover's.
		return err
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	return ErrTakenOver
}

// PutWatermark says that the segments which this process has put were written, so that the loss of the last one shows.
func (l *Ledger) PutWatermark(ctx context.Context) error {
	p := &l.publisher
	p.marking.Lock()
	defer p.marking.Unlock()
	previous, newest := p.watermark, int(p.lastPut.Load())
	if newest <= previous {
		return nil
	}
	if err := blobstore.Ensure(ctx, l.Blobs, Watermarks.Key(newest), nil); err != nil {
		return err
	}
	p.watermark = newest
	if previous == 0 {
		return nil
	}
	return l.Blobs.Delete(ctx, Watermarks.Key(previous))
}
