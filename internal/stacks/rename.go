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
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Rename gives a Pulumi stack another name in its org, and adds a version whose URNs and secrets provider follow.
func (s *Service) Rename(ctx context.Context, caller auth.Caller, from, to stack.Name, origin states.Origin) error {
	if _, err := s.finder.Find(ctx, caller, audit.RenameStack, lookup.Pulumi(from)); err != nil {
		return err
	}
	if err := auth.Authorize(ctx, s.db, caller, audit.RenameStack, to); err != nil {
		return err
	}
	if from == to {
		return fault.Invalid.Errorf("the stack is already called %s", to)
	}
	_, err := change.Retry(ctx, func() (change.Result, error) { return s.rename(ctx, caller, from, to, origin) })
	return err
}

func (s *Service) rename(
	ctx context.Context, caller auth.Caller, from, to stack.Name, origin states.Origin,
) (change.Result, error) {
	found, err := s.finisher.FindFree(ctx, caller, change.RenameStack, lookup.Pulumi(from))
	if err != nil {
		return change.Result{}, err
	}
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
		Program: history.Program{Message: fmt.Sprintf("Renamed from %s to %s", from, to)},
	}
	upload := s.history.NewUpload(found.Keys)
	defer upload.Discard(ctx)
	if err := upload.Add(ctx, &version, history.Payload{State: history.NewDocument(state.Text())}); err != nil {
		return change.Result{}, err
	}
	request := change.Request{Op: change.RenameStack, By: caller, Stack: found}
	return s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		row := current.Clone()
		row.Rename(to)
		return change.Change{Row: row, Next: &version, Upload: upload, Detail: "from " + from.String()}, nil
	})
}
