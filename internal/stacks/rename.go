package stacks

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Rename gives a stack another name, and returns it. A Pulumi stack also gets a version whose URNs and secrets provider
// follow. A Terraform stack's old address then answers with the new one.
func (s *Service) Rename(
	ctx context.Context, caller auth.Caller, from lookup.Ref, to stack.Name, origin states.Origin,
) (lookup.Stack, error) {
	if _, err := s.findToRename(ctx, caller, from, to); err != nil {
		return lookup.Stack{}, err
	}
	result, err := change.Retry(ctx, func() (change.Result, error) {
		found, err := s.finisher.FindFree(ctx, caller, change.RenameStack, from)
		if err != nil {
			return change.Result{}, err
		}
		if found.Tool == stack.Pulumi {
			return s.renamePulumi(ctx, caller, found, to, origin)
		}
		return s.commitRename(ctx, caller, found, to, change.Change{})
	})
	return result.After, err
}

// CheckRename returns the stack as it is, and fails if [Service.Rename] would now.
func (s *Service) CheckRename(
	ctx context.Context, caller auth.Caller, from lookup.Ref, to stack.Name,
) (lookup.Stack, error) {
	found, err := s.findToRename(ctx, caller, from, to)
	if err != nil {
		return lookup.Stack{}, err
	}
	_, isTaken, err := registry.ByName(ctx, s.db, to)
	switch {
	case err != nil:
		return lookup.Stack{}, err
	case isTaken:
		return lookup.Stack{}, errNameTaken(to)
	}
	if err := s.CheckCouldStart(ctx, change.RenameStack, found); err != nil {
		return lookup.Stack{}, err
	}
	return found, auth.LogDenial(ctx, s.db, checkRetentionUnder(to, caller, found))
}

func (s *Service) findToRename(
	ctx context.Context, caller auth.Caller, from lookup.Ref, to stack.Name,
) (lookup.Stack, error) {
	found, err := s.finder.Find(ctx, caller, audit.RenameStack, from)
	if err != nil {
		return lookup.Stack{}, err
	}
	if err := auth.Authorize(ctx, s.db, caller, audit.RenameStack, to); err != nil {
		return lookup.Stack{}, err
	}
	if from.Name == to {
		return lookup.Stack{}, fault.Invalid.Errorf("the stack is already called %s", to)
	}
	return found, s.checkMayTakeName(ctx, caller, found.Row, to)
}

func (s *Service) renamePulumi(
	ctx context.Context, caller auth.Caller, found lookup.Stack, to stack.Name, origin states.Origin,
) (change.Result, error) {
	renamed := found
	renamed.Name = to
	state, head, err := s.states.Pulumi(ctx, renamed, found.Head.Number, origin)
	if err != nil {
		return change.Result{}, err
	}
	content, err := s.states.Describe(ctx, renamed.Row, state, origin, head.State.SecretsStack)
	if err != nil {
		return change.Result{}, err
	}
	version := history.Version{
		Kind: history.KindRename, Result: history.Succeeded, Author: caller.User, State: content,
		Program: history.Program{Message: fmt.Sprintf("Renamed from %s to %s", found.Name, to)},
	}
	upload := s.history.NewUpload(found.Keys)
	defer upload.Discard(ctx)
	if err := upload.Add(ctx, &version, history.Payload{State: history.NewDocument(state.Text())}); err != nil {
		return change.Result{}, err
	}
	return s.commitRename(ctx, caller, found, to, change.Change{Next: &version, Upload: upload})
}

// commitRename commits the new name, along with whatever else the change has.
func (s *Service) commitRename(
	ctx context.Context, caller auth.Caller, found lookup.Stack, to stack.Name, with change.Change,
) (change.Result, error) {
	request := change.Request{Op: change.RenameStack, By: caller, Stack: found}
	return s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		renaming := with
		renaming.Row = current.Clone()
		renaming.Row.Rename(to)
		renaming.Detail = "from " + found.Name.String()
		return renaming, checkRetentionUnder(to, current.Caller, current.Stack)
	})
}
