package inspect

import (
	"context"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// CheckOrg fails if the caller could list none of an org's stacks, whichever it has.
func (s *Service) CheckOrg(ctx context.Context, caller auth.Caller, org string) error {
	if err := stack.ValidatePart("org", org); err != nil {
		return err
	}
	if !auth.Reach(caller.Grants(), org) {
		denial := caller.Deny(audit.ListStacks, stack.Name{}, "%s has no role in the org %s", caller.User, org)
		return auth.LogDenial(ctx, s.db, denial)
	}
	return s.finder.CheckCurrent(ctx)
}

// Workspaces returns all the stacks of an org that the caller may read, and that are workspaces.
func (s *Service) Workspaces(ctx context.Context, caller auth.Caller, org string) ([]lookup.Stack, error) {
	const pageSize = 1000
	var workspaces []lookup.Stack
	filter := Filter{Tool: stack.Terraform, Org: org, Limit: pageSize}
	for {
		page, err := s.List(ctx, caller, filter)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Stacks {
			if listed.Name.IsWorkspace() {
				workspaces = append(workspaces, listed)
			}
		}
		if page.Next == nil {
			return workspaces, nil
		}
		filter.After = *page.Next
	}
}

// CheckMayHaveNoWorkspace comes before an answer that no workspace has a prefix, on which a client would move nothing
// and succeed. It fails if there may be some that the caller cannot see, or that a store in doubt has lost.
func (s *Service) CheckMayHaveNoWorkspace(ctx context.Context, caller auth.Caller, org, prefix string) error {
	pattern, err := stack.ParsePattern(stack.NameOfWorkspace(org, prefix+"*").String())
	if err != nil {
		return err
	}
	if !caller.CanWithin(audit.ViewStack, pattern) {
		denial := caller.Deny(audit.ListStacks, stack.Name{}, "%s may read no stack of %s", caller.User, pattern)
		return auth.LogDenial(ctx, s.db, denial)
	}
	doubt, err := registry.ReadDoubt(ctx, s.db)
	if err != nil || !doubt.Touches(pattern) {
		return err
	}
	return fault.Restricted.Errorf("This store is in doubt, and may have lost workspaces. "+
		"If there were none, run `statekeep accept '%s'`.", pattern)
}

// TerraformHead returns the newest version of a Terraform stack, or fails with [ErrNoState].
func (s *Service) TerraformHead(ctx context.Context, caller auth.Caller, name stack.Name) (history.Version, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.FindStack, lookup.Terraform(name), "")
	if err != nil {
		return history.Version{}, err
	}
	return s.pick(ctx, asSeenByRun(caller, found), Which{})
}

// ExportOrOutputs returns a Terraform stack's current state, cut down to its outputs if the caller may read no more.
func (s *Service) ExportOrOutputs(ctx context.Context, caller auth.Caller, name stack.Name) (history.Download, error) {
	if caller.Can(audit.ReadState, name) {
		return s.Export(ctx, caller, lookup.Terraform(name), Which{}, states.Origin{})
	}
	state, err := s.OutputsAsState(ctx, caller, name)
	return history.InMemory(state), err
}
