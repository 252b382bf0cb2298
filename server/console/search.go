package console

import (
	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/stack"
)

type matchList struct {
	Stacks paged[matches]
	// Unread are the stacks that could not be looked into.
	Unread   paged[inspect.FoundIn]
	Searched int
	// IsContinued is set if an earlier page has searched other stacks. Next leads on to those that remain.
	IsContinued bool
	Next        string
}

// matches has only the first of one stack's, and counts all in Total.
type matches struct {
	inspect.FoundIn
	Total int
}

var (
	searchPage  = newPage[matchList]("search")
	matchPaging = paging[matches]{items: stacksPerPage, bytes: pageText, weigh: matches.weigh}
)

// search goes on through stacks that have no match, but only so far: each one costs opening its state.
func (v *visit) search() (err error) {
	const farthest = 500
	s := searcher{next: &stack.Name{}}
	if v.Query("after") != "" {
		*s.next, err = stack.ParseName(v.Query("after"))
		if err != nil {
			return err
		}
	}
	text := v.field("q")
	for text != "" && s.next != nil && len(s.hits) == 0 && s.searched < farthest {
		found, err := v.Inspect.Search(v.Context(), v.Caller, text, stack.Pattern{}, *s.next)
		if err != nil {
			return err
		}
		s.add(found)
	}
	list := matchList{
		Stacks: matchPaging.page(v, s.hits), Searched: s.searched - len(s.unread), IsContinued: v.Query("after") != "",
		Unread: paging[inspect.FoundIn]{parameter: "unread", items: 10}.page(v, s.unread),
	}
	if text != "" && s.next != nil {
		list.Next = with("search", "q", text, "after", s.next.String())
	}
	return searchPage.show(v, "Find a resource", list)
}

// A searcher gathers the pages of a search.
type searcher struct {
	hits     []matches
	unread   []inspect.FoundIn
	searched int
	next     *stack.Name
}

func (s *searcher) add(found inspect.Found) {
	const shownOfEach = 10
	for _, in := range found.Stacks {
		switch total := len(in.Resources); {
		case in.Opaque != "" || in.Damage != nil:
			s.unread = append(s.unread, in)
		case total > 0:
			in.Resources = in.Resources[:min(total, shownOfEach)]
			s.hits = append(s.hits, matches{in, total})
		}
	}
	s.searched += len(found.Stacks)
	s.next = found.Next
}

func (m matches) weigh() (weight int) {
	for _, match := range m.Resources {
		weight += weighLabel(match.Label) + weightOf(short(match.Path), short(match.Value))
	}
	return weight
}

// weighLabel counts the address twice: it is also in a link.
func weighLabel(l checkpoint.Label) int { return weightOf(l.Address, l.Address, l.Type, l.ID) }
