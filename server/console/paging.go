package console

import (
	"cmp"
	"strconv"
)

// A pager leads to the other pages of a list. Its links are empty where they would lead nowhere.
type pager struct {
	Number, Of                  int
	First, Previous, Next, Last string
}

// A paged is one page of a list.
type paged[T any] struct {
	Items []T
	Total int
	Pager pager
}

// paging says how a list is split.
type paging[T any] struct {
	// parameter holds the page's number. It is "page" if empty.
	parameter string
	// A page has at most this many items, and no more than fit into bytes by weigh, which may be nil.
	items, bytes int
	weigh        func(T) int
	// fromEnd starts on the last page, which takes in a short page that would follow it.
	fromEnd bool
}

// pageText is how much text a page's main list may hold. Escaping can make that five times as long.
const pageText = 80 << 10

// page returns the one that the visit asks for, or else the nearest.
func (p paging[T]) page(v *visit, all []T) paged[T] {
	starts := []int{0}
	weight := 0
	for i, item := range all {
		own := 0
		if p.weigh != nil {
			own = p.weigh(item)
		}
		if start := starts[len(starts)-1]; i-start == p.items || (i > start && weight+own > p.bytes) {
			starts = append(starts, i)
			weight = 0
		}
		weight += own
	}
	last := len(starts) - 1
	if p.fromEnd && last > 0 && len(all)-starts[last] < p.items/4 && weight < p.bytes/4 {
		starts = starts[:last]
	}
	parameter := cmp.Or(p.parameter, "page")
	pages := len(starts)
	number, err := strconv.Atoi(v.Query(parameter))
	if err != nil && p.fromEnd {
		number = pages
	}
	number = min(max(1, number), pages)
	starts = append(starts, len(all))
	return paged[T]{all[starts[number-1]:starts[number]], len(all), v.pager(parameter, number, pages)}
}

func (v *visit) pager(parameter string, number, pages int) pager {
	to := func(other int) string {
		if other == number || other < 1 || other > pages {
			return ""
		}
		link := with(v.here(), parameter, strconv.Itoa(other))
		if parameter != "page" {
			link += "#" + parameter // a list further down has its parameter for an ID
		}
		return link
	}
	return pager{number, pages, to(1), to(number - 1), to(number + 1), to(pages)}
}

// weightOf is the most that texts take on a page, where each is cut to a long one.
func weightOf(texts ...string) (weight int) {
	for _, text := range texts {
		weight += min(len(text), longText)
	}
	return weight
}
