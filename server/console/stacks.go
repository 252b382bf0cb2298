package console

import (
	"slices"
	"strconv"

	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
)

const stacksPerPage = 50

type stackList struct {
	inspect.Triage
	Pager   pager
	Tallies []tally
	Doctor  glance
}

// A tally counts the stacks that have a concern, and leads to them.
type tally struct {
	Concern inspect.Concern
	Count   int
	Chosen  bool
	Link    string
}

var (
	stacksPage  = newPage[stackList]("stacks")
	deletedPage = newPage[paged[lookup.Stack]]("deleted")
)

func (v *visit) stacks() error {
	number, _ := strconv.Atoi(v.Query("page")) // Any other text means the first page.
	query := inspect.TriageQuery{
		Text: v.Query("q"), Only: inspect.Concern(v.Query("only")), Page: number, PageSize: stacksPerPage,
	}
	triage, err := v.Inspect.Triage(v.Context(), v.Caller, query)
	if err != nil {
		return err
	}
	list := stackList{Triage: triage, Pager: v.pager("page", triage.Page, triage.Pages)}
	list.Doctor, err = v.glance()
	if err != nil {
		return err
	}
	for _, concern := range inspect.Concerns {
		t := tally{Concern: concern, Count: triage.Counts[concern], Chosen: concern == query.Only}
		t.Link = with("", "q", query.Text)
		if !t.Chosen {
			t.Link = with("", "q", query.Text, "only", string(concern))
		}
		list.Tallies = append(list.Tallies, t)
	}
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
