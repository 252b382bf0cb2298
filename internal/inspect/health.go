package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

// Health is what monitoring wants to know of a store. It has no names, so it takes no caller.
type Health struct {
	Now time.Time
	// Locks counts the locked stacks, and OldestLock is when the oldest lock was taken.
	Locks, Held, Frozen int
	OldestLock          time.Time
	// OldestUndelivered is when the oldest event that a webhook has yet to take was queued.
	OldestUndelivered time.Time
}

// Health reads the catalog, so every replica gives the same figures.
func (s *Service) Health(ctx context.Context) (Health, error) {
	now, err := s.db.Now(ctx)
	if err != nil {
		return Health{}, err
	}
	held, err := locks.All(ctx, s.db)
	if err != nil {
		return Health{}, err
	}
	restricted, err := registry.RestrictedOrUnclean(ctx, s.db)
	if err != nil {
		return Health{}, err
	}
	frozen, err := s.countFrozen(ctx, restricted)
	if err != nil {
		return Health{}, err
	}
	undelivered, err := webhook.OldestWaiting(ctx, s.db)
	if err != nil {
		return Health{}, err
	}

	health := Health{Now: now, Locks: len(held), Frozen: frozen, OldestUndelivered: undelivered}
	if len(held) > 0 {
		health.OldestLock = held[0].TakenAt
	}
	for _, row := range restricted {
		if row.Held() {
			health.Held++
		}
	}
	return health, nil
}

// countFrozen adds the stacks that a standing rule freezes to those among the restricted that have a freeze.
func (s *Service) countFrozen(ctx context.Context, restricted []stack.Row) (int, error) {
	rules, err := registry.StandingRules(ctx, s.db)
	if err != nil {
		return 0, err
	}
	ruled, err := registry.Under(ctx, s.db, rules.OfKind(stack.FreezeRule))
	frozen := map[uuid.UUID]bool{}
	for _, row := range slices.Concat(restricted, ruled) {
		if (lookup.Stack{Row: row, Rules: rules}).IsFrozen() {
			frozen[row.ID] = true
		}
	}
	return len(frozen), err
}
