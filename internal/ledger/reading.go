package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/record"
)

// manifestsRead bounds how far back a recovery looks for a snapshot that opens.
const manifestsRead = 64

// A Reading is what the ledger adds up to, as far as it has been read.
type Reading struct {
	Image *record.Image
	// From is the segment that the reading started after, and Newest the last that it has reached.
	From, Newest int
	// NewestAt is the time of the newest record.
	NewestAt time.Time
	// Records counts those that were read from segments.
	Records int
	// Lost is the damage that nothing else in the blobs makes up for.
	Lost []Damage
	// Format1 is set if the reading started from the records of format 1, which have only the stacks.
	Format1 bool

	ledger   *Ledger
	progress func(done, total int)
	// skip has the commits that the image had before their segments were read.
	skip map[uuid.UUID]bool
	// recent has the segment of each commit that a request may still be waiting for.
	recent    map[uuid.UUID]int
	snapshots map[int]Snapshot
	// newestIndex counts damaged manifests too.
	newestIndex int
	takeover    int
	// format1Newest is the last record of format 1.
	format1Newest int
}

// Read reads the newest snapshot that opens, and the segments that follow.
func (l *Ledger) Read(ctx context.Context, progress func(done, total int)) (*Reading, error) {
	r := &Reading{ledger: l, progress: progress, snapshots: map[int]Snapshot{}}
	last, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	for {
		known := maps.Clone(r.snapshots)
		if err := r.start(ctx); err != nil {
			return nil, err
		}
		if err := r.readUpTo(ctx, last); err != nil {
			return nil, err
		}
		// A base whose manifest is missing or damaged shows only in its segment.
		if !r.foundBaseBesides(known) {
			return r, nil
		}
	}
}

func (r *Reading) foundBaseBesides(known map[int]Snapshot) bool {
	for index, snapshot := range r.snapshots {
		if _, wasKnown := known[index]; snapshot.Base && !wasKnown && snapshot.Position >= r.From {
			return true
		}
	}
	return false
}

// survey reads the newest manifests, and returns the last segment that there is any trace of.
func (r *Reading) survey(ctx context.Context) (int, error) {
	l := r.ledger
	indexes, err := Manifests.List(ctx, l.Blobs)
	if err != nil {
		return 0, err
	}
	slices.Sort(indexes)
	indexes = indexes[max(0, len(indexes)-manifestsRead):]
	keys := make([]string, len(indexes))
	for i, index := range indexes {
		keys[i] = Manifests.Key(index)
	}
	contents, err := blobstore.ReadAll(ctx, l.Blobs, keys)
	if err != nil {
		return 0, err
	}
	if err := l.ring.Follow(ctx); err != nil {
		return 0, err
	}
	traces := []int{0}
	for i, index := range indexes {
		r.newestIndex = index
		if snapshot, err := l.openManifest(index, contents[i]); err == nil {
			r.snapshots[index] = snapshot
			traces = append(traces, snapshot.Position+1)
		}
	}
	for _, series := range []blobstore.Series{Segments, Watermarks} {
		numbers, err := series.List(ctx, l.Blobs)
		if err != nil {
			return 0, err
		}
		traces = append(traces, numbers...)
	}
	return slices.Max(traces), nil
}

// start fills the image from the newest snapshot that opens, or else from whatever format 1 has left.
func (r *Reading) start(ctx context.Context) error {
	r.Lost = nil
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(r.snapshots))) {
		snapshot := r.snapshots[index]
		r.restart(&record.Image{}, snapshot.Position, setOf(snapshot.Includes))
		damaged, err := r.ledger.readParts(ctx, snapshot, r.Image.Add)
		if err != nil {
			return err
		}
		if len(damaged) == 0 {
			r.NewestAt = newestEntry(r.Image)
			r.takeover = snapshot.Takeover
			return nil
		}
		if snapshot.Base {
			r.Lost = append(r.Lost, damaged...)
		}
	}
	r.restart(&record.Image{}, 0, nil)
	return r.readFormat1(ctx)
}

func (r *Reading) restart(image *record.Image, from int, skip map[uuid.UUID]bool) {
	r.Image = image
	r.From = from
	r.Newest = from
	r.Records = 0
	r.Format1 = false
	r.skip = skip
	r.recent = map[uuid.UUID]int{}
}

func newestEntry(image *record.Image) time.Time {
	if len(image.Audit) == 0 {
		return time.Time{}
	}
	return image.Audit[len(image.Audit)-1].At
}

func (r *Reading) readUpTo(ctx context.Context, last int) error {
	first := r.Newest + 1
	return r.ledger.readSegments(ctx, first, last, func(segment Segment, damage error) {
		if damage != nil {
			r.Lost = append(r.Lost, Damage{Segments.Key(segment.Number), damage})
		}
		r.add(segment)
		r.progress(segment.Number-first+1, last-first+1)
	})
}

func (r *Reading) add(segment Segment) {
	r.Newest = segment.Number
	if segment.Takeover != nil {
		r.takeover = segment.Takeover.Number
	}
	for _, entry := range segment.Entries {
		if time.Since(segment.At) < ReceiptLife {
			r.recent[entry.ID] = segment.Number
		}
		switch {
		case entry.Snapshot != nil:
			r.snapshots[entry.Snapshot.Index] = *entry.Snapshot
			r.newestIndex = max(r.newestIndex, entry.Snapshot.Index)
		case !r.skip[entry.ID]:
			_ = r.Image.Add(entry.Record)
			r.Records++
			r.NewestAt = segment.At
		}
	}
}

// StartFromCatalog reads again, with the catalog in the place of a snapshot. That makes up for whatever the blobs have
// lost of the segments that the catalog has published. No commit may be running.
func (r *Reading) StartFromCatalog(ctx context.Context) error {
	fromBlobs, last := r.Image, r.Newest
	_, err := catalog.InSnapshot(ctx, r.ledger.main, func(q catalog.Querier) (Position, error) {
		at, err := ReadPosition(ctx, q)
		if err != nil {
			return at, err
		}
		known, err := unpublished(ctx, q)
		if err != nil {
			return at, err
		}
		r.restart(&record.Image{}, at.Published, known)
		return at, record.Capture(ctx, q, r.Image.Add)
	})
	if err != nil {
		return err
	}
	r.Lost = nil
	if err := r.readUpTo(ctx, last); err != nil {
		return err
	}
	// These commits are in the image whether or not a segment has them, and the recovery's snapshot will have them.
	for commit := range r.skip {
		r.recent[commit] = r.Newest + 1
	}
	r.Image.Fill(fromBlobs, r.ledger.ring.Detached())
	return nil
}
