package console

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stacks"
)

const stacksPerPage = 50

type stackList struct {
	Stacks  paged[stacks.Standing]
	Tallies []tally
}

// A tally counts the stacks that have a concern, and leads to them.
type tally struct {
	Concern stacks.Concern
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
	stacks.FoundIn
	Total int
}

var (
	stacksPage  = newPage[stackList]("stacks")
	deletedPage = newPage[paged[stacks.Overview]]("deleted")
	searchPage  = newPage[matchList]("search")
)

func (v *visit) stacks() error {
	pages := paging[stacks.Standing]{items: stacksPerPage}
	triage, err := v.Stacks.Triage(v.Context(), v.Caller, stacks.TriageQuery{Text: v.Query("q"), Overdue: v.Updates.LockOverdue(), Enough: pages.reach(v)})
	if err != nil {
		return err
	}
	list, shown := stackList{}, slices.Concat(triage.Troubled, triage.Sound)
	pages.unread = triage.MoreSound
	for _, concern := range stacks.Concerns {
		having := slices.DeleteFunc(slices.Clone(triage.Troubled), func(s stacks.Standing) bool { return !slices.Contains(s.Concerns, concern) })
		t := tally{concern, len(having), v.Query("only") == string(concern), with("", "q", v.Query("q"), "only", string(concern))}
		if t.Chosen {
			shown, pages.unread, t.Link = having, 0, with(t.Link, "only", "")
		}
		list.Tallies = append(list.Tallies, t)
	}
	list.Stacks = pages.page(v, shown)
	return stacksPage.show(v, "Stacks", list)
}

func (v *visit) deleted() error {
	survey, err := v.Stacks.DeletedStacks(v.Context(), v.Caller, catalog.Pattern{})
	if err != nil {
		return err
	}
	slices.SortStableFunc(survey.Stacks, func(a, b stacks.Overview) int { return b.DeletedAt.Compare(a.DeletedAt) })
	return deletedPage.show(v, "Deleted stacks", paging[stacks.Overview]{items: stacksPerPage}.page(v, survey.Stacks))
}

// search goes on through stacks that have no match, but only so far: each one costs opening its state.
func (v *visit) search() (err error) {
	const farthest, shownOfEach = 500, 10
	var after catalog.Name
	if v.Query("after") != "" {
		if after, err = catalog.ParseName(v.Query("after")); err != nil {
			return err
		}
	}
	var list matchList
	var hits []matches
	for more := v.field("q") != ""; more; more = list.Next != "" && len(hits) == 0 && list.Searched < farthest {
		found, err := v.Stacks.Search(v.Context(), v.Caller, v.field("q"), catalog.Pattern{}, after)
		if err != nil {
			return err
		}
		for _, in := range found.Stacks {
			if total := len(in.Resources); total > 0 || in.Opaque != "" || in.Damage != nil {
				in.Resources = in.Resources[:min(total, shownOfEach)]
				hits = append(hits, matches{in, total})
			}
		}
		if list.Searched, list.Next = list.Searched+len(found.Stacks), ""; found.Next != nil {
			after, list.Next = *found.Next, with("search", "q", v.field("q"), "after", found.Next.String())
		}
	}
	list.Stacks = paging[matches]{items: stacksPerPage, bytes: pageText, weigh: func(m matches) (weight int) {
		for _, label := range m.Resources {
			weight += weighLabel(label)
		}
		return weight
	}}.page(v, hits)
	return searchPage.show(v, "Find a resource", list)
}

// weighLabel counts the address twice: it is also in a link.
func weighLabel(l checkpoint.Label) int { return weightOf(l.Address, l.Address, l.Type, l.ID) }
