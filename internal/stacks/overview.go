package stacks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/locks"
)

// An Overview is a stack's row, with what is sealed of its lock and its freeze opened.
type Overview struct {
	catalog.Stack
	// Lock is nil while the stack is free.
	Lock         *NamedLock
	FreezeReason string
}

// With returns the stack's overview, given its row and its lock at one moment.
func (s Stack) With(status Status) Overview {
	s.Stack = status.Stack
	overview := Overview{Stack: s.Stack, Lock: s.NamedLock(status.Lock)}
	if s.Freeze != nil {
		overview.FreezeReason = s.FreezeReason()
	}
	return overview
}

// OverviewOf returns the stack as it is now, and decides no access.
func (s *Service) OverviewOf(ctx context.Context, stack Stack) (Overview, error) {
	status, err := s.StatusOf(ctx, stack.ID)
	return stack.With(status), err
}

// Overview returns a stack of either tool.
func (s *Service) Overview(ctx context.Context, caller access.Caller, name catalog.Name) (Overview, error) {
	stack, err := s.OpenToRead(ctx, caller, audit.ViewStack, Ref{Name: name}, "")
	if err != nil {
		return Overview{}, err
	}
	return s.OverviewOf(ctx, stack)
}

// A Survey is part of a listing of both tools' stacks, in the order of their names.
type Survey struct {
	Stacks []Overview
	// Next is the After of the following page, or nil on the last.
	Next *catalog.Name
	// Now is the time by the clock that locks go by.
	Now time.Time
}

// Survey returns a page of stacks.
func (s *Service) Survey(ctx context.Context, caller access.Caller, filter Filter) (Survey, error) {
	page, err := s.List(ctx, caller, filter)
	if err != nil {
		return Survey{}, err
	}
	return s.survey(ctx, page)
}

// Locked returns every stack that is locked.
func (s *Service) Locked(ctx context.Context, caller access.Caller, pattern catalog.Pattern) (Survey, error) {
	if err := s.allowOverview(ctx, caller, audit.ListStacks); err != nil {
		return Survey{}, err
	}
	locked, err := locks.Locked(ctx, s.db)
	if err != nil {
		return Survey{}, err
	}
	page := Page{Locked: locked}
	for id := range locked {
		stack, err := catalog.StackByID(ctx, s.db, id)
		if err != nil {
			return Survey{}, err
		}
		if pattern.Matches(stack.Name) && caller.Can(audit.ViewStack, stack.Name) {
			page.Stacks = append(page.Stacks, stack)
		}
	}
	slices.SortFunc(page.Stacks, func(a, b catalog.Stack) int { return a.Name.Compare(b.Name) })
	survey, err := s.survey(ctx, page)
	survey.Stacks = slices.DeleteFunc(survey.Stacks, func(o Overview) bool { return o.Lock == nil })
	return survey, err
}

// DeletedStacks returns every stack that can be undeleted.
func (s *Service) DeletedStacks(ctx context.Context, caller access.Caller, pattern catalog.Pattern) (Survey, error) {
	if err := s.allowOverview(ctx, caller, audit.ListStacks); err != nil {
		return Survey{}, err
	}
	all, err := catalog.AllStacks(ctx, s.db)
	if err != nil {
		return Survey{}, err
	}
	return s.survey(ctx, Page{Stacks: slices.DeleteFunc(all, func(stack catalog.Stack) bool {
		return !stack.Deleted() || !pattern.Matches(stack.Name) || !caller.Can(audit.ViewStack, stack.Name)
	})})
}

// DeletedStack returns the one with that name and ID, or for a nil ID the one that was deleted last.
func (s *Service) DeletedStack(ctx context.Context, caller access.Caller, name catalog.Name, id uuid.UUID) (Overview, error) {
	if err := s.access.Authorize(ctx, caller, audit.ViewStack, name); err != nil {
		return Overview{}, err
	}
	deleted, err := catalog.DeletedStacks(ctx, s.db, name)
	at := slices.IndexFunc(deleted, func(stack catalog.Stack) bool { return id == uuid.Nil || id == stack.ID })
	if err != nil || at < 0 {
		return Overview{}, cmp.Or(err, fault.NotFound.Errorf("there is no such deleted stack called %s", name))
	}
	return Overview{Stack: deleted[at]}, s.recordRead(ctx, Stack{Stack: deleted[at], Caller: caller}, audit.ViewStack, "")
}

// survey opens the keys of only those stacks that have something sealed to show.
func (s *Service) survey(ctx context.Context, page Page) (survey Survey, err error) {
	for _, row := range page.Stacks {
		overview := Overview{Stack: row}
		if page.Locked[row.ID] || row.Freeze != nil {
			if overview, err = s.openOverview(ctx, row); err != nil {
				return survey, fault.Within(err, "stack %s", row.Name)
			}
		}
		survey.Stacks = append(survey.Stacks, overview)
	}
	survey.Next = page.Next
	survey.Now, err = s.db.Now(ctx)
	return survey, err
}

func (s *Service) openOverview(ctx context.Context, row catalog.Stack) (Overview, error) {
	keys, err := s.ring.Keys(ctx, row.ID)
	if fault.IsDamage(err) {
		keys, err = encryption.NewKeys(row.ID), nil // they open nothing, and one stack's damage must not hide the rest
	}
	if err != nil {
		return Overview{}, err
	}
	lock, err := locks.Get(ctx, s.db, row.ID)
	return Stack{Stack: row, Keys: keys}.With(Status{Stack: row, Lock: lock}), err
}
