package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/statekeep/statekeep/internal/failover"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

const (
	// readyTimeout bounds one check of the store. A probe that has waited for readyWait gets the verdict before.
	readyTimeout = 5 * time.Second
	readyWait    = 800 * time.Millisecond
)

// A readiness answers /readyz. An outage that requests wait out takes no server away: it would take all of them, and
// leave nobody to hold the requests.
type readiness struct {
	check    func(context.Context) error
	patience time.Duration
	checks   singleflight.Group

	mutex sync.Mutex
	// verdict is that of the last check. outageBegan is zero unless that check met an outage.
	verdict     error
	hasVerdict  bool
	outageBegan time.Time
}

func (r *readiness) serve(x *web.Exchange) error {
	checked := r.checks.DoChan("", func() (any, error) {
		r.checkNow(context.WithoutCancel(x.Context()))
		return nil, nil
	})
	select {
	case <-checked:
	case <-r.whenToStopWaiting():
	}
	if err := r.current(); err != nil {
		return fault.Unavailable.Wrap(err, "not ready: %s", fault.Message(err))
	}
	return sayOK(x)
}

func (r *readiness) whenToStopWaiting() <-chan time.Time {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.hasVerdict {
		return nil
	}
	return time.After(readyWait)
}

func (r *readiness) checkNow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	began := time.Now()
	err := r.check(ctx)
	// A server on an old primary is of no use, and the others are.
	isOutage := (errors.Is(err, fault.Transient) || ctx.Err() != nil) && !errors.Is(err, failover.ErrSuperseded)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.verdict = err
	r.hasVerdict = true
	switch {
	case !isOutage:
		r.outageBegan = time.Time{}
	case r.outageBegan.IsZero():
		r.outageBegan = began
	}
}

func (r *readiness) current() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.outageBegan.IsZero() && time.Since(r.outageBegan) < r.patience {
		return nil
	}
	return r.verdict
}
