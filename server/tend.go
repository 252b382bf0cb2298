package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/failover"
	"github.com/statekeep/statekeep/internal/store"
)

const (
	choreTimeout   = time.Minute
	dropSpentEvery = time.Hour
	// A snapshot of a large store takes as long as it takes.
	snapshotTimeout = time.Hour
	// This only ends a backup, a drill or a collection that hangs.
	longChoreTimeout = 24 * time.Hour
	leaveTimeout     = 3 * time.Second
)

// enter tells the store that this process serves, and starts its chores. Neither failure to enter nor to leave stops a
// server: it enters before it takes a batch, and the others notice one that is gone.
func enter(ctx context.Context, store *store.Store, config Config) (leave func()) {
	if err := store.Keeper.Enter(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the store does not know yet that this server runs")
	}
	tending, stopTending := context.WithCancel(ctx)
	var tender sync.WaitGroup
	tender.Go(func() { tend(tending, store, config) })
	return func() {
		stopTending()
		tender.Wait()
		leaving, cancel := context.WithTimeout(ctx, leaveTimeout)
		defer cancel()
		if err := errors.Join(store.Keeper.Leave(leaving), store.Spool.Sweep(leaving)); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("the store does not know that this server has stopped")
		}
	}
}

// tend does the store's chores until ctx ends. Each chore has its own loop, so that a slow receiver does not delay a
// rotation.
func tend(ctx context.Context, store *store.Store, config Config) {
	if config.TendEvery == 0 {
		return
	}
	var chores sync.WaitGroup
	startFor := func(timeout time.Duration, name string, every time.Duration, chore func(context.Context) error) {
		log := config.Log.With().Str("chore", name).Logger()
		chores.Go(func() { repeat(log.WithContext(ctx), every, timeout, chore) })
	}
	start := func(name string, every time.Duration, chore func(context.Context) error) {
		startFor(choreTimeout, name, every, chore)
	}
	start("store", config.TendEvery, store.Tend)
	start("failover", failover.WatchEvery, store.Keeper.Watch)
	start("fence", failover.WatchEvery, store.Ledger.Probe)
	start("spool", failover.SpoolEvery, store.Keeper.Spool)
	start("sweep", config.TendEvery, store.Spool.Sweep)
	start("watermark", time.Second, store.Ledger.PutWatermark)
	startFor(snapshotTimeout, "snapshot", config.TendEvery, store.Ledger.SnapshotIfDue)
	start("tokens", dropSpentEvery, store.Access.DropSpent)
	startFor(longChoreTimeout, "retention", config.TendEvery, store.Upkeep.NewRetainer(config.Collection).Tend)
	if config.Backups.To != "" {
		scheduler := backup.NewScheduler(config.Backups, store, DrillHandler)
		startFor(longChoreTimeout, "backups", config.TendEvery, scheduler.Tend)
	}
	start("overdue", config.TendEvery, store.Upkeep.ReportOverdueRuns)
	start("doctor", config.TendEvery, store.Doctor.ProbeIfDue)
	if !config.NoWebhooks {
		start("webhooks", min(config.TendEvery, time.Second), store.Notify)
	}
	chores.Wait()
}

// repeat logs only when the store's condition changes, so that an outage is two lines and not hundreds.
func repeat(ctx context.Context, every, timeout time.Duration, chore func(context.Context) error) {
	ticks := time.Tick(every)
	troubled := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		err := chore(limited)
		cancel()
		switch {
		case ctx.Err() != nil:
		case err != nil && !troubled:
			zerolog.Ctx(ctx).Error().Err(err).Msg("the store is in trouble")
		case err == nil && troubled:
			zerolog.Ctx(ctx).Info().Msg("the store is well again")
		}
		troubled = err != nil
	}
}
