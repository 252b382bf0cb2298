package inspect

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Filter selects a page of stacks. What is left zero selects all.
type Filter struct {
	Tool         stack.Tool
	Org, Project string
	Pattern      stack.Pattern
	// Tags must all be there. Any value will do for one that has none.
	Tags stack.Tags
	// Statuses selects the stacks that have any of them.
	Statuses []Status
	// OlderThan and NewerThan are about a stack's newest version, or without one, about its creation.
	OlderThan, NewerThan time.Duration

	After stack.Name
	Limit int
}

// A Status is something that a listing says of a stack.
type Status string

// InDoubt is the status of a stack that doubt holds.
const InDoubt Status = "in-doubt"

var statuses = map[Status]func(lookup.Stack) bool{
	"held":      lookup.Stack.Held,
	"flagged":   func(s lookup.Stack) bool { return s.Flagged != nil },
	InDoubt:     func(s lookup.Stack) bool { return !s.Doubt.IsZero() },
	"frozen":    lookup.Stack.IsFrozen,
	"locked":    func(s lookup.Stack) bool { return s.Lock != nil },
	"protected": lookup.Stack.IsProtected,
	"empty":     func(s lookup.Stack) bool { return !s.Head.MayHaveResources() },
}

// Validate says if there is no such status.
func (s Status) Validate() error {
	if statuses[s] == nil {
		return fault.Invalid.Errorf("%.50q is not a status: choose from %s",
			string(s), slices.Sorted(maps.Keys(statuses)))
	}
	return nil
}

func (f Filter) validate() error {
	var mistakes []error
	if f.Tool != "" {
		mistakes = append(mistakes, f.Tool.Validate())
	}
	if f.Org != "" {
		mistakes = append(mistakes, stack.ValidatePart("org", f.Org))
	}
	if f.Project != "" {
		mistakes = append(mistakes, stack.ValidatePart("project", f.Project))
	}
	for _, status := range f.Statuses {
		mistakes = append(mistakes, status.Validate())
	}
	return errors.Join(mistakes...)
}

func (f Filter) matchesRow(row stack.Row) bool {
	return f.Pattern.Matches(row.Name) && (f.Tool == "" || f.Tool == row.Tool) && len(row.Tags.Lacking(f.Tags)) == 0
}

// narrow applies the parts of the filter that need more than a stack's row.
func (f Filter) narrow(listing Listing) Listing {
	listing.Stacks = slices.DeleteFunc(listing.Stacks, func(s lookup.Stack) bool {
		return !f.matchesStatus(s) || !f.matchesAge(listing.Now.Sub(cmp.Or(s.Head.At, s.CreatedAt)))
	})
	return listing
}

func (f Filter) matchesStatus(s lookup.Stack) bool {
	has := func(status Status) bool { return statuses[status](s) }
	return len(f.Statuses) == 0 || slices.ContainsFunc(f.Statuses, has)
}

func (f Filter) matchesAge(age time.Duration) bool {
	return (f.OlderThan == 0 || age > f.OlderThan) && (f.NewerThan == 0 || age < f.NewerThan)
}
