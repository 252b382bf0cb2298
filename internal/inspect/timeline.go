package inspect

import (
	"context"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// Timeline is part of a stack's history, the newest first.
type Timeline struct {
	Stack lookup.Stack
	// Versions starts with the update that holds the stack, if any, as the version that it will become.
	Versions []history.Version
	// Before is the version that precedes the oldest in Versions, or nil.
	Before *history.Version
	// Refused are all the writes that were kept aside.
	Refused []history.Version
	// HolderIsRevoked is set if the stack is locked by a token that can save no more.
	HolderIsRevoked bool
}

// Timeline returns up to limit versions, which must be at least 1, after passing over skip of them.
func (s *Service) Timeline(ctx context.Context, caller auth.Caller, ref lookup.Ref, skip, limit int) (Timeline, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.ReadHistory, ref, "")
	if err != nil {
		return Timeline{}, err
	}
	timeline, err := catalog.InSnapshot(ctx, s.db, func(q catalog.Querier) (Timeline, error) {
		return readTimeline(ctx, q, found, skip, limit)
	})
	if !caller.Can(audit.ReadState, found.Name) {
		for i := range timeline.Versions {
			timeline.Versions[i].Program.Config = nil // It is not masked, and has ciphertexts.
		}
	}
	return timeline, err
}

// Latest returns the newest version of a Pulumi stack with its config, or the zero Version.
func (s *Service) Latest(ctx context.Context, caller auth.Caller, name stack.Name) (history.Version, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.ReadState, name); err != nil {
		return history.Version{}, err
	}
	timeline, err := s.Timeline(ctx, caller, lookup.Pulumi(name), 0, 1)
	if err != nil || len(timeline.Versions) == 0 {
		return history.Version{}, err
	}
	return timeline.Versions[0], nil
}

func readTimeline(ctx context.Context, q catalog.Querier, of lookup.Stack, skip, limit int) (Timeline, error) {
	of, err := of.Reread(ctx, q)
	if err != nil {
		return Timeline{}, err
	}
	running, err := of.LockingUpdate(ctx, q)
	if err != nil {
		return Timeline{}, err
	}
	t := Timeline{Stack: of}
	t.HolderIsRevoked, err = holderIsRevoked(ctx, q, of)
	if err != nil {
		return Timeline{}, err
	}
	if running != nil && skip > 0 {
		skip--
	} else if running != nil {
		next, err := unfoldedVersion(ctx, q, of, *running)
		if err != nil {
			return Timeline{}, err
		}
		next.State.Resources = of.Head.Resources
		t.Versions = []history.Version{next}
		limit--
	}
	stored, err := history.List(ctx, q, of.Keys, skip, limit+1)
	if err != nil {
		return Timeline{}, err
	}
	if len(stored) > limit {
		t.Before = &stored[limit]
		stored = stored[:limit]
	}
	t.Versions = append(t.Versions, stored...)
	t.Refused, err = history.ListRefused(ctx, q, of.Keys)
	return t, err
}

func holderIsRevoked(ctx context.Context, q catalog.Querier, of lookup.Stack) (bool, error) {
	if of.Lock == nil {
		return false, nil
	}
	token, _, err := auth.TokenByID(ctx, q, of.Lock.Token)
	return !token.RevokedAt.IsZero(), err
}

// Older returns the newest version that is kept from before one of Versions, or nil.
func (t Timeline) Older(index int) *history.Version {
	if index+1 < len(t.Versions) {
		return &t.Versions[index+1]
	}
	return t.Before
}

// Growth returns by how many resources one of Versions grew the state, or nil where either count is unknown or gone.
func (t Timeline) Growth(index int) *int {
	v := t.Versions[index]
	older := t.Older(index)
	switch {
	case v.Number == 1 && v.Counted():
		return new(v.State.Resources)
	case older != nil && older.Number == v.Number-1 && older.Counted() && v.Counted():
		return new(v.State.Resources - older.State.Resources)
	}
	return nil
}
