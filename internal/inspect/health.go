package inspect

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/outcome"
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
	// LastPass has the time of the last backup, drill and verify that passed.
	LastPass map[audit.Action]time.Time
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
	outcomes, err := outcome.Latest(ctx, s.db)
	if err != nil {
		return Health{}, err
	}
	undelivered, err := webhook.OldestWaiting(ctx, s.db)
	if err != nil {
		return Health{}, err
	}

	health := Health{Now: now, Locks: len(held), LastPass: map[audit.Action]time.Time{}, OldestUndelivered: undelivered}
	if len(held) > 0 {
		health.OldestLock = held[0].TakenAt
	}
	for _, row := range restricted {
		if row.Held() {
			health.Held++
		}
		if row.Freeze != nil {
			health.Frozen++
		}
	}
	for _, o := range outcomes {
		if o.Passed {
			health.LastPass[o.Action] = o.At
		}
	}
	return health, nil
}

// Outcomes tells an admin how the last backups, drills and verifications went. Their details can name any stack, so
// only an admin of all stacks gets those.
func (s *Service) Outcomes(ctx context.Context, caller auth.Caller) ([]outcome.Outcome, error) {
	if err := auth.LogDenial(ctx, s.db, caller.CheckSomewhere(audit.ReadAudit)); err != nil {
		return nil, err
	}
	outcomes, err := outcome.Latest(ctx, s.db)
	if !caller.CanOn(audit.ReadAudit, stack.Pattern{}) {
		for i := range outcomes {
			outcomes[i].Detail = ""
		}
	}
	return outcomes, err
}
