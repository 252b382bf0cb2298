package ledger

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrStale says that the blobs hold a commit which the catalog does not.
var ErrStale = fault.Unavailable.Errorf("the catalog is older than the blobs: it was restored from a backup, is " +
	"a copy of one that is in use, or has failed over to an address that no server had in its URL. " +
	"Nothing is served until `statekeep recover` has brought it up to date")

// ErrBlobsBehind says that the blobs lack the last segment that they took. Whatever is written to these blobs may be
// hidden when the real ones come back.
var ErrBlobsBehind = fault.Unavailable.Errorf("the blobs are missing their newest record: their volume may not be " +
	"mounted, or they were emptied or restored from a backup. Nothing is written until they are back, or " +
	"`statekeep recover` has repaired them")

// A checker remembers what the last comparison of the catalog with the blobs found.
type checker struct {
	mutex sync.Mutex
	seen  Position
	// verdict is nil, [ErrStale] or [ErrBlobsBehind].
	verdict error
	// watermark is the highest that has been found.
	watermark int
	// recovery and upgrading name the work of this process, for which the catalog is not stale.
	recovery  uuid.UUID
	upgrading bool
}

func (c *checker) lastSeen() Position {
	defer c.lock()()
	return c.seen
}

func (c *checker) lastVerdict() error {
	defer c.lock()()
	return c.verdict
}

func (c *checker) conclude(verdict error) error {
	defer c.lock()()
	c.verdict = verdict
	return verdict
}

func (c *checker) lock() (unlock func()) {
	c.mutex.Lock()
	return c.mutex.Unlock
}

// CheckPosition fails if a position shows by itself that the catalog is stale: it has gone back, is being recovered, or
// could not be upgraded. It asks nobody, and so may be called inside a transaction.
func (l *Ledger) CheckPosition(at Position) error {
	if !l.Enabled() {
		return nil
	}
	c := &l.checker
	defer c.lock()()
	if c.seen.Newest == at.seen || at.Newest >= c.seen.Newest {
		c.seen = at
	}
	isUnfit := at.Format < Format && !c.upgrading
	if at.Recovery != uuid.Nil {
		isUnfit = at.Recovery != c.recovery
	}
	if isUnfit || at.Newest < at.seen {
		c.verdict = ErrStale
		return ErrStale
	}
	return nil
}

// Check fails with [ErrStale] or [ErrBlobsBehind] unless the catalog and the blobs agree.
func (l *Ledger) Check(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	before, err := l.position(ctx)
	if err != nil {
		return err
	}
	for {
		if err := l.CheckPosition(before); err != nil {
			return err
		}
		verdict := l.compare(ctx, before)
		if verdict == nil {
			return l.checker.conclude(nil)
		}
		if !isVerdict(verdict) {
			return verdict
		}
		// The catalog is always first to have a segment, so the two may differ only because it has gone on.
		after, err := l.position(ctx)
		switch {
		case err != nil:
			return err
		case after.endsLike(before):
			return l.checker.conclude(verdict)
		case after.Published > before.Published && after.Recovery == uuid.Nil && errors.Is(verdict, ErrStale):
			return l.checker.conclude(nil) // Only the current catalog can publish.
		}
		before = after
	}
}

func isVerdict(err error) bool { return errors.Is(err, ErrStale) || errors.Is(err, ErrBlobsBehind) }

// compare asks the blobs about a position, in one round trip.
func (l *Ledger) compare(ctx context.Context, at Position) error {
	var hasNext, hasManifest, hasPublished, hasRival bool
	questions, ctx := errgroup.WithContext(ctx)
	ask := func(answer *bool, key string) {
		questions.Go(func() (err error) {
			*answer, err = blobstore.Exists(ctx, l.Blobs, key)
			return err
		})
	}
	ask(&hasNext, Segments.Key(at.Newest+1))
	ask(&hasManifest, Manifests.Key(at.Snapshots+1))
	if at.Published == 0 {
		ask(&hasPublished, blobstore.MarkerKey)
	} else {
		ask(&hasPublished, Segments.Key(at.Published))
	}
	if at.Newest > at.Published {
		questions.Go(func() (err error) {
			hasRival, err = l.hasRival(ctx, at)
			return err
		})
	}
	if err := questions.Wait(); err != nil {
		return err
	}
	defer l.checker.lock()()
	switch {
	case hasNext, hasManifest, hasRival, l.checker.watermark > at.Newest:
		return ErrStale
	case !hasPublished:
		return ErrBlobsBehind
	}
	return nil
}

// hasRival reports whether the blobs have another segment under the number of the catalog's newest.
func (l *Ledger) hasRival(ctx context.Context, at Position) (bool, error) {
	sealed, err := blobstore.Read(ctx, l.Blobs, Segments.Key(at.Newest))
	if errors.Is(err, fault.Missing) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := l.ring.Refresh(ctx); err != nil {
		return false, err
	}
	segment, _ := l.openSegment(at.Newest, sealed) // A damaged one is not the catalog's either.
	return segment.ID != at.cut, nil
}

// CheckWithWatermarks is [Ledger.Check], and also notices a segment that the blobs have lost.
func (l *Ledger) CheckWithWatermarks(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	at, err := l.position(ctx)
	if err != nil {
		return err
	}
	watermark, err := l.watermarkNear(ctx, at.Newest)
	if err != nil {
		return err
	}
	unlock := l.checker.lock()
	l.checker.watermark = watermark
	unlock()
	return l.Check(ctx)
}

// watermarkNear lists only the thousand of a number, and the next. A versioned bucket keeps a trace of every deleted
// watermark, so a listing of all gets slower for ever.
func (l *Ledger) watermarkNear(ctx context.Context, number int) (int, error) {
	const thousand = 1000
	highest := 0
	for _, within := range []int{number, number + thousand} {
		key := Watermarks.Key(within)
		keys, err := blobstore.Keys(ctx, l.Blobs, key[:len(key)-len("000")])
		if err != nil {
			return 0, err
		}
		for _, key := range keys {
			watermark, _ := Watermarks.Number(key)
			highest = max(highest, watermark)
		}
	}
	return highest, nil
}

// CheckCurrent comes before an answer from the catalog. It is [Ledger.Confirm] and [Ledger.CheckIfStale].
func (l *Ledger) CheckCurrent(ctx context.Context) error {
	if err := l.Confirm(ctx); err != nil {
		return err
	}
	return l.CheckIfStale(ctx)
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
	if err := l.CheckPosition(at); err != nil {
		return err
	}
	if !errors.Is(l.checker.lastVerdict(), ErrStale) {
		return nil
	}
	return l.Check(ctx)
}

// CheckBeforeWriting fails if what is written now could end up in the wrong place. With a bucket, it seldom has to ask.
func (l *Ledger) CheckBeforeWriting(ctx context.Context) error {
	if !l.Enabled() {
		return nil
	}
	if l.checker.lastVerdict() == nil && (!l.CheckEachCommit || l.compare(ctx, l.checker.lastSeen()) == nil) {
		return nil
	}
	return l.Check(ctx)
}
