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
	return s.createPulumi(ctx, change.CreateStack, caller, request)
}

func (s *Service) createPulumi(ctx context.Context, op change.Op, caller auth.Caller, request NewStack) error {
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
	return s.create(ctx, op, caller, created, change.Change{Next: &first, Upload: upload})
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
	err = s.create(ctx, change.CreateStack, caller, lookup.NewStack(name, stack.Terraform, tags), change.Change{})
	if err != nil && !errors.Is(err, registry.ErrNameTaken) {
		return lookup.Stack{}, err
	}
	return s.finder.Find(ctx, caller, audit.CreateStack, lookup.Terraform(name))
}

// Declare makes a stack that has no state yet, even where a standing rule keeps clients from that.
func (s *Service) Declare(
	ctx context.Context, caller auth.Caller, name stack.Name, tool stack.Tool,
) (lookup.Stack, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.CreateStack, name); err != nil {
		return lookup.Stack{}, err
	}
	var err error
	switch tool {
	case stack.Pulumi:
		err = s.createPulumi(ctx, change.DeclareStack, caller, NewStack{Name: name})
	case stack.Terraform:
		err = s.declareTerraform(ctx, caller, name)
	default:
		err = tool.Validate()
	}
	if err != nil {
		return lookup.Stack{}, err
	}
	return s.finder.Find(ctx, caller, audit.CreateStack, lookup.Ref{Name: name, Tool: tool})
}

func (s *Service) declareTerraform(ctx context.Context, caller auth.Caller, name stack.Name) error {
	created := lookup.NewStack(name, stack.Terraform, nil)
	revives, err := s.checkMayTakeAddress(ctx, caller, created.Row, name)
	if err != nil {
		return err
	}
	return s.create(ctx, change.DeclareStack, caller, created, change.Change{Revives: revives})
}

// create commits a new stack, along with whatever else the change has.
func (s *Service) create(
	ctx context.Context, op change.Op, caller auth.Caller, created lookup.Stack, with change.Change,
) error {
	with.Row = &created.Row
	with.Keys = created.Keys
	with.Detail = string(created.Tool)
	request := change.Request{Op: op, By: caller, Stack: created}
	_, err := s.committer.Commit(ctx, request, change.Always(with))
	return err
}
