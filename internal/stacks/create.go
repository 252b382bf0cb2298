package stacks

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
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

// NewStack is a Pulumi stack to create.
type NewStack struct {
	Name stack.Name
	Tags stack.Tags
	// State, if any, names the stack's secrets provider.
	State  []byte
	Origin states.Origin
}

func (n NewStack) parseState() (*pulumistate.State, error) {
	if n.State == nil {
		return pulumistate.Empty(), nil
	}
	return pulumistate.Parse(n.State)
}

// CreatePulumi makes a Pulumi stack, with its version 0.
func (s *Service) CreatePulumi(ctx context.Context, caller auth.Caller, request NewStack) error {
	if err := auth.Authorize(ctx, s.db, caller, audit.CreateStack, request.Name); err != nil {
		return err
	}
	if err := request.Tags.Validate(); err != nil {
		return err
	}
	state, err := request.parseState()
	if err != nil {
		return err
	}
	created := lookup.NewStack(request.Name, stack.Pulumi, request.Tags)
	content, err := s.states.Describe(ctx, created.Row, state, request.Origin, uuid.Nil)
	if err != nil {
		return err
	}
	first := history.Version{Kind: history.KindCreate, Result: history.Succeeded, Author: caller.User, State: content}
	upload := s.history.NewUpload(created.Keys)
	defer upload.Discard(ctx)
	if err := upload.Add(ctx, &first, history.Payload{State: history.NewDocument(state.Text())}); err != nil {
		return err
	}
	return s.create(ctx, caller, created, change.Change{Next: &first, Upload: upload})
}

// CreateTerraform makes a Terraform stack without a state, and returns it. If another request has just made the stack,
// it returns that one.
func (s *Service) CreateTerraform(
	ctx context.Context, caller auth.Caller, name stack.Name, tags stack.Tags,
) (lookup.Stack, error) {
	// The address may have been used, and even given up again, since the caller looked.
	found, err := s.finder.Find(ctx, caller, audit.CreateStack, lookup.Terraform(name))
	if !errors.Is(err, fault.NotFound) {
		return found, err
	}
	if err := tags.Validate(); err != nil {
		return lookup.Stack{}, err
	}
	err = s.create(ctx, caller, lookup.NewStack(name, stack.Terraform, tags), change.Change{})
	if err != nil && !errors.Is(err, registry.ErrNameTaken) {
		return lookup.Stack{}, err
	}
	return s.finder.Find(ctx, caller, audit.CreateStack, lookup.Terraform(name))
}

// Create makes a Terraform stack without a state, even at the address of one that was purged with its resources.
func (s *Service) Create(ctx context.Context, caller auth.Caller, name stack.Name) (lookup.Stack, error) {
	_, err := s.finder.Find(ctx, caller, audit.CreateStack, lookup.Terraform(name))
	revives := errors.Is(err, registry.ErrTombstone)
	switch {
	case err == nil:
		return lookup.Stack{}, fault.Conflict.Wrap(registry.ErrNameTaken, "stack %s already exists", name)
	case revives:
		// A tombstone is there to stop writers.
		if err := auth.Authorize(ctx, s.db, caller, audit.PurgeStack, name); err != nil {
			return lookup.Stack{}, fault.Within(err, "stack %s was purged while its state had resources", name)
		}
	case !errors.Is(err, fault.NotFound):
		return lookup.Stack{}, err
	}
	err = s.create(ctx, caller, lookup.NewStack(name, stack.Terraform, nil), change.Change{Revives: revives})
	if err != nil {
		return lookup.Stack{}, err
	}
	return s.finder.Find(ctx, caller, audit.CreateStack, lookup.Terraform(name))
}

// create commits a new stack, along with whatever else the change has.
func (s *Service) create(ctx context.Context, caller auth.Caller, created lookup.Stack, with change.Change) error {
	with.Row = &created.Row
	with.Keys = created.Keys
	with.Detail = string(created.Tool)
	request := change.Request{Op: change.CreateStack, By: caller, Stack: created}
	_, err := s.committer.Commit(ctx, request, change.Always(with))
	return err
}
