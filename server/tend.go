package server

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/store"
)

const (
	choreTimeout   = time.Minute
	dropSpentEvery = time.Hour
)

// tend does the store's chores until ctx ends. Each chore has its own loop, so that a slow receiver does not delay a
// rotation.
func tend(ctx context.Context, store *store.Store, config Config) {
	if config.TendEvery == 0 {
		return
	}
	var chores sync.WaitGroup
	start := func(name string, every time.Duration, chore func(context.Context) error) {
		log := config.Log.With().Str("chore", name).Logger()
		chores.Go(func() { repeat(log.WithContext(ctx), every, chore) })
	}
	start("store", config.TendEvery, store.Tend)
	start("tokens", dropSpentEvery, store.Access.DropSpent)
	if !config.NoWebhooks {
		start("webhooks", min(config.TendEvery, time.Second), store.Notify)
	}
	chores.Wait()
}

// repeat logs only when the store's condition changes, so that an outage is two lines and not hundreds.
func repeat(ctx context.Context, every time.Duration, chore func(context.Context) error) {
	ticks := time.Tick(every)
	troubled := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		limited, cancel := context.WithTimeout(ctx, choreTimeout)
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
