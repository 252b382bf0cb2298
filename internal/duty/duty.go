// Package duty lets one server at a time do a long chore, and another take over if that one dies. Its table is
// bookkeeping: after a failover two servers may do a chore at once, so each chore must be safe to repeat.
package duty

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Name is that of a chore.
type Name string

// The chores.
const (
	Backup    Name = "backup"
	Drill     Name = "drill"
	Retention Name = "retention"
)

const (
	// ClaimTime is how long a duty stays with a server that has fallen silent.
	ClaimTime  = time.Minute
	renewEvery = 10 * time.Second
	// releaseTimeout keeps a database that is away from delaying a shutdown.
	releaseTimeout = 2 * time.Second
)

// ErrBusy is the error of [Do] while another server has the duty.
var ErrBusy = errors.New("another server has this duty")

// Do runs work, unless another server has the duty. The context of work ends if another server takes over.
func Do(ctx context.Context, db *catalog.DB, name Name, work func(context.Context) error) error {
	holder := uuid.New()
	if err := claim(ctx, db, name, holder); err != nil {
		return err
	}
	defer release(ctx, db, name, holder)

	working, stop := context.WithCancel(ctx)
	var renewal sync.WaitGroup
	renewal.Go(func() {
		defer stop()
		renew(working, db, name, holder)
	})
	defer renewal.Wait()
	defer stop()
	return work(working)
}

// claim takes or renews a duty.
func claim(ctx context.Context, db *catalog.DB, name Name, holder uuid.UUID) error {
	claimed, err := db.Spare().Changed(ctx, `
		INSERT INTO duties (name, holder, renewed_at) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET holder = $2, renewed_at = $3
		WHERE duties.holder IS NULL OR duties.holder = $2 OR duties.renewed_at + $4 < $3`,
		name, holder, catalog.TxTime{}, ClaimTime.Microseconds())
	if err == nil && !claimed {
		return ErrBusy
	}
	return err
}

// renew returns once ctx has ended, or another server has the duty. An outage takes no duty away.
func renew(ctx context.Context, db *catalog.DB, name Name, holder uuid.UUID) {
	for ticks := time.Tick(renewEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if errors.Is(claim(ctx, db, name, holder), ErrBusy) {
			return
		}
	}
}

func release(ctx context.Context, db *catalog.DB, name Name, holder uuid.UUID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	// A claim that stays ends by itself.
	_ = db.Spare().Exec(ctx, `UPDATE duties SET holder = NULL WHERE name = $1 AND holder = $2`, name, holder)
}
