// Package sealed copies stacks as they are stored, so that deltas stay deltas and no state is decoded. A [Source]
// reads a store, and a [Target] writes one. Backups, restores and migrations are made of these two.
package sealed

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// A Source is a store that may be serving, as a [stream.Sealed].
type Source struct {
	Store *store.Store
	// WithRunning adds what a running update has saved, as the version that cancelling the update would give.
	WithRunning bool
	// MovingTo is the target of a migration under way. Stacks that have moved there still count as this store's.
	MovingTo uuid.UUID
}

// Stacks implements [stream.Sealed].
func (s Source) Stacks(ctx context.Context) ([]stack.Row, error) {
	if err := s.Store.Ready(ctx); err != nil {
		return nil, err
	}
	takeover := s.Store.Catalog.Takeover()
	rows, err := registry.All(ctx, s.Store.Catalog)
	if err != nil {
		return nil, err
	}
	return rows, s.Store.Ledger.FlushAt(ctx, takeover)
}

// Ring implements [stream.Sealed].
func (s Source) Ring() encryption.Detached { return s.Store.Ring.Detached() }

// Ownership implements [stream.Sealed].
func (s Source) Ownership(ctx context.Context) (registry.Ownership, error) {
	elsewhere, err := registry.ReadOwnership(ctx, s.Store.Catalog)
	if err != nil {
		return registry.Ownership{}, err
	}
	elsewhere.Moves = slices.DeleteFunc(elsewhere.Moves, func(m registry.Move) bool { return m.Target == s.MovingTo })
	return elsewhere, nil
}

// Team implements [stream.Sealed].
func (s Source) Team(ctx context.Context) (stream.Team, error) {
	takeover := s.Store.Catalog.Takeover()
	team, err := catalog.InSnapshot(ctx, s.Store.Catalog, func(q catalog.Querier) (stream.Team, error) {
		accounts, err := auth.ReadAccounts(ctx, q)
		if err != nil {
			return stream.Team{}, err
		}
		rules, err := registry.StandingRules(ctx, q)
		if err != nil {
			return stream.Team{}, err
		}
		outcomes, err := outcome.Latest(ctx, q)
		return stream.Team{Accounts: accounts, Outcomes: outcomes, StandingRules: rules}, err
	})
	if err != nil {
		return team, err
	}
	team.Webhooks, err = s.Store.Webhooks.Save(ctx)
	if err != nil {
		return team, err
	}
	return team, s.Store.Ledger.FlushAt(ctx, takeover)
}

// Audit implements [stream.Sealed].
func (s Source) Audit(ctx context.Context, from time.Time) iter.Seq2[[]audit.Entry, error] {
	return audit.Pages(ctx, s.Store.Catalog, audit.Query{Since: from})
}

// Bundle implements [stream.Sealed].
func (s Source) Bundle(ctx context.Context, listed stack.Row) (stream.Bundle, error) {
	bundle, err := s.latestBundle(ctx, listed.ID)
	if err != nil {
		return stream.Bundle{}, err
	}
	// All names come from the moment of the listing. Otherwise a stack and its successor could have the same name.
	bundle.Stack.Name = listed.Name
	bundle.Stack.FormerNames = listed.FormerNames
	bundle.Stack.DeletedAt = listed.DeletedAt
	return bundle, nil
}

func (s Source) latestBundle(ctx context.Context, id uuid.UUID) (stream.Bundle, error) {
	ctx, endScope := memory.Scope(ctx)
	defer endScope()
	for {
		seen, err := s.snapshot(ctx, id)
		if err != nil {
			return stream.Bundle{}, err
		}
		if seen.stack.Lock == nil || !s.WithRunning {
			return seen.bundle, nil
		}
		if seen.update == nil {
			seen.bundle.Notes = []string{"Terraform held its lock, so a run may have made things that this state lacks"}
			return seen.bundle, nil
		}
		seen.stack.Keys, err = s.Store.Ring.Keys(ctx, id)
		if err != nil {
			return stream.Bundle{}, err
		}
		running, err := s.Store.Replayer.Unfolded(ctx, seen.stack, seen.update.ID)
		if err != nil {
			return stream.Bundle{}, err
		}
		if !running.Overtaken {
			return s.addRunning(ctx, seen.bundle, seen.stack.Keys, running)
		}
		// The update became a version after the snapshot, so the next snapshot has that version.
	}
}

// A snapshot is one stack at one moment.
type snapshot struct {
	stack lookup.Stack
	// update is the one that holds the stack's lock, or nil.
	update *journal.Update
	bundle stream.Bundle
}

func (s Source) snapshot(ctx context.Context, id uuid.UUID) (snapshot, error) {
	takeover := s.Store.Catalog.Takeover()
	seen, err := catalog.InSnapshot(ctx, s.Store.Catalog, func(q catalog.Querier) (snapshot, error) {
		return readSnapshot(ctx, q, id)
	})
	if err != nil {
		return snapshot{}, err
	}
	seen.bundle.Read = func(ctx context.Context, object uuid.UUID) ([]byte, error) {
		return s.Store.History.ReadSealed(ctx, id, object)
	}
	// A copy must not have what a failover could still undo.
	if err := s.Store.Ledger.FlushAt(ctx, takeover); err != nil {
		return snapshot{}, err
	}
	// After a refresh, the ring has whichever root key wrapped the stack's keys.
	return seen, s.Store.Ring.Refresh(ctx)
}

func readSnapshot(ctx context.Context, q catalog.Querier, id uuid.UUID) (snapshot, error) {
	found, err := lookup.Read(ctx, q, id)
	if err != nil {
		return snapshot{}, err
	}
	update, err := found.LockingUpdate(ctx, q)
	if err != nil {
		return snapshot{}, err
	}
	keys, err := encryption.WrappedKeys(ctx, q, id)
	if err != nil {
		return snapshot{}, err
	}
	versions, err := history.SealedVersions(ctx, q, id)
	if err != nil {
		return snapshot{}, err
	}
	bundle := stream.Bundle{Stack: found.Row, Keys: keys, Versions: versions}
	return snapshot{stack: found, update: update, bundle: bundle}, nil
}
