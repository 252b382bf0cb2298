// Package patience lets a request wait out an outage. Whatever fails with [fault.Transient] is tried again, for as long
// as the [Budget] in the request's context lasts.
package patience

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
)

const (
	shortestPause = 20 * time.Millisecond
	longestPause  = time.Second
)

// A Budget is how long one request may wait.
type Budget struct {
	Until time.Time
	// Stop, once closed, ends the waiting early.
	Stop <-chan struct{}
	// Admit, unless nil, is asked before each pause whether there is room for the request to wait.
	Admit func() bool

	tookEffect atomic.Bool
}

type budgetKey struct{}

// With returns a context that has the budget. With nil, it has none.
func With(ctx context.Context, budget *Budget) context.Context {
	return context.WithValue(ctx, budgetKey{}, budget)
}

func budgetOf(ctx context.Context) *Budget {
	budget, _ := ctx.Value(budgetKey{}).(*Budget)
	return budget
}

// NoteEffect says that the request has done something which a second run of it would do again.
func NoteEffect(ctx context.Context) {
	if budget := budgetOf(ctx); budget != nil {
		budget.tookEffect.Store(true)
	}
}

// TookEffect reports whether [NoteEffect] has been called.
func (b *Budget) TookEffect() bool { return b.tookEffect.Load() }

// Do calls attempt until it ends without a transient error, or the budget is spent. Without a budget, it calls once.
func Do(ctx context.Context, attempt func() error) error {
	return DoWhile(ctx, attempt, func() bool { return true })
}

// DoWhile is [Do] that also gives up once mayRepeat reports false.
func DoWhile(ctx context.Context, attempt func() error, mayRepeat func() bool) error {
	budget := budgetOf(ctx)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := attempt()
		if budget == nil || !errors.Is(err, fault.Transient) || !mayRepeat() {
			return err
		}
		if !budget.wait(ctx, jittered(pause)) {
			return err
		}
	}
}

// jittered keeps the requests that one outage has stopped from all coming back at once.
func jittered(pause time.Duration) time.Duration {
	return pause/2 + rand.N(pause/2) //nolint:gosec // A pause is no secret.
}

// wait reports whether another attempt may follow.
func (b *Budget) wait(ctx context.Context, pause time.Duration) bool {
	left := time.Until(b.Until)
	if left <= 0 || (b.Admit != nil && !b.Admit()) {
		return false
	}
	select {
	case <-time.After(min(pause, left)):
		return true
	case <-b.Stop:
		return false
	case <-ctx.Done():
		return false
	}
}
