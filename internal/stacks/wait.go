package stacks

import (
	"context"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// A LockStatus says whether a run could have a stack's lock now.
type LockStatus struct {
	Stack lookup.Stack
	// Free is also set where the stack has a lock that the next run would take from its holder.
	Free bool
}

// LockStatus is for whoever waits for a stack's lock. It reserves nothing.
func (s *Service) LockStatus(ctx context.Context, caller auth.Caller, name stack.Name) (LockStatus, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.ViewStack, lookup.Either(name), "its lock")
	if err != nil {
		return LockStatus{}, err
	}
	isFree, err := s.committer.MayTakeLock(ctx, found)
	return LockStatus{Stack: found, Free: isFree}, err
}

// CheckCouldStart fails if a restriction or a lock would stop op now. Unlike op, it ends no update that has died.
func (s *Service) CheckCouldStart(ctx context.Context, op change.Op, on lookup.Stack) error {
	if err := change.CheckRestrictions(ctx, op, on); err != nil {
		return err
	}
	isFree, err := s.committer.MayTakeLock(ctx, on)
	if err != nil || isFree {
		return err
	}
	return fault.Conflict.Errorf("stack %[1]s is locked by %[2]s: `statekeep wait %[1]s` returns once it is free",
		on.Name, on.Lock.User)
}
