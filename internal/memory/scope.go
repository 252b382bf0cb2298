package memory

import (
	"context"
	"sync"
)

// A Lender waits until there is memory for a server's chore to work on a state of that size.
type Lender func(ctx context.Context, size int64) (giveBack func(), _ error)

type lenderKey struct{}

// WithLender returns a context whose scopes borrow from lend.
func WithLender(ctx context.Context, lend Lender) context.Context {
	return context.WithValue(ctx, lenderKey{}, lend)
}

// Scope is to one step of a chore what a request is to a [Turn]: [Await] holds memory for the largest state that the
// step has met, until end is called. Scopes must not nest. Outside a server's chore, it does nothing.
func Scope(ctx context.Context) (_ context.Context, end func()) {
	lend, isChore := ctx.Value(lenderKey{}).(Lender)
	if !isChore {
		return ctx, func() {}
	}
	s := &scope{lend: lend}
	return WithTurn(ctx, s.await), s.end
}

type scope struct {
	lend Lender

	mutex    sync.Mutex
	size     int64
	giveBack func()
}

func (s *scope) await(ctx context.Context, size int64) (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if size <= s.size {
		return nil
	}
	s.release()
	s.giveBack, err = s.lend(ctx, size)
	if err == nil {
		s.size = size
	}
	return err
}

func (s *scope) end() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	Reclaim(s.size)
	s.release()
}

func (s *scope) release() {
	if s.giveBack != nil {
		s.giveBack()
	}
	s.giveBack = nil
	s.size = 0
}
