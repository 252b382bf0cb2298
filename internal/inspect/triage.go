package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A TriageQuery selects the stacks that have each word of Text in their name, tool or tags.
type TriageQuery struct {
	Text string
	// Enough is how many stacks without a concern are wanted.
	Enough int
}

// A Triage is every stack that has a concern, the most urgent first, and the first of the rest by name.
type Triage struct {
	Troubled, Sound []lookup.Stack
	// Concerns has those of each troubled stack, by its ID, the most urgent first.
	Concerns map[uuid.UUID][]Concern
	// MoreSound counts the stacks that Sound leaves out.
	MoreSound int
	// Doubt is the store's about the names that it does not know.
	Doubt NameDoubt
}

// Triage sorts the stacks that the caller may read.
func (s *Service) Triage(ctx context.Context, caller auth.Caller, query TriageQuery) (Triage, error) {
	if err := s.Admit(ctx, caller, audit.ListStacks); err != nil {
		return Triage{}, err
	}
	now, err := s.db.Now(ctx)
	if err != nil {
		return Triage{}, err
	}
	takeover := s.db.Takeover()
	sorted, err := catalog.InSnapshot(ctx, s.db, func(q catalog.Querier) (Triage, error) {
		evidence, err := readEvidence(ctx, q, now, s.lockOverdue)
		if err != nil {
			return Triage{}, err
		}
		return triage(ctx, q, caller, query, evidence)
	})
	if err != nil {
		return Triage{}, err
	}
	return sorted, s.finder.FlushAt(ctx, takeover)
}

func triage(ctx context.Context, q catalog.Querier, caller auth.Caller, query TriageQuery, e evidence) (Triage, error) {
	words := strings.Fields(strings.ToLower(query.Text))
	suspects, err := e.suspects(ctx, q)
	if err != nil {
		return Triage{}, err
	}
	doubt, err := registry.ReadDoubt(ctx, q)
	if err != nil {
		return Triage{}, err
	}
	t := Triage{Concerns: map[uuid.UUID][]Concern{}, Doubt: doubt}
	for _, row := range suspects {
		isWanted := caller.Can(audit.ViewStack, row.Name) && mentions(row, words)
		concerns := e.concerns(row)
		if isWanted && len(concerns) > 0 && t.Concerns[row.ID] == nil {
			t.Troubled = append(t.Troubled, e.stackOf(row))
			t.Concerns[row.ID] = concerns
		}
	}
	urgency := func(s lookup.Stack) int { return slices.Index(Concerns, t.Concerns[s.ID][0]) }
	slices.SortFunc(t.Troubled, func(a, b lookup.Stack) int {
		return cmp.Or(urgency(a)-urgency(b), a.Name.Compare(b.Name))
	})

	count, err := registry.Count(ctx, q)
	if err != nil {
		return Triage{}, err
	}
	seesAll, err := seesEveryOrg(ctx, q, caller)
	if err != nil {
		return Triage{}, err
	}
	// Only a search, or a caller who may not see everything, needs all rows in order to count.
	limit := count
	if len(words) == 0 && seesAll {
		limit = min(count, query.Enough+len(t.Troubled))
	}
	rows, err := readable(ctx, q, caller, registry.Query{Limit: limit})
	if err != nil {
		return Triage{}, err
	}
	for _, row := range rows {
		if t.Concerns[row.ID] == nil && mentions(row, words) {
			t.Sound = append(t.Sound, e.stackOf(row))
		}
	}
	if limit < count {
		t.MoreSound = count - len(t.Troubled) - len(t.Sound)
	}
	return t, nil
}

func seesEveryOrg(ctx context.Context, q catalog.Querier, caller auth.Caller) (bool, error) {
	orgs, err := registry.Orgs(ctx, q)
	isHidden := func(org string) bool { return !caller.CanOn(audit.ViewStack, stack.WholeOrg(org)) }
	return !slices.ContainsFunc(orgs, isHidden), err
}

func mentions(row stack.Row, words []string) bool {
	if len(words) == 0 {
		return true
	}
	about := []string{row.Name.String(), string(row.Tool)}
	for name, value := range row.Tags {
		about = append(about, name+"="+value)
	}
	text := strings.ToLower(strings.Join(about, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
