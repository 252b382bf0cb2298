package stacks

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// Leftovers say what a state still has. Each includes those before it.
type Leftovers int

// A state that cannot be looked into counts as having CloudResources, and so does one with a pending operation.
const (
	nothing Leftovers = iota
	Outputs
	StateOnlyResources
	CloudResources
)

// A Deletion says how to delete a stack.
type Deletion struct {
	// LockID is needed for a Terraform stack that is locked.
	LockID string
	// Despite is the most that the state may still have.
	Despite Leftovers
}

// DeletionOf returns the usual deletion, which cloud resources stop unless it is forced.
func DeletionOf(force bool) Deletion {
	if force {
		return Deletion{Despite: CloudResources}
	}
	return Deletion{Despite: StateOnlyResources}
}

// ErrHasResources is the cause of the conflict when a state has more than a [Deletion] allows.
var ErrHasResources = errors.New("the state has resources")

// Delete deletes a stack, and returns it. Its history and keys stay for [Service.Undelete]. A writer may delete a stack
// that has nothing left, and no lock.
func (s *Service) Delete(ctx context.Context, caller auth.Caller, ref lookup.Ref, d Deletion) (lookup.Stack, error) {
	result, err := change.Retry(ctx, func() (change.Result, error) { return s.delete(ctx, caller, ref, d) })
	return result.After, err
}

// CheckDelete returns the stack as it is, and fails if [Service.Delete] would now.
func (s *Service) CheckDelete(
	ctx context.Context, caller auth.Caller, ref lookup.Ref, d Deletion,
) (lookup.Stack, error) {
	found, err := s.finder.Find(ctx, caller, audit.DeleteEmpty, ref)
	if err != nil {
		return lookup.Stack{}, err
	}
	if err := s.CheckCouldStart(ctx, deletionFor(found.Tool), found); err != nil {
		return lookup.Stack{}, err
	}
	left, err := s.leftoversOf(ctx, found)
	if err != nil {
		return lookup.Stack{}, err
	}
	return found, auth.LogDenial(ctx, s.db, d.check(caller, found.Name, left))
}

func deletionFor(tool stack.Tool) change.Op {
	if tool == stack.Pulumi {
		return change.DeletePulumi
	}
	return change.DeleteTerraform
}

func (s *Service) delete(ctx context.Context, caller auth.Caller, ref lookup.Ref, d Deletion) (change.Result, error) {
	found, err := s.finder.Find(ctx, caller, audit.DeleteEmpty, ref)
	if err != nil {
		return change.Result{}, err
	}
	request := change.Request{Op: deletionFor(found.Tool), By: caller, Stack: found, LockID: d.LockID}
	if found.Tool == stack.Pulumi {
		request.Stack, err = s.finisher.FindFree(ctx, caller, request.Op, lookup.Pulumi(ref.Name))
		if err != nil {
			return change.Result{}, err
		}
	}
	left, err := s.leftoversOf(ctx, request.Stack)
	if err != nil {
		return change.Result{}, err
	}
	return s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		if current.Head.ID != request.Stack.Head.ID {
			return change.Change{}, change.ErrChanged
		}
		return d.decide(current, left)
	})
}

func (s *Service) leftoversOf(ctx context.Context, of lookup.Stack) (Leftovers, error) {
	if of.Head.ID == uuid.Nil {
		return nothing, nil
	}
	inventory, err := s.states.InventoryToJudge(ctx, of, of.Head.Number)
	switch {
	case fault.IsDamage(err):
		return CloudResources, nil
	case err != nil:
		return nothing, err
	case inventory.Opaque != "" || inventory.HasCloudResources() || len(inventory.Pending) > 0:
		return CloudResources, nil
	case of.Head.MayHaveResources():
		return StateOnlyResources, nil
	case !inventory.IsEmpty():
		return Outputs, nil
	}
	return nothing, nil
}

func (d Deletion) decide(current change.Current, left Leftovers) (change.Change, error) {
	if current.Lock != nil {
		if err := current.Caller.Check(audit.DeleteStack, current.Name); err != nil {
			return change.Change{}, fault.Within(err, "a writer may not delete a stack that is locked")
		}
	}
	row := current.Clone()
	row.DeletedAt = current.Now
	deleting := change.Change{Row: row, EndLock: change.Released, Action: audit.DeleteStack}
	return deleting, d.check(current.Caller, current.Name, left)
}

func (d Deletion) check(caller auth.Caller, name stack.Name, left Leftovers) error {
	if left == nothing {
		return nil
	}
	if err := caller.Check(audit.DeleteStack, name); err != nil {
		return fault.Within(err, "a writer may delete only a stack that has no resources and no outputs")
	}
	if left > d.Despite {
		return fault.Conflict.Wrap(ErrHasResources, "stack %[1]s has resources, or a state that cannot be looked "+
			"into: destroy them first, or to leave them unmanaged, run `statekeep rm %[1]s --force`", name)
	}
	return nil
}
