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
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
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
func (s Source) Stacks(ctx context.Context) ([]catalog.Stack, error) {
	if err := s.Store.Ready(ctx); err != nil {
		return nil, err
	}
	return catalog.AllStacks(ctx, s.Store.Catalog)
}

// Ring implements [stream.Sealed].
func (s Source) Ring() encryption.Detached { return s.Store.Ring.Detached() }

// Bounds implements [stream.Sealed].
func (s Source) Bounds(ctx context.Context) (catalog.Bounds, error) {
	elsewhere, err := catalog.ReadBounds(ctx, s.Store.Catalog)
	if err != nil {
		return catalog.Bounds{}, err
	}
	elsewhere.Moves = slices.DeleteFunc(elsewhere.Moves, func(m catalog.Move) bool { return m.Target == s.MovingTo })
	return elsewhere, nil
}

// Team implements [stream.Sealed].
func (s Source) Team(ctx context.Context) (stream.Team, error) {
	var team stream.Team
	err := s.Store.Catalog.Snapshot(ctx, func(q catalog.Querier) (err error) {
		if team.Accounts, err = access.ReadAccounts(ctx, q); err != nil {
			return err
		}
		team.Outcomes, err = upkeep.Outcomes(ctx, q)
		return err
	})
	if err != nil {
		return team, err
	}
	team.Webhooks, err = s.Store.Webhooks.Save(ctx)
	return team, err
}

// Audit implements [stream.Sealed].
func (s Source) Audit(ctx context.Context, from time.Time) iter.Seq2[[]audit.Entry, error] {
	return audit.Pages(ctx, s.Store.Catalog, audit.Query{Since: from})
}

// Bundle implements [stream.Sealed].
func (s Source) Bundle(ctx context.Context, listed catalog.Stack) (stream.Bundle, error) {
	bundle, err := s.latestBundle(ctx, listed.ID)
	if err != nil {
		return stream.Bundle{}, err
	}
	// All names come from the moment of the listing. Otherwise a stack and its successor could have the same name.
	bundle.Stack.Name = listed.Name
	bundle.Stack.FormerName = listed.FormerName
	bundle.Stack.DeletedAt = listed.DeletedAt
	return bundle, nil
}

func (s Source) latestBundle(ctx context.Context, id uuid.UUID) (stream.Bundle, error) {
	for {
		bundle, status, err := s.snapshot(ctx, id)
		if err != nil {
			return stream.Bundle{}, err
		}
		if status.Lock == nil || !s.WithRunning {
			return bundle, nil
		}
		if status.Update == nil {
			bundle.Notes = []string{"Terraform held its lock, so a run may have made things that this state lacks"}
			return bundle, nil
		}
		running, err := s.readRunning(ctx, bundle.Stack, status.Update.ID)
		if err != nil {
			return stream.Bundle{}, err
		}
		if !running.folded {
			return s.addRunning(ctx, bundle, running)
		}
		// The update became a version after the snapshot, so the next snapshot has that version.
	}
}

func (s Source) snapshot(ctx context.Context, id uuid.UUID) (bundle stream.Bundle, status stacks.Status, _ error) {
	err := s.Store.Catalog.Snapshot(ctx, func(q catalog.Querier) (err error) {
		if status, err = stacks.ReadStatus(ctx, q, id); err != nil {
			return err
		}
		if bundle.Keys, err = encryption.WrappedKeys(ctx, q, id); err != nil {
			return err
		}
		bundle.Versions, err = history.SealedVersions(ctx, q, id)
		return err
	})
	if err != nil {
		return bundle, status, err
	}
	bundle.Stack = status.Stack
	bundle.Read = func(ctx context.Context, object uuid.UUID) ([]byte, error) {
		return s.Store.History.ReadSealed(ctx, id, object)
	}
	// After a refresh, the ring has whichever root key wrapped the stack's keys.
	return bundle, status, s.Store.Ring.Refresh(ctx)
}
