package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/pack"
)

// A Segment is the commits that went to the blobs together, or a takeover. Its JSON is stored format.
type Segment struct {
	Number   int       `json:"-"`
	ID       uuid.UUID `json:"id"`
	At       time.Time `json:"at"`
	Entries  []Entry   `json:"records,omitempty"`
	Takeover *Takeover `json:"takeover,omitempty"`
}

// A Takeover says which catalog goes on from here. Its JSON is stored format.
type Takeover struct {
	Number int `json:"number"`
	// Postmaster and Lineage are those of a healed database. A recovery leaves them empty.
	Postmaster string          `json:"postmaster,omitempty"`
	Lineage    catalog.Lineage `json:"lineage,omitempty"`
}

// sealSegment writes a [Segment] without decoding its records.
func (l *Ledger) sealSegment(at Position, now time.Time, receipts []receipt) ([]byte, error) {
	segment := struct {
		Segment
		Entries []json.RawMessage `json:"records"`
	}{Segment: Segment{ID: at.cut, At: now}}
	for _, r := range receipts {
		segment.Entries = append(segment.Entries, r.record)
	}
	return pack.JSON(l.ring.StoreKeys(), numbered(encryption.KindSegment, at.Newest), segment)
}

func (l *Ledger) openSegment(number int, sealed []byte) (Segment, error) {
	segment, err := open[Segment](l, Segments.Key(number), numbered(encryption.KindSegment, number), sealed)
	segment.Number = number
	return segment, err
}

// putTakeover puts a takeover under a number, unless that is taken. The caller reads the segment to find out.
func (l *Ledger) putTakeover(ctx context.Context, number int, takeover Takeover) error {
	now, err := l.spare.Now(ctx)
	if err != nil {
		return err
	}
	segment := Segment{ID: uuid.New(), At: now, Takeover: &takeover}
	sealed, err := pack.JSON(l.ring.StoreKeys(), numbered(encryption.KindSegment, number), segment)
	if err != nil {
		return err
	}
	return blobstore.Ensure(ctx, l.Blobs, Segments.Key(number), sealed)
}

const pageSize = 512

// readSegments calls visit with each segment of a range in order, or with the damage that it has.
func (l *Ledger) readSegments(ctx context.Context, first, last int, visit func(Segment, error)) error {
	for ; first <= last; first += pageSize {
		contents, err := l.readPage(ctx, first, min(first+pageSize-1, last))
		if err != nil {
			return err
		}
		for i, sealed := range contents {
			visit(l.openSegment(first+i, sealed))
		}
	}
	return nil
}

// readPage also makes sure that the ring has whichever root key sealed what it read.
func (l *Ledger) readPage(ctx context.Context, first, last int) ([][]byte, error) {
	var keys []string
	for number := first; number <= last; number++ {
		keys = append(keys, Segments.Key(number))
	}
	contents, err := blobstore.ReadAll(ctx, l.Blobs, keys)
	if err != nil {
		return nil, err
	}
	return contents, l.ring.Follow(ctx)
}

// readToEnd returns the segments after a number, up to the first that is missing. It fails if one is damaged.
func (l *Ledger) readToEnd(ctx context.Context, after int) ([]Segment, error) {
	var segments []Segment
	for window := 2; ; window = min(4*window, pageSize) {
		first := after + len(segments) + 1
		contents, err := l.readPage(ctx, first, first+window-1)
		if err != nil {
			return nil, err
		}
		for i, sealed := range contents {
			if sealed == nil {
				return segments, nil
			}
			segment, err := l.openSegment(first+i, sealed)
			if err != nil {
				return nil, err
			}
			segments = append(segments, segment)
		}
	}
}
