package console

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

const stacksPerPage = 50

type stackList struct {
	Doubt   inspect.NameDoubt
	Stacks  paged[stackLine]
	Tallies []tally
}

// A stackLine is one line of the list.
type stackLine struct {
	lookup.Stack
	Concerns []inspect.Concern
}

// A tally counts the stacks that have a concern, and leads to them.
type tally struct {
	Concern inspect.Concern
	Count   int
	Chosen  bool
	Link    string
}

type matchList struct {
	Stacks   paged[matches]
	Searched int
	Next     string
}

type matches struct {
	inspect.FoundIn
	Total int
}

var (
	stacksPage  = newPage[stackList]("stacks")
	deletedPage = newPage[paged[lookup.Stack]]("deleted")
	searchPage  = newPage[matchList]("search")
)

func (v *visit) stacks() error {
	pages := paging[stackLine]{items: stacksPerPage}
	query := inspect.TriageQuery{Text: v.Query("q"), Enough: pages.reach(v)}
	triage, err := v.Inspect.Triage(v.Context(), v.Caller, query)
	if err != nil {
		return err
	}
	var lines []stackLine
	for _, listed := range slices.Concat(triage.Troubled, triage.Sound) {
		lines = append(lines, stackLine{listed, triage.Concerns[listed.ID]})
	}
	list := stackList{Doubt: triage.Doubt}
	shown := lines
	pages.unread = triage.MoreSound
	for _, concern := range inspect.Concerns {
		lacksConcern := func(line stackLine) bool { return !slices.Contains(line.Concerns, concern) }
		having := slices.DeleteFunc(slices.Clone(lines[:len(triage.Troubled)]), lacksConcern)
		t := tally{
			Concern: concern, Count: len(having), Chosen: v.Query("only") == string(concern),
			Link: with("", "q", v.Query("q"), "only", string(concern)),
		}
		if t.Chosen {
			shown = having
			pages.unread = 0
			t.Link = with(t.Link, "only", "")
		}
		list.Tallies = append(list.Tallies, t)
	}
	list.Stacks = pages.page(v, shown)
	return stacksPage.show(v, "Stacks", list)
}

func (v *visit) deleted() error {
	listing, err := v.Inspect.DeletedStacks(v.Context(), v.Caller, inspect.Filter{})
	if err != nil {
		return err
	}
	slices.SortStableFunc(listing.Stacks, func(a, b lookup.Stack) int { return b.DeletedAt.Compare(a.DeletedAt) })
	shown := paging[lookup.Stack]{items: stacksPerPage}.page(v, listing.Stacks)
	return deletedPage.show(v, "Deleted stacks", shown)
}

// search goes on through stacks that have no match, but only so far: each one costs opening its state.
func (v *visit) search() (err error) {
	const farthest, shownOfEach = 500, 10
	var after stack.Name
	if v.Query("after") != "" {
		after, err = stack.ParseName(v.Query("after"))
		if err != nil {
			return err
		}
	}
	var list matchList
	var hits []matches
	for more := v.field("q") != ""; more; more = list.Next != "" && len(hits) == 0 && list.Searched < farthest {
		found, err := v.Inspect.Search(v.Context(), v.Caller, v.field("q"), stack.Pattern{}, after)
		if err != nil {
			return err
		}
		for _, in := range found.Stacks {
			if total := len(in.Resources); total > 0 || in.Opaque != "" || in.Damage != nil {
				in.Resources = in.Resources[:min(total, shownOfEach)]
				hits = append(hits, matches{in, total})
			}
		}
		list.Searched += len(found.Stacks)
		list.Next = ""
		if found.Next != nil {
			after = *found.Next
			list.Next = with("search", "q", v.field("q"), "after", after.String())
		}
	}
	list.Stacks = paging[matches]{items: stacksPerPage, bytes: pageText, weigh: func(m matches) (weight int) {
		for _, match := range m.Resources {
			weight += weighLabel(match.Label) + weightOf(short(match.Path), short(match.Value))
		}
		return weight
	}}.page(v, hits)
	return searchPage.show(v, "Find a resource", list)
}

// weighLabel counts the address twice: it is also in a link.
func weighLabel(l checkpoint.Label) int { return weightOf(l.Address, l.Address, l.Type, l.ID) }
