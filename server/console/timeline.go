package console

import (
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

const versionsPerPage = 50

type timeline struct {
	Stack   header
	Chart   chart
	Entries []entry
	// Newer and Older lead to the pages beside this one.
	Newer, Older string
	Refused      paged[history.Version]
	Tags         paged[pair]
	Rules        paged[stack.StandingRule]
	// HolderIsRevoked is as in an [inspect.Timeline].
	HolderIsRevoked bool
	// Head is the newest version, and Stuck an update that has ended and not become one. They are on the first page
	// only.
	Head, Stuck *history.Version
}

type entry struct {
	history.Version
	Growth         int
	Pinned, IsHead bool
	// Removed counts the versions just before it that are no longer kept.
	Removed int
}

var timelinePage = newPage[timeline]("timeline")

func (v *visit) timeline() error {
	wanted, err := v.version("version")
	if err != nil {
		return err
	}
	number, err := v.QueryNumber("page")
	if err != nil {
		return err
	}
	if wanted != 0 {
		return v.redirect(versionLink(v.StackName(), wanted))
	}
	number = max(1, number)
	skip := (number - 1) * versionsPerPage
	found, err := v.Inspect.Timeline(v.Context(), v.Caller, lookup.Either(v.StackName()), skip, versionsPerPage)
	if err != nil {
		return err
	}
	known := number
	if found.Before != nil {
		known++
	}
	beside := v.pager("page", number, known)
	t := timeline{
		Stack: v.header(found.Stack, "history"), Chart: chartOf(found), Newer: beside.Previous, Older: beside.Next,
		Refused: paging[history.Version]{parameter: "refused", items: 10}.page(v, found.Refused),
		Tags:    pairPaging("tags").page(v, sortedPairs(found.Stack.Tags, long)),
		Rules:   rulePaging.page(v, found.Stack.Rules.InForce(found.Stack.Name)),

		HolderIsRevoked: found.HolderIsRevoked,
	}
	for i, version := range found.Versions {
		e := entry{
			Version: version, Removed: version.Number - 1,
			Pinned: slices.Contains(found.Stack.Pins, version.Number), IsHead: version.ID == found.Stack.Head.ID,
		}
		if growth := found.Growth(i); growth != nil {
			e.Growth = *growth
		}
		if found.Older(i) != nil {
			e.Removed -= found.Older(i).Number
		}
		t.Entries = append(t.Entries, e)
		if e.IsHead {
			t.Head = &version
		} else if version.Unfolded && version.Result != history.Running {
			t.Stuck = &version
		}
	}
	return timelinePage.show(v, found.Stack.Name.String(), t)
}
