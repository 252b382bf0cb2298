package ledger

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
)

// ErrLost says that a commit which was not durable yet is gone from the catalog. Nothing of it remains.
var ErrLost = fault.Transient.Errorf("the database has failed over, and lost a change that was under way; try again")

// A publisher works for the requests of one process that wait for commits. It runs only while there are any.
type publisher struct {
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mutex     sync.Mutex
	newcomers []waiter
	isRunning bool

	// Only the running goroutine uses these. ownCut is the last segment that it tried to cut, and othersCut the last
	// that it found cut by another server, at othersSeen.
	ownCut, othersCut uuid.UUID
	othersSeen        time.Time

	// lastPut is the last segment that this process put.
	lastPut atomic.Int64
	// marking guards watermark, which is the last that this process put.
	marking   sync.Mutex
	watermark int
}

type waiter struct {
	View
	done chan error
}

// Await returns once the commits of a view are durable. It fails with [ErrLost] if one never will be.
func (l *Ledger) Await(ctx context.Context, view View) error {
	if !l.Enabled() || len(view.pending) == 0 {
		return nil
	}
	w := waiter{View: view, done: make(chan error, 1)}
	p := &l.publisher
	p.mutex.Lock()
	p.newcomers = append(p.newcomers, w)
	if !p.isRunning {
		p.isRunning = true
		p.running.Go(l.serveWaiters)
	}
	p.mutex.Unlock()
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		return fault.Unavailable.Wrap(ctx.Err(), "the blobs are slow to take the ledger")
	}
}

// gather adds the newcomers to the waiters. If that leaves none, the goroutine that calls it must end.
func (p *publisher) gather(waiters []waiter) []waiter {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	waiters = append(waiters, p.newcomers...)
	p.newcomers = nil
	p.isRunning = len(waiters) > 0
	return waiters
}

func (p *publisher) hasNewcomers() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.newcomers) > 0
}

// serveWaiters goes round until no request waits. An error goes to all of them, and each decides whether to go on.
func (l *Ledger) serveWaiters() {
	var justPut uuid.UUID
	for waiters := l.publisher.gather(nil); len(waiters) > 0; waiters = l.publisher.gather(waiters) {
		var err error
		waiters, justPut, err = l.round(waiters, justPut)
		if err == nil {
			continue
		}
		for _, w := range waiters {
			w.done <- err
		}
		waiters = nil
	}
}

// round publishes the segment that was just put, answers whom it can, and puts the next segment. It returns who still
// waits, and the segment that it put.
func (l *Ledger) round(waiters []waiter, justPut uuid.UUID) ([]waiter, uuid.UUID, error) {
	ctx := l.publisher.life
	earliest := slices.MinFunc(waiters, func(a, b waiter) int { return a.Published - b.Published })
	queue, err := l.publishAndLook(ctx, justPut, earliest.Published)
	if err != nil {
		return waiters, uuid.Nil, err
	}
	waiters = answer(waiters, queue)
	if len(waiters) == 0 && !l.publisher.hasNewcomers() {
		return nil, uuid.Nil, nil
	}
	put, err := l.advance(ctx, queue)
	return waiters, put, err
}

// answer ends the wait of each waiter whose commits are durable or lost, and returns the others.
func answer(waiters []waiter, queue queue) []waiter {
	segmentOf := make(map[uuid.UUID]int, len(queue.receipts))
	for _, r := range queue.receipts {
		segmentOf[r.id] = r.segment
	}
	isLost := func(commit uuid.UUID) bool { return segmentOf[commit] == 0 }
	isPending := func(commit uuid.UUID) bool { return segmentOf[commit] > queue.Published }
	return slices.DeleteFunc(waiters, func(w waiter) bool {
		switch {
		case slices.ContainsFunc(w.pending, isLost):
			w.done <- ErrLost
		case slices.ContainsFunc(w.pending, isPending):
			return false
		default:
			w.done <- nil
		}
		return true
	})
}
