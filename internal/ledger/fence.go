package ledger

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
)

// DefaultFenceTime is the [Options.FenceTime] of every real server. All on one store must have the same.
const DefaultFenceTime = 2 * time.Second

// ErrTakenOver says that the catalog which a request began with has been replaced.
var ErrTakenOver = fault.Transient.Errorf("the database has failed over during this request; try again")

// A fence keeps a server from answering out of an old primary. Reads and journal batches put no segment, so nothing
// else would tell it of a takeover.
type fence struct {
	probes singleflight.Group

	mutex sync.Mutex
	// takeover was the newest when a probe began at the time.
	takeover int
	at       time.Time
}

func (f *fence) vouchesFor(takeover int, since time.Time) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.takeover == takeover && !f.at.Before(since)
}

// Confirm returns once it is sure that no other catalog has begun to serve. While a server calls [Ledger.Probe], that
// takes no request.
func (l *Ledger) Confirm(ctx context.Context) error { return l.ConfirmAt(ctx, l.spare.Takeover()) }

// ConfirmAt is [Ledger.Confirm] for work that began under that takeover.
func (l *Ledger) ConfirmAt(ctx context.Context, takeover int) error {
	if !l.Enabled() || !l.spare.CanFailOver() {
		return nil
	}
	since := time.Now().Add(-l.FenceTime)
	for {
		switch {
		case l.spare.Takeover() != takeover:
			return ErrTakenOver
		case l.fence.vouchesFor(takeover, since):
			return nil
		}
		if err := l.Probe(ctx); err != nil {
			return err
		}
	}
}

// Probe asks the blobs whether there has been another takeover, and if so has the catalog expect that.
func (l *Ledger) Probe(ctx context.Context) error {
	if !l.Enabled() || !l.spare.CanFailOver() {
		return nil
	}
	select {
	case result := <-l.fence.probes.DoChan("", func() (any, error) { return nil, l.probe() }):
		return result.Err
	case <-ctx.Done():
		return fault.Unavailable.Wrap(ctx.Err(), "the blobs are slow to say whether the database has failed over")
	}
}

func (l *Ledger) probe() error {
	ctx, cancel := context.WithTimeout(l.publisher.life, slowestRequest)
	defer cancel()
	takeover := l.spare.Takeover()
	began := time.Now()
	isOver, err := blobstore.Exists(ctx, l.Blobs, Takeovers.Key(takeover+1))
	if err != nil {
		return err
	}
	if isOver {
		l.spare.Expect(takeover + 1)
		return nil
	}
	l.fence.mutex.Lock()
	defer l.fence.mutex.Unlock()
	l.fence.takeover = takeover
	l.fence.at = began
	return nil
}

// Fence ends the time of every takeover from one up to another. With wait, it returns only when no server can still be
// answering under them.
func (l *Ledger) Fence(ctx context.Context, from, takeover int, wait bool) error {
	for number := from + 1; number <= takeover; number++ {
		if err := blobstore.Ensure(ctx, l.Blobs, Takeovers.Key(number), nil); err != nil {
			return err
		}
	}
	l.spare.Expect(takeover)
	if !wait {
		return nil
	}
	select {
	case <-time.After(l.FenceTime * 3 / 2): // The extra half allows for clocks that run at different speeds.
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
