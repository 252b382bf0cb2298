package console

import (
	"cmp"
	"maps"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/server/internal/web"
)

// A header is the top of each of a stack's pages.
type header struct {
	stacks.Overview
	Tab     string
	caller  access.Caller
	overdue time.Duration
}

func (v *visit) header(stack stacks.Overview, tab string) header {
	return header{stack, tab, v.Caller, v.Updates.LockOverdue()}
}

func (h header) Link() string { return stackLink(h.Name) }

// May decides only which buttons to show. The use cases decide the rest.
func (h header) May(action audit.Action) bool { return h.caller.Can(action, h.Name) }

func (h header) MayUnlock() bool {
	return h.May(audit.BreakLock) || (h.May(audit.BreakOwnLock) && h.Lock.User == h.caller.User)
}

func (h header) LockIsSilent(now time.Time) bool { return stacks.IsSilent(h.Stack, h.Lock.Lock, now) }

func (h header) LockIsOverdue(now time.Time) bool { return now.Sub(h.Lock.TakenAt) >= h.overdue }

func (h header) LockedFor() string {
	return short(strings.ToLower(strings.TrimPrefix(h.Lock.Operation, "OperationType")))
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
	return paging[pair]{parameter: parameter, items: 50, bytes: pageText / 4, weigh: func(p pair) int { return weightOf(p.Name, p.Value) }}
}

func (v *visit) version(name string) (int, error) { return web.OptionalVersion(v.field(name)) }

// id reads an ID from the form or the query. It is nil if they have none, as for the head of a stack without a version.
func (v *visit) id(name string) (uuid.UUID, error) {
	if v.field(name) == uuid.Nil.String() {
		return uuid.Nil, nil
	}
	return web.OptionalID(v.field(name))
}

func (v *visit) download() error {
	number, err := v.version("version")
	refused, invalid := v.id("refused")
	if err := cmp.Or(err, invalid); err != nil {
		return err
	}
	name, which := v.StackName(), stacks.Which{Version: number, Refused: refused}
	state, err := v.Stacks.Export(v.Context(), v.Caller, stacks.Ref{Name: name}, which, v.Origin())
	if err != nil {
		return err
	}
	file := strings.Join([]string{name.Project, name.Stack, strings.ReplaceAll(which.String(), " ", "-")}, "-") + ".json"
	v.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file}))
	return v.Send(state)
}
