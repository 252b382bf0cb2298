package stacks

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/locks"
)

// Filter selects a page of stacks. With a TagName it keeps those that have the tag, with TagValue if that is given.
type Filter struct {
	catalog.StackQuery
	Pattern           catalog.Pattern
	TagName, TagValue string
}

// Page is part of a listing. It can be empty and still have a next one.
type Page struct {
	Stacks []catalog.Stack
	// Locked holds the IDs of the stacks that are locked.
	Locked map[uuid.UUID]bool
	// Next is the After of the following page, or nil on the last.
	Next *catalog.Name
}

// List returns a page of the stacks that the caller may read.
func (s *Service) List(ctx context.Context, caller access.Caller, filter Filter) (Page, error) {
	if err := s.allowOverview(ctx, caller, audit.ListStacks); err != nil {
		return Page{}, err
	}
	return s.page(ctx, caller, filter)
}

func (s *Service) page(ctx context.Context, caller access.Caller, filter Filter) (Page, error) {
	for role, part := range map[string]string{"org": filter.Org, "project": filter.Project} {
		if err := catalog.ValidatePart(role, part); part != "" && err != nil {
			return Page{}, err
		}
	}
	stacks, err := readable(ctx, s.db, caller, filter.StackQuery)
	if err != nil {
		return Page{}, err
	}
	var page Page
	if len(stacks) == filter.Limit {
		page.Next = new(stacks[len(stacks)-1].Name)
	}
	page.Stacks = slices.DeleteFunc(stacks, func(stack catalog.Stack) bool {
		return !filter.matches(stack.Tags) || !filter.Pattern.Matches(stack.Name)
	})
	page.Locked, err = locks.Locked(ctx, s.db)
	return page, err
}

// readable reads on until it has enough, since the last name of a page goes to the caller as the way to the next.
func readable(ctx context.Context, q catalog.Querier, caller access.Caller, query catalog.StackQuery) (readable []catalog.Stack, _ error) {
	const afterAMiss = 1000
	for wanted := query.Limit; ; query.Limit = max(wanted, afterAMiss) {
		stacks, err := catalog.ListStacks(ctx, q, query)
		for _, stack := range stacks {
			if query.After = stack.Name; len(readable) < wanted && caller.Can(audit.ViewStack, stack.Name) {
				readable = append(readable, stack)
			}
		}
		if len(readable) == wanted || len(stacks) < query.Limit {
			return readable, err
		}
	}
}

func (f Filter) matches(tags catalog.Tags) bool {
	value, tagged := tags[f.TagName]
	return f.TagName == "" || (tagged && (f.TagValue == "" || f.TagValue == value))
}

// Orgs returns the orgs that the caller can work in.
func (s *Service) Orgs(ctx context.Context, caller access.Caller) ([]string, error) {
	if err := s.allowOverview(ctx, caller, audit.ViewUser); err != nil {
		return nil, err
	}
	return s.access.Orgs(ctx, caller)
}

func (s *Service) allowOverview(ctx context.Context, caller access.Caller, action audit.Action) error {
	if err := s.access.Audited(ctx, caller.CheckSignedIn(action)); err != nil {
		return err
	}
	if err := s.ledger.CheckIfStale(ctx); err != nil {
		return err
	}
	return audit.RecordAlone(ctx, s.db, audit.Entry{Actor: caller.Actor, Action: action})
}
