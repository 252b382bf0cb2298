package stacks

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
)

// A TriageQuery selects the stacks that have each word of Text in their name, tool or tags.
type TriageQuery struct {
	Text string
	// Overdue is the age at which a lock is one.
	Overdue time.Duration
	// Enough is how many stacks without a concern are wanted.
	Enough int
}

// A Triage is every stack that has a concern, the most urgent first, and the first of the rest by name.
type Triage struct {
	Troubled, Sound []Standing
	// MoreSound counts those that Sound leaves out.
	MoreSound int
}

// Triage sorts the stacks that the caller may read. It reads all rows only for a search, or for a caller who may not
// read every org in full, because only then does counting take that.
func (s *Service) Triage(ctx context.Context, caller access.Caller, query TriageQuery) (t Triage, _ error) {
	if err := s.allowOverview(ctx, caller, audit.ListStacks); err != nil {
		return t, err
	}
	now, err := s.db.Now(ctx)
	if err != nil {
		return t, err
	}
	words := strings.Fields(strings.ToLower(query.Text))
	err = s.db.Snapshot(ctx, func(q catalog.Querier) error {
		signs, err := readSigns(ctx, q, now, query.Overdue)
		if err != nil {
			return err
		}
		if t.Troubled, err = signs.troubled(ctx, q); err != nil {
			return err
		}
		t.Troubled = slices.DeleteFunc(t.Troubled, func(s Standing) bool { return !caller.Can(audit.ViewStack, s.Name) || !mentions(s.Stack, words) })
		count, err := catalog.CountStacks(ctx, q)
		if err != nil {
			return err
		}
		orgs, err := catalog.Orgs(ctx, q)
		if err != nil {
			return err
		}
		limit := count
		if len(words) == 0 && !slices.ContainsFunc(orgs, func(org string) bool { return !caller.CanOn(audit.ViewStack, catalog.WholeOrg(org)) }) {
			limit = min(count, query.Enough+len(t.Troubled))
		}
		stacks, err := readable(ctx, q, caller, catalog.StackQuery{Limit: limit})
		for _, stack := range stacks {
			if standing := signs.standing(stack); len(standing.Concerns) == 0 && mentions(stack, words) {
				t.Sound = append(t.Sound, standing)
			}
		}
		if limit < count {
			t.MoreSound = count - len(t.Troubled) - len(t.Sound)
		}
		return err
	})
	return t, err
}

func mentions(stack catalog.Stack, words []string) bool {
	if len(words) == 0 {
		return true
	}
	about := []string{stack.Name.String(), string(stack.Tool)}
	for name, value := range stack.Tags {
		about = append(about, name+"="+value)
	}
	text := strings.ToLower(strings.Join(about, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
