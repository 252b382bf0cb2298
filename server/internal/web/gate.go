package web

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/statekeep/statekeep/internal/fault"
)

const (
	// smallBody never waits, so that journal batches and locks do not queue behind states.
	smallBody = 1 << 20
	// workFactor is the most memory that taking in a state needs, over its size.
	workFactor = 4
	// readFactor is the same for loading one.
	readFactor = 3
)

// A Gate makes large states wait their turn for memory. A request takes from its pools only in the order below, so no
// two can wait for each other.
type Gate struct {
	// compressed and text are for an upload, and sending for a download. All three are held at the client's pace.
	compressed, text, sending pool
	// loading is for working on a stored state. No client can hold it, so none can keep an update from ending.
	loading pool
	// chore lets the server's own chores work on one large state at a time, so that no upload queues behind many.
	chore   *semaphore.Weighted
	waiting atomic.Int64
}

type pool struct {
	*semaphore.Weighted
	size, factor int64
	taken        atomic.Int64
}

// NewGate returns a gate for that much memory. A request that needs more goes through alone.
func NewGate(memory int64) *Gate {
	share := max(1, memory/8)
	return &Gate{
		compressed: pool{Weighted: semaphore.NewWeighted(share), size: share, factor: 1},
		text:       pool{Weighted: semaphore.NewWeighted(4 * share), size: 4 * share, factor: workFactor},
		sending:    pool{Weighted: semaphore.NewWeighted(share), size: share, factor: 1},
		loading:    pool{Weighted: semaphore.NewWeighted(2 * share), size: 2 * share, factor: readFactor},
		chore:      semaphore.NewWeighted(1),
	}
}

// Load returns the memory that is spoken for, and how many requests wait.
func (g *Gate) Load() (reserved, waiting int64) {
	reserved = g.compressed.taken.Load() + g.text.taken.Load() + g.sending.taken.Load() + g.loading.taken.Load()
	return reserved, g.waiting.Load()
}

// Lend is the [memory.Lender] of the server's chores. A drill has a state as it is stored and as it is served, and so
// counts as an upload of twice the size.
func (g *Gate) Lend(ctx context.Context, size int64) (giveBack func(), _ error) {
	if size <= smallBody {
		return func() {}, nil
	}
	if err := g.chore.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	held, err := g.reserve(ctx, &g.text, 2*size)
	if err != nil {
		g.chore.Release(1)
		return nil, err
	}
	return func() {
		held.shrink(0)
		g.chore.Release(1)
	}, nil
}

// A reservation is memory that one request holds.
type reservation struct {
	from   *pool
	amount int64
}

func (p *pool) weigh(size int64) int64 {
	if size <= smallBody {
		return 0
	}
	return min(min(size, p.size)*p.factor, p.size)
}

func (g *Gate) reserve(ctx context.Context, from *pool, size int64) (*reservation, error) {
	amount := from.weigh(size)
	if amount > 0 && !from.TryAcquire(amount) {
		g.waiting.Add(1)
		defer g.waiting.Add(-1)
		if err := from.Acquire(ctx, amount); err != nil {
			return nil, fault.Unavailable.Wrap(err, "the request was given up while it waited for memory")
		}
	}
	from.taken.Add(amount)
	return &reservation{from, amount}, nil
}

// shrink gives back what a body of that size does not need.
func (r *reservation) shrink(size int64) {
	spare := max(0, r.amount-r.from.weigh(size))
	r.amount -= spare
	r.from.taken.Add(-spare)
	r.from.Release(spare)
}

// reserve holds memory until the exchange ends.
func (x *Exchange) reserve(from *pool, size int64) (*reservation, error) {
	held, err := x.backend.Gate.reserve(x.Context(), from, size)
	if err != nil {
		return nil, err
	}
	x.reservations = append(x.reservations, held)
	return held, nil
}

// awaitStored is the exchange's [memory.Turn]. A request holds memory for the largest state that it has met. The
// reservation of an upload also covers a stored state of up to twice its size, as the state before usually is.
func (x *Exchange) awaitStored(ctx context.Context, size int64) error {
	x.loading.Lock() // A request may load states side by side.
	defer x.loading.Unlock()
	gate := x.backend.Gate
	coversState := func(r *reservation) bool { return r.from == &gate.text && 2*r.amount >= gate.text.weigh(size) }
	if size <= max(smallBody, x.largest) || x.answering || slices.ContainsFunc(x.reservations, coversState) {
		return nil
	}
	x.giveBack(&gate.sending, &gate.loading)
	pools := []*pool{&gate.loading}
	if x.Request.Method == http.MethodGet {
		pools = []*pool{&gate.sending, &gate.loading}
	}
	for _, from := range pools {
		held, err := gate.reserve(ctx, from, size)
		if err != nil {
			return err
		}
		x.reservations = append(x.reservations, held)
	}
	x.largest = size
	return nil
}

// beginAnswer gives back what must not be held at the client's pace.
func (x *Exchange) beginAnswer() {
	x.loading.Lock()
	defer x.loading.Unlock()
	x.answering = true
	x.giveBack(&x.backend.Gate.loading)
}

func (x *Exchange) giveBack(pools ...*pool) {
	for _, held := range x.reservations {
		if slices.Contains(pools, held.from) {
			held.shrink(0)
		}
	}
}

// release ends the exchange's use of memory. A pooled connection can keep the request's context, and with that the
// exchange, for long after.
func (x *Exchange) release() {
	x.body.sent = nil
	for _, held := range x.reservations {
		held.shrink(0)
	}
}
