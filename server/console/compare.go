package console

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
)

const changesPerPage = 100

type comparison struct {
	Stack    header
	From, To int
	// Changes is nil until there are two versions.
	Changes *changes
}

type resourceHistory struct {
	Stack    header
	Resource checkpoint.Label
	Touches  paged[touch]
	Older    string
}

// A touch is one change to a resource, with the version that made it.
type touch struct {
	*inspect.BlameEntry
	Change diffLine
	Opens  bool
}

// Unsure reports whether versions that could not be compared lie before this one.
func (t touch) Unsure() bool { return t.Since < t.Version.Number-1 }

var (
	diffPage     = newPage[comparison]("diff")
	resourcePage = newPage[resourceHistory]("resource")
)

func (v *visit) diff() error {
	newest, err := v.Inspect.Timeline(v.Context(), v.Caller, lookup.Either(v.StackName()), 0, 3)
	if err != nil {
		return err
	}
	c := comparison{Stack: v.header(newest.Stack, "diff"), To: newest.Stack.Head.Number}
	if at := slices.IndexFunc(newest.Versions, func(v history.Version) bool { return v.Number < c.To }); at >= 0 {
		c.From = newest.Versions[at].Number
	}
	// Whatever is wrong with these two versions, the form stays, for choosing others.
	v.rejected = c.compare(v)
	return diffPage.show(v, fmt.Sprintf("%s from %d to %d", newest.Stack.Name, c.From, c.To), c)
}

func (c *comparison) compare(v *visit) error {
	from, err := v.QueryNumber("from")
	if err != nil {
		return err
	}
	to, err := v.version("to")
	if err != nil || c.To == 0 {
		return err
	}
	c.To = cmp.Or(to, c.To)
	if v.Query("from") != "" {
		c.From = from
	}
	found, err := v.Inspect.Compare(v.Context(), v.Caller, c.Stack.Name, c.From, c.To)
	if err == nil {
		c.Changes = new(v.changes(found.Diff, changesPerPage, pageText))
	}
	return err
}

func (v *visit) blame() error {
	from, err := v.version("from")
	if err != nil {
		return err
	}
	found, err := v.Inspect.Stack(v.Context(), v.Caller, v.StackName())
	if err != nil {
		return err
	}
	h := resourceHistory{Stack: v.header(found, ""), Resource: checkpoint.Label{Address: v.Query("address")}}
	trail := checkpoint.Trail{Text: h.Resource.Address, FormerAddresses: v.Request.URL.Query()["former"]}
	blame, err := v.Inspect.Blame(v.Context(), v.Caller, found.Name, trail, from)
	if err != nil {
		return err
	}
	var touches []touch
	for _, entry := range blame.Entries {
		if entry.Unreadable != "" {
			touches = append(touches, touch{BlameEntry: &entry, Opens: true})
		}
		for i, c := range flatten(found.Name, checkpoint.Diff{Resources: entry.Changes}) {
			touches = append(touches, touch{&entry, c, i == 0})
		}
	}
	weigh := func(t touch) int {
		return t.Change.weigh() + weightOf(t.Unreadable, headline(t.Version.Program.Message), t.Version.Author)
	}
	h.Touches = paging[touch]{items: changesPerPage, bytes: pageText, weigh: weigh}.page(v, touches)
	if blame.Next != 0 && h.Touches.Pager.Next == "" {
		h.Older = with(v.here(), "from", strconv.Itoa(blame.Next), "page", "", "former", "")
		for _, former := range blame.Trail.FormerAddresses {
			h.Older += "&former=" + url.QueryEscape(former)
		}
	}
	return resourcePage.show(v, nameOf(h.Resource), h)
}
