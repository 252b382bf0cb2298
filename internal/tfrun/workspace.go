package tfrun

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
)

// These are the steps of a run that has a [Handle]. Its stack was there at the lookup, so none of them creates one.

// LockWorkspace takes a lock for writing, since the client does not say whether it will only plan. If that is refused
// to a caller who could plan without it, the error is [fault.Restricted].
func (s *Service) LockWorkspace(ctx context.Context, caller auth.Caller, h Handle, info tfstate.LockInfo) error {
	found, err := s.finder.Find(ctx, caller, audit.Lock, lookup.Terraform(h.Stack))
	if errors.Is(err, fault.Forbidden) && caller.Can(audit.ReadState, h.Stack) {
		return fault.Restricted.Wrap(err, "%s.", fault.Message(err))
	}
	if err != nil {
		return err
	}
	info.ID = h.lockToTake()
	return s.take(ctx, change.Request{Op: change.LockToApply, By: caller, Stack: found}, info)
}

// WriteWorkspace is [Service.Write] for a run with a handle.
func (s *Service) WriteWorkspace(ctx context.Context, caller auth.Caller, h Handle, body Body) error {
	found, err := s.finder.Find(ctx, caller, audit.WriteState, lookup.Terraform(h.Stack))
	incoming := arrival{caller: caller, name: h.Stack, lockID: h.lockID(found.Lock), body: body, mayBePush: true}
	if errors.Is(err, fault.Gone) {
		return s.writeToGone(ctx, incoming, found, err)
	}
	if err != nil {
		return err
	}
	mayHaveLocked, err := s.mayHaveLocked(ctx, h, found)
	if err != nil {
		return err
	}
	if !mayHaveLocked {
		incoming.lockID = ""
	}
	w, err := s.receive(incoming)
	if err != nil {
		return err
	}
	return w.save(ctx, found, found.Head.Number)
}

// UnlockWorkspace releases the handle's lock. A run that holds none may be repeating its request, so that is no error.
func (s *Service) UnlockWorkspace(ctx context.Context, caller auth.Caller, h Handle) error {
	found, err := s.finder.Find(ctx, caller, audit.Unlock, lookup.Terraform(h.Stack))
	if err != nil {
		return err
	}
	err = s.release(ctx, caller, found, h.lockID(found.Lock), change.Released)
	if _, isAnothers := errors.AsType[*lookup.LockedError](err); isAnothers && !h.isScripts() {
		return nil
	}
	return err
}
