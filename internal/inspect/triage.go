package inspect

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
)

// A TriageQuery selects the stacks that have each word of Text in their name, tool or tags.
type TriageQuery struct {
	Text string
	// Only, unless empty, leaves out the stacks without that concern.
	Only Concern
	// Page counts from 1. For one that does not exist, the nearest is returned.
	Page, PageSize int
}

// A Triage is one page of stacks. Those with a concern come first, by urgency, and the rest follow by name.
type Triage struct {
	Stacks             []Triaged
	Page, Pages, Total int
	// Counts has the number of stacks with each concern, whatever the query's Only.
	Counts map[Concern]int
	// Doubt is the store's about the names that it does not know.
	Doubt           NameDoubt
	HasStackInDoubt bool
}

// Triaged is a stack with its concerns, the most urgent first.
type Triaged struct {
	lookup.Stack

	Concerns []Concern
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
		directory, err := s.directory(ctx, q)
		if err != nil {
			return Triage{}, err
		}
		found := directory.find(caller, query.Text)
		troubled, err := evidence.troubled(ctx, q, directory, found)
		if err != nil {
			return Triage{}, err
		}
		return evidence.triage(ctx, q, query, found, troubled)
	})
	if err != nil {
		return Triage{}, err
	}
	return sorted, s.finder.FlushAt(ctx, takeover)
}

// triage reads the rows of only those sound stacks that are on the page.
func (e evidence) triage(
	ctx context.Context, q catalog.Querier, query TriageQuery, found []uuid.UUID, allTroubled map[uuid.UUID]Triaged,
) (Triage, error) {
	troubled, sound := sortByUrgency(found, allTroubled)
	t := Triage{Counts: map[Concern]int{}}
	for _, triaged := range troubled {
		for _, concern := range triaged.Concerns {
			t.Counts[concern]++
		}
		t.HasStackInDoubt = t.HasStackInDoubt || !triaged.Doubt.IsZero()
	}
	if query.Only != "" {
		troubled = slices.DeleteFunc(troubled, func(s Triaged) bool { return !slices.Contains(s.Concerns, query.Only) })
		sound = nil
	}
	t.Total = len(troubled) + len(sound)
	t.Pages = max(1, (t.Total+query.PageSize-1)/query.PageSize)
	t.Page = min(max(1, query.Page), t.Pages)

	skip := (t.Page - 1) * query.PageSize
	t.Stacks = window(troubled, skip, query.PageSize)
	rows, err := registry.ByIDs(ctx, q, window(sound, max(0, skip-len(troubled)), query.PageSize-len(t.Stacks)))
	if err != nil {
		return Triage{}, err
	}
	for _, row := range rows {
		t.Stacks = append(t.Stacks, Triaged{Stack: e.stackOf(row)})
	}
	t.Doubt, err = registry.ReadDoubt(ctx, q)
	return t, err
}

// sortByUrgency keeps the order of found among equals, and reuses its memory.
func sortByUrgency(found []uuid.UUID, allTroubled map[uuid.UUID]Triaged) (troubled []Triaged, sound []uuid.UUID) {
	sound = found[:0]
	for _, id := range found {
		if triaged, isTroubled := allTroubled[id]; isTroubled {
			troubled = append(troubled, triaged)
		} else {
			sound = append(sound, id)
		}
	}
	urgency := func(s Triaged) int { return slices.Index(Concerns, s.Concerns[0]) }
	slices.SortStableFunc(troubled, func(a, b Triaged) int { return urgency(a) - urgency(b) })
	return troubled, sound
}

func window[T any](all []T, skip, limit int) []T {
	rest := all[min(skip, len(all)):]
	return rest[:min(limit, len(rest))]
}
