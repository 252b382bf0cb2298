// Package tfrun serves one run of Terraform or OpenTofu: its lock, its writes and its unlock.
package tfrun

import (
	"context"
	"errors"
	"regexp"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
)

// Service serves the runs on one store.
type Service struct {
	db        *catalog.DB
	history   *history.History
	finder    *lookup.Finder
	guard     *guard.Guard
	committer *change.Committer
	stacks    *stacks.Service
}

// New returns the service.
func New(
	db *catalog.DB, history *history.History, finder *lookup.Finder, guard *guard.Guard,
	committer *change.Committer, stacks *stacks.Service,
) *Service {
	return &Service{db: db, history: history, finder: finder, guard: guard, committer: committer, stacks: stacks}
}

// lockText is what a lock's ID and operation may be. They are stored in the clear, and shown in messages.
var lockText = regexp.MustCompile(`^[ -~]{0,200}$`)

func validateLockText(field, text string) error {
	if !lockText.MatchString(text) {
		return fault.Invalid.Errorf("the lock's %s must be at most 200 printable ASCII characters", field)
	}
	return nil
}

func validateLock(info tfstate.LockInfo) error {
	if info.ID == "" {
		return fault.Invalid.Errorf("the lock information has no ID")
	}
	if err := validateLockText("ID", info.ID); err != nil {
		return err
	}
	return validateLockText("operation", info.Operation)
}

// lockOp returns the kind of lock to take. A command that may only read gets a plan's, where it can have no other.
func lockOp(ctx context.Context, caller auth.Caller, on lookup.Stack, info tfstate.LockInfo) change.Op {
	switch {
	case info.OnlyReads(), info.MayOnlyRead() && !mayWrite(ctx, caller, on):
		return change.LockToPlan
	case info.Pushes():
		return change.LockToPush
	default:
		return change.LockToApply
	}
}

func mayWrite(ctx context.Context, caller auth.Caller, on lookup.Stack) bool {
	return caller.Can(audit.Lock, on.Name) && change.CheckRestrictions(ctx, change.LockToApply, on) == nil
}

// Lock takes a stack's lock, and for a writer creates the stack if need be. The holder may ask again.
func (s *Service) Lock(ctx context.Context, caller auth.Caller, name stack.Name, info tfstate.LockInfo) error {
	action := audit.Lock
	if info.MayOnlyRead() {
		action = audit.LockToPlan
	}
	found, err := s.finder.Find(ctx, caller, action, lookup.Terraform(name))
	isNew := errors.Is(err, fault.NotFound)
	if err != nil && !isNew {
		return err
	}
	if err := validateLock(info); err != nil {
		return err
	}
	if isNew {
		if !caller.Can(audit.CreateStack, name) {
			return nil // A planner may not create the stack, and there is no state that a lock would have to protect.
		}
		found, err = s.stacks.CreateTerraform(ctx, caller, name, nil)
		if err != nil {
			return err
		}
	}
	return s.take(ctx, change.Request{Op: lockOp(ctx, caller, found, info), By: caller, Stack: found}, info)
}

// take commits the lock that info describes.
func (s *Service) take(ctx context.Context, request change.Request, info tfstate.LockInfo) error {
	caller := request.By
	request.LockID = info.ID
	note, err := request.Stack.SealLockInfo(info)
	if err != nil {
		return err
	}
	operation := info.Operation
	if request.Op == change.LockToPlan {
		operation = tfstate.PlanOperation // That is how a lock's row says that its holder was not let in to write.
	}
	decide := func(current change.Current) (change.Change, error) {
		held := current.Lock
		if held != nil && held.ID == info.ID && held.User == caller.User {
			return change.Change{}, nil
		}
		// Any other lock that the rules have let pass has outlived its limit.
		if held != nil && held.Base != current.Head.Number {
			return change.Change{EndLock: change.Broken, Action: audit.Unlock}, nil
		}
		lock := caller.NewLock(current.Row, info.ID, operation, current.Now)
		lock.Note = note
		return change.Change{EndLock: change.Broken, Lock: lock, Detail: info.ID}, nil
	}
	for {
		result, err := s.committer.Commit(ctx, request, decide)
		if err != nil || result.After.Lock != nil {
			return err
		}
		// A run that had written has ended on its own, since its verdict may hold the stack against this one.
	}
}

// Unlock releases the lock with the ID in info. Without an ID it releases whichever lock is held, because
// `terraform force-unlock` sends none. A stack that is free already is no error, since the client retries.
func (s *Service) Unlock(ctx context.Context, caller auth.Caller, name stack.Name, info tfstate.LockInfo) error {
	found, err := s.finder.Find(ctx, caller, audit.Unlock, lookup.Terraform(name))
	if errors.Is(err, fault.NotFound) && info.MayOnlyRead() {
		return nil
	}
	if err != nil {
		return err
	}
	end := change.Released
	if info.Who == "" && info.Operation == "" { // A holder sends back all that it locked with.
		end = change.Broken
	}
	return s.release(ctx, caller, found, info.ID, end)
}

func (s *Service) release(
	ctx context.Context, caller auth.Caller, found lookup.Stack, lockID string, end change.LockEnd,
) error {
	request := change.Request{Op: change.Unlock, By: caller, Stack: found, LockID: lockID}
	_, err := s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		if current.Lock == nil {
			return change.Change{}, nil
		}
		return change.Change{EndLock: end, Detail: current.Lock.ID}, nil
	})
	return err
}
