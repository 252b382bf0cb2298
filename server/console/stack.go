package console

import (
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

// A header is the top of each of a stack's pages.
type header struct {
	lookup.Stack
	Tab     string
	caller  auth.Caller
	overdue time.Duration
}

func (v *visit) header(of lookup.Stack, tab string) header {
	return header{of, tab, v.Caller, v.Inspect.LockOverdue()}
}

func (h header) Link() string { return stackLink(h.Name) }

// May decides only which buttons to show. The use cases decide the rest.
func (h header) May(action audit.Action) bool { return h.caller.Can(action, h.Name) }

func (h header) MayUnlock() bool {
	return h.May(audit.BreakLock) || (h.May(audit.BreakOwnLock) && h.Lock.User == h.caller.User)
}

func (h header) LockIsOverdue(now time.Time) bool { return now.Sub(h.Lock.TakenAt) >= h.overdue }

func (h header) LockedFor() string {
	return short(strings.ToLower(strings.TrimPrefix(h.Lock.Operation, "OperationType")))
}

// A tagLink leads to the stacks that have a tag.
type tagLink struct{ Text, Link string }

// chosenTags returns a few of the tags that people have set. The Pulumi CLI's own all have a colon.
func chosenTags(tags stack.Tags) (links []tagLink) {
	const most = 5
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		if !strings.Contains(name, ":") && len(links) < most {
			text := strings.TrimSuffix(name+"="+tags[name], "=")
			links = append(links, tagLink{Text: clip(text, 40), Link: with("", "q", text)})
		}
	}
	return links
}

// A pair is a name with its value.
type pair struct{ Name, Value string }

func sortedPairs[T any](all map[string]T, show func(T) string) (pairs []pair) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, pair{name, show(all[name])})
	}
	return pairs
}

func pairPaging(parameter string) paging[pair] {
	weigh := func(p pair) int { return weightOf(p.Name, p.Value) }
	return paging[pair]{parameter: parameter, items: 50, bytes: pageText / 4, weigh: weigh}
}

func (v *visit) version(name string) (int, error) { return web.OptionalVersion(v.field(name)) }

// id reads an ID from the form or the query. It is nil if they have none, as for the head of a stack without a version.
func (v *visit) id(name string) (uuid.UUID, error) {
	if v.field(name) == uuid.Nil.String() {
		return uuid.Nil, nil
	}
	return web.OptionalID(v.field(name))
}

// which returns the state that the query picks.
func (v *visit) which() (inspect.Which, error) {
	number, err := v.version("version")
	if err != nil {
		return inspect.Which{}, err
	}
	refused, err := v.id("refused")
	return inspect.Which{Version: number, Refused: refused}, err
}

func (v *visit) download() error {
	which, err := v.which()
	if err != nil {
		return err
	}
	name := v.StackName()
	state, err := v.Inspect.Export(v.Context(), v.Caller, lookup.Either(name), which, v.Origin())
	if err != nil {
		return err
	}
	file := fmt.Sprintf("%s-%s-%s.json", name.Project, name.Stack, strings.ReplaceAll(which.String(), " ", "-"))
	v.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file}))
	return v.Send(state)
}
