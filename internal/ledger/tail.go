package ledger

import (
	"context"
	"iter"
	"slices"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Tail is the segments that a catalog has not published, for healing that catalog.
type Tail struct {
	From     Position
	Segments []Segment
	ledger   *Ledger
}

// Tail returns the tail of a catalog at a position. It is empty until [Tail.ReadOn].
func (l *Ledger) Tail(from Position) *Tail { return &Tail{From: from, ledger: l} }

func (t *Tail) last() int { return t.From.Published + len(t.Segments) }

// ReadOn reads to the end of the ledger. It fails with [ErrStale] if the blobs no longer have all of the tail.
func (t *Tail) ReadOn(ctx context.Context) error {
	l := t.ledger
	// Whatever these two show was written before the segments are read, and so must be among them.
	watermark, err := l.watermarkNear(ctx, t.last())
	if err != nil {
		return err
	}
	snapshots := t.snapshots()
	hasManifest, err := blobstore.Exists(ctx, l.Blobs, Manifests.Key(snapshots+1))
	if err != nil {
		return err
	}
	more, err := l.readToEnd(ctx, t.last())
	if fault.IsDamage(err) {
		return fault.Unavailable.Wrap(ErrStale, "%s (%s)", fault.Message(ErrStale), fault.Message(err))
	}
	if err != nil {
		return err
	}
	t.Segments = append(t.Segments, more...)
	hasRival := t.From.Newest > t.From.Published && len(t.Segments) > 0 && t.Segments[0].ID != t.From.cut
	if hasRival || watermark > t.last() || (hasManifest && t.snapshots() == snapshots) {
		return ErrStale
	}
	if t.last() == 0 {
		return nil
	}
	hasLast, err := blobstore.Exists(ctx, l.Blobs, Segments.Key(t.last()))
	if err == nil && !hasLast {
		return ErrBlobsBehind
	}
	return err
}

// Entries yields the tail's records, each with its segment.
func (t *Tail) Entries() iter.Seq2[Entry, Segment] {
	return func(yield func(Entry, Segment) bool) {
		for _, segment := range t.Segments {
			for _, entry := range segment.Entries {
				if !yield(entry, segment) {
					return
				}
			}
		}
	}
}

func (t *Tail) snapshots() int {
	newest := t.From.Snapshots
	for entry := range t.Entries() {
		if entry.Snapshot != nil {
			newest = max(newest, entry.Snapshot.Index)
		}
	}
	return newest
}

// Takeover returns the number of the newest takeover in the tail or before it.
func (t *Tail) Takeover() int {
	for _, segment := range slices.Backward(t.Segments) {
		if segment.Takeover != nil {
			return segment.Takeover.Number
		}
	}
	return t.From.Takeover
}

// Append tries to put the next segment: the one that the catalog had cut, if that is not in the blobs, and otherwise
// the takeover. [Tail.ReadOn] then shows what the blobs have.
func (t *Tail) Append(ctx context.Context, takeover Takeover) error {
	l := t.ledger
	if t.last() >= t.From.Newest {
		return l.putTakeover(ctx, t.last()+1, takeover)
	}
	sealed, err := l.storedSegment(ctx, t.From)
	if err != nil {
		return err
	}
	if sealed == nil {
		return ErrTakenOver // Another server has healed the catalog.
	}
	return blobstore.Ensure(ctx, l.Blobs, Segments.Key(t.From.Newest), sealed)
}

// Replay applies each record of the tail whose commit the catalog lacks, and reports whether there was any. It moves
// the catalog to the tail's end. tx must have locked the position.
func (t *Tail) Replay(ctx context.Context, tx *catalog.ChangeTx) (lacked bool, _ error) {
	known, err := unpublished(ctx, tx)
	if err != nil {
		return false, err
	}
	for entry, segment := range t.Entries() {
		if err := saveReceipt(ctx, tx, entry.ID, segment.Number); err != nil {
			return false, err
		}
		if known[entry.ID] {
			continue
		}
		lacked = true
		if tx.Now.Sub(segment.At) > ReceiptLife {
			entry.Deliveries = nil // They were sent long ago.
		}
		if err := entry.Replay(ctx, tx, t.ledger.ring.Detached()); err != nil {
			return false, fault.Within(err, "%s", Segments.Key(segment.Number))
		}
		if entry.Snapshot == nil {
			continue
		}
		if err := entry.Snapshot.save(ctx, tx.Tx); err != nil {
			return false, err
		}
	}
	t.ledger.publisher.lastPut.Store(int64(t.last()))
	return lacked, moveTo(ctx, tx, t.last(), t.Takeover())
}

// moveTo puts the catalog at a takeover's segment.
func moveTo(ctx context.Context, tx *catalog.ChangeTx, segment, takeover int) error {
	return tx.Exec(ctx, `
		UPDATE log SET newest = $1, published = $1, cut_id = NULL, segment = NULL, takeover = $2, resumed_at = $3`,
		segment, takeover, tx.Now)
}
