package web

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/patience"
)

// A Call says what its client does with a request that fails, which decides how long the request may wait.
type Call int

const (
	// Retried calls are sent again after a 5xx, and so do no harm when they run twice.
	Retried Call = iota
	// SentOnce calls end their run if they fail, and so wait for the whole patience.
	SentOnce
	// Watched calls are a person's, who would rather be told.
	Watched
)

const (
	// beforeProxyCuts is short of the 60 seconds after which most proxies cut a silent request.
	beforeProxyCuts = 50 * time.Second
	// retryAfter stretches Terraform's three attempts over three minutes.
	retryAfter     = "30"
	longestWatched = 10 * time.Second

	// Requests that wait may not have been authenticated, so they share this much room. Each takes the size of its
	// body within these bounds, since a larger body also holds memory of the [Gate].
	waitingRoom = 256 << 20
	leastRoom   = 128 << 10
	mostRoom    = smallBody
)

// Patience lets the requests of one server wait out an outage.
type Patience struct {
	limit time.Duration
	stop  <-chan struct{}
	room  *semaphore.Weighted
}

// NewPatience returns a patience of that length. Once stop is closed, only the calls that are sent once go on waiting.
func NewPatience(limit time.Duration, stop <-chan struct{}) *Patience {
	return &Patience{limit: limit, stop: stop, room: semaphore.NewWeighted(waitingRoom)}
}

func (p *Patience) budgetFor(call Call) *patience.Budget {
	switch call {
	case Retried:
		return &patience.Budget{Until: time.Now().Add(min(p.limit, beforeProxyCuts)), Stop: p.stop}
	case Watched:
		return &patience.Budget{Until: time.Now().Add(min(p.limit, longestWatched)), Stop: p.stop}
	default:
		return &patience.Budget{Until: time.Now().Add(p.limit)}
	}
}

func (p *Patience) isStopped() bool {
	select {
	case <-p.stop:
		return true
	default:
		return false
	}
}

// Patiently runs serve again, with the same body, for as long as it fails with [fault.Transient] and may wait. Clients
// give up after a few seconds of errors, and wait for minutes for a slow answer.
func Patiently(call Call, serve func(*Exchange) error) func(*Exchange) error {
	return func(x *Exchange) error {
		p := x.backend.Patience
		if p.limit == 0 {
			return serve(x)
		}
		seat := seat{room: p.room, size: min(max(x.Request.ContentLength, leastRoom), mostRoom)}
		defer seat.leave()
		budget := p.budgetFor(call)
		bufferOnce := sync.OnceValue(x.bufferBody)
		budget.Admit = func() bool { return seat.take() && bufferOnce() == nil }
		x.Request = x.Request.WithContext(patience.With(x.Context(), budget))
		x.body.isKept = true

		mayRepeat := func() bool { return x.rewind() && (call == Retried || !budget.TookEffect()) }
		err := patience.DoWhile(x.Context(), func() error { return serve(x) }, mayRepeat)
		if errors.Is(err, fault.Transient) && p.limit > beforeProxyCuts && !p.isStopped() {
			x.Header().Set("Retry-After", retryAfter)
		}
		return err
	}
}

// A seat is one request's place in the waiting room. The request's goroutines share it.
type seat struct {
	room *semaphore.Weighted
	size int64

	mutex   sync.Mutex
	isTaken bool
}

func (s *seat) take() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isTaken = s.isTaken || s.room.TryAcquire(s.size)
	return s.isTaken
}

func (s *seat) leave() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isTaken {
		s.room.Release(s.size)
	}
}

// A keptBody is what a request that may run again has read of its body.
type keptBody struct {
	isKept, isRead, isStreamed bool
	sent                       []byte
	// reservations counts the exchange's first ones, which are for sent.
	reservations int
}

// rewind gives back the memory of an attempt that failed, and reports whether the exchange can start again.
func (x *Exchange) rewind() bool {
	x.loading.Lock()
	defer x.loading.Unlock()
	if x.answering || x.body.isStreamed {
		return false
	}
	for _, held := range x.reservations[x.body.reservations:] {
		held.shrink(0)
	}
	x.reservations = x.reservations[:x.body.reservations]
	x.largest = 0
	return true
}

// bufferBody reads a small body that is still to come, for whoever wants it later. Until a body has been read, net/http
// does not notice that its sender is gone, and the request could wake up to overwrite what its retry has written.
func (x *Exchange) bufferBody() error {
	if x.body.isRead || x.body.isStreamed || x.MayQueue() {
		return nil
	}
	sent, err := io.ReadAll(x.Request.Body)
	if err != nil {
		return err
	}
	x.Request.Body = io.NopCloser(bytes.NewReader(sent))
	return nil
}
