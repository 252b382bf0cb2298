package stacks

import (
	"context"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/update"
)

// A Break says how to break a lock.
type Break struct {
	// SetAside lets the stack go on without a Pulumi update that cannot be folded.
	SetAside bool
	// Seen, unless empty, is the ID of the lock that the caller judged. No other lock is broken.
	Seen string
}

// BreakLock frees a stack of either tool. It returns the stack as it was, with the lock that was broken or with none.
func (s *Service) BreakLock(ctx context.Context, caller auth.Caller, name stack.Name, b Break) (lookup.Stack, error) {
	if b.SetAside {
		if err := auth.Authorize(ctx, s.db, caller, audit.BreakLock, name); err != nil {
			return lookup.Stack{}, err
		}
	}
	breaking := func(current change.Current) (change.Change, error) { return b.decide(ctx, current) }
	result, err := s.commit(ctx, caller, change.BreakLock, lookup.Either(name), breaking)
	if err != nil {
		return lookup.Stack{}, err
	}
	// A Pulumi update keeps its lock until it is folded.
	closed, err := result.After.LockingUpdate(ctx, s.db)
	switch {
	case err != nil || closed == nil:
		return result.Before, err
	case b.SetAside:
		return result.Before, s.finisher.SetAside(ctx, caller, result.After, closed.ID)
	default:
		return result.Before, s.finisher.Fold(ctx, caller, result.After, closed.ID)
	}
}

func (b Break) decide(ctx context.Context, current change.Current) (change.Change, error) {
	if current.Lock == nil {
		return change.Change{}, nil
	}
	if b.Seen != "" && b.Seen != current.Lock.ID {
		return change.Change{}, fault.Conflict.Errorf(
			"another run has locked stack %s meanwhile, so nothing was unlocked: look at that one", current.Name)
	}
	if current.Tool == stack.Terraform {
		return change.Change{EndLock: change.Broken}, nil
	}
	running, err := current.LockingUpdate(ctx, current.Catalog)
	if err != nil || running.Status != journal.Running {
		return change.Change{}, err
	}
	cancelled := update.Closing(*running, history.Cancelled, current.Now)
	cancelled.Action = audit.CancelUpdate
	return cancelled, nil
}
