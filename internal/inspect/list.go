package inspect

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A Listing is a page of stacks, in the order of their names. It can be empty and still have a next page.
type Listing struct {
	Stacks []lookup.Stack
	// Next is the After of the following page, or nil on the last.
	Next *stack.Name
	// Now is the time by the clock that locks go by.
	Now time.Time
	// Doubt is the store's about the names that it does not know.
	Doubt NameDoubt
}

// List returns a page of the stacks that the caller may read.
func (s *Service) List(ctx context.Context, caller auth.Caller, filter Filter) (Listing, error) {
	if err := s.Admit(ctx, caller, audit.ListStacks); err != nil {
		return Listing{}, err
	}
	takeover := s.db.Takeover()
	rows, next, err := s.page(ctx, caller, filter)
	if err != nil {
		return Listing{}, err
	}
	listing, err := s.listingOf(ctx, takeover, rows)
	listing.Next = next
	return filter.narrow(listing), err
}

// Locked returns every stack that is locked.
func (s *Service) Locked(ctx context.Context, caller auth.Caller, pattern stack.Pattern) (Listing, error) {
	if err := s.Admit(ctx, caller, audit.ListStacks); err != nil {
		return Listing{}, err
	}
	takeover := s.db.Takeover()
	held, err := locks.All(ctx, s.db)
	if err != nil {
		return Listing{}, err
	}
	var rows []stack.Row
	for _, lock := range held {
		row, err := registry.ByID(ctx, s.db, lock.Stack)
		if err != nil {
			return Listing{}, err
		}
		if pattern.Matches(row.Name) && caller.Can(audit.ViewStack, row.Name) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b stack.Row) int { return a.Name.Compare(b.Name) })
	listing, err := s.listingOf(ctx, takeover, rows)
	listing.Stacks = slices.DeleteFunc(listing.Stacks, func(listed lookup.Stack) bool { return listed.Lock == nil })
	return listing, err
}

// DeletedStacks returns, in one page, the stacks that can be undeleted.
func (s *Service) DeletedStacks(ctx context.Context, caller auth.Caller, filter Filter) (Listing, error) {
	if err := s.Admit(ctx, caller, audit.ListStacks); err != nil {
		return Listing{}, err
	}
	if err := filter.validate(); err != nil {
		return Listing{}, err
	}
	takeover := s.db.Takeover()
	all, err := registry.All(ctx, s.db)
	if err != nil {
		return Listing{}, err
	}
	listing, err := s.listingOf(ctx, takeover, slices.DeleteFunc(all, func(row stack.Row) bool {
		return !row.Deleted() || !filter.matchesRow(row) || !caller.Can(audit.ViewStack, row.Name)
	}))
	return filter.narrow(listing), err
}

// PresentNames returns what some stacks are called now. It leaves out those that are deleted or hidden from the caller.
func (s *Service) PresentNames(
	ctx context.Context, caller auth.Caller, ids []uuid.UUID,
) (map[uuid.UUID]stack.Name, error) {
	rows, err := registry.ByIDs(ctx, s.db, ids)
	names := map[uuid.UUID]stack.Name{}
	for _, row := range rows {
		if !row.Deleted() && caller.Can(audit.ViewStack, row.Name) {
			names[row.ID] = row.Name
		}
	}
	return names, err
}

// Orgs returns the default org, and the orgs that the caller's grants reach. An org exists once a grant names it, or it
// has a stack.
func (s *Service) Orgs(ctx context.Context, caller auth.Caller) ([]string, error) {
	if err := s.Admit(ctx, caller, audit.ViewUser); err != nil {
		return nil, err
	}
	orgs, err := registry.Orgs(ctx, s.db)
	if err != nil {
		return nil, err
	}
	patterns, err := auth.GrantedPatterns(ctx, s.db)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		orgs = append(orgs, pattern.OrgPart())
	}
	grants := caller.Grants()
	isHidden := func(org string) bool { return strings.Contains(org, "*") || !auth.Reach(grants, org) }
	orgs = slices.DeleteFunc(orgs, isHidden)
	orgs = append(orgs, stack.DefaultOrg)
	slices.Sort(orgs)
	return slices.Compact(orgs), nil
}

// page returns the rows of a page, and the After of the next.
func (s *Service) page(ctx context.Context, caller auth.Caller, f Filter) ([]stack.Row, *stack.Name, error) {
	if err := f.validate(); err != nil {
		return nil, nil, err
	}
	query := registry.Query{Tool: f.Tool, Org: f.Org, Project: f.Project, After: f.After, Limit: f.Limit}
	rows, err := readable(ctx, s.db, caller, query)
	if err != nil {
		return nil, nil, err
	}
	var next *stack.Name
	if len(rows) == f.Limit {
		next = new(rows[len(rows)-1].Name)
	}
	return slices.DeleteFunc(rows, func(row stack.Row) bool { return !f.matchesRow(row) }), next, nil
}

// readable reads on until it has enough stacks that the caller may see. The last name of a page is the cursor for the
// next, so the caller must be allowed to see that stack too.
func readable(ctx context.Context, q catalog.Querier, caller auth.Caller, query registry.Query) ([]stack.Row, error) {
	const limitAfterAMiss = 1000
	wanted := query.Limit
	var visible []stack.Row
	for {
		rows, err := registry.List(ctx, q, query)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if len(visible) < wanted && caller.Can(audit.ViewStack, row.Name) {
				visible = append(visible, row)
			}
		}
		if len(visible) == wanted || len(rows) < query.Limit {
			return visible, nil
		}
		query.After = rows[len(rows)-1].Name
		query.Limit = max(wanted, limitAfterAMiss)
	}
}

// listingOf adds the locks, the standing rules, and the keys of only those stacks that have something sealed to show.
// The rows were read under the takeover.
func (s *Service) listingOf(ctx context.Context, takeover int, rows []stack.Row) (Listing, error) {
	held, err := locks.ByStack(ctx, s.db)
	if err != nil {
		return Listing{}, err
	}
	rules, err := registry.StandingRules(ctx, s.db)
	if err != nil {
		return Listing{}, err
	}
	var listing Listing
	for _, row := range rows {
		listed := lookup.Stack{Row: row, Lock: held[row.ID], Rules: rules}
		hasNote := listed.Lock != nil && listed.Lock.Note != nil
		if hasNote || row.Freeze != nil {
			listed.Keys, err = s.keysToShow(ctx, row)
			if err != nil {
				return Listing{}, err
			}
		}
		listing.Stacks = append(listing.Stacks, listed)
	}
	listing.Doubt, err = registry.ReadDoubt(ctx, s.db)
	if err != nil {
		return Listing{}, err
	}
	if err := s.finder.FlushAt(ctx, takeover); err != nil {
		return Listing{}, err
	}
	listing.Now, err = s.db.Now(ctx)
	return listing, err
}

func (s *Service) keysToShow(ctx context.Context, row stack.Row) (*encryption.Keys, error) {
	keys, err := s.ring.Keys(ctx, row.ID)
	if fault.IsDamage(err) {
		return encryption.NewKeys(row.ID), nil // These open nothing, and one stack's damage must not hide the rest.
	}
	return keys, fault.Within(err, "stack %s", row.Name)
}

// NameDoubt is the store's doubt about the names that it does not know.
type NameDoubt = registry.Doubt
