package failover

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/internal/spool"
)

// How often a server should call [Keeper.Watch], and [Keeper.Spool].
const (
	WatchEvery = 500 * time.Millisecond
	SpoolEvery = spool.FlushEvery
)

const (
	// answerTimeout is how long a host may be silent before the others are tried first.
	answerTimeout    = 2 * time.Second
	reconnectTimeout = 10 * time.Second
)

// watch is what a server remembers between its chores.
type watch struct {
	// lastWell is when the catalog and the blobs last answered. It is nil in a process that does not watch.
	lastWell atomic.Pointer[time.Time]
	// lastHeartbeat is used by [Keeper.Watch] alone, and vouched by [Keeper.Spool].
	lastHeartbeat time.Time
	vouched       int
}

// InOutage reports an outage whose end the catalog has not been told of yet.
func (k *Keeper) InOutage() bool {
	lastWell := k.watch.lastWell.Load()
	return lastWell != nil && time.Since(*lastWell) > roster.LongestSilence
}

// Enter is for a process that begins to serve.
func (k *Keeper) Enter(ctx context.Context) error {
	k.watch.vouched = k.db.Takeover()
	now, err := k.db.Now(ctx)
	if err != nil {
		return err
	}
	othersRun, err := roster.AnyHeardSince(ctx, k.db, now.Add(-roster.LongestSilence))
	if err != nil {
		return err
	}
	if !othersRun {
		if err := k.ledger.Resume(ctx); err != nil {
			return err
		}
	}
	switch {
	case k.db.CanFailOver():
		return k.committer.Enter(ctx)
	case k.spool.Enabled():
		return k.committer.NoteRestart(ctx)
	}
	return nil
}

// Leave is for a server that has answered its last request, and ended its chores.
func (k *Keeper) Leave(ctx context.Context) error {
	if err := k.Spool(ctx); err != nil || !k.db.CanFailOver() {
		return err
	}
	if err := k.committer.Leave(ctx); err != nil {
		return err
	}
	return k.Spool(ctx) // Leaving may have shown a takeover, which still counted this server.
}

// Spool takes this server's batches to the blobs, and says so after a takeover. It needs no catalog.
func (k *Keeper) Spool(ctx context.Context) error {
	if !k.spool.Enabled() {
		return nil
	}
	for k.watch.vouched < k.db.Takeover() {
		if err := k.spool.Vouch(ctx, k.watch.vouched+1); err != nil {
			return err
		}
		k.watch.vouched++
	}
	return k.spool.Flush(ctx)
}

// Watch notices a failover without waiting for a request to meet it, and keeps this server on the roster.
func (k *Keeper) Watch(ctx context.Context) error {
	if !k.db.CanFailOver() {
		return nil
	}
	k.watch.lastWell.CompareAndSwap(nil, new(time.Now()))
	if err := k.checkMark(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, roster.LongestSilence/2)
	defer cancel()
	if err := k.heartbeat(ctx); err != nil {
		return err
	}
	if err := k.ledger.WitnessOthers(ctx); err != nil {
		return err
	}
	if err := k.ledger.Confirm(ctx); err != nil {
		return err
	}
	if k.InOutage() {
		if err := k.ledger.Resume(ctx); err != nil {
			return err
		}
	}
	k.watch.lastWell.Store(new(time.Now()))
	return nil
}

func (k *Keeper) checkMark(ctx context.Context) error {
	var mark catalog.Mark
	err := k.ask(catalog.Unchecked(ctx), catalog.ReadingMark(&mark))
	if err != nil || (mark.Present && mark.Takeover == k.db.Takeover()) {
		return err
	}
	return k.Mend(ctx)
}

// ask runs quick reads. If the host stays silent, it asks once more, on a new connection and preferably another host.
func (k *Keeper) ask(ctx context.Context, reads ...catalog.Step) error {
	began := time.Now()
	first, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err := k.db.Run(first, reads...)
	if err == nil || first.Err() == nil || ctx.Err() != nil {
		return err
	}
	k.db.AvoidHost(began)
	k.db.FreeSpare()
	second, cancel := context.WithTimeout(ctx, reconnectTimeout)
	defer cancel()
	return k.db.Run(second, reads...)
}

func (k *Keeper) heartbeat(ctx context.Context) error {
	silence := time.Since(k.watch.lastHeartbeat)
	if silence < roster.HeartbeatEvery {
		return nil
	}
	isListed, err := roster.Heartbeat(ctx, k.db, k.ledger.Server)
	if err != nil {
		return err
	}
	k.watch.lastHeartbeat = time.Now()
	if !isListed {
		return k.committer.Enter(ctx)
	}
	if silence > 2*roster.HeartbeatEvery {
		return nil // The others may have been cut off too, and get their turn first.
	}
	return roster.Expel(ctx, k.db)
}
