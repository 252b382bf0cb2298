package console

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/stack"
)

type auditList struct {
	Entries []auditLine
	// Newest and Older lead to other pages.
	Newest, Older string
}

func (auditList) Actions() []audit.Action { return audit.Actions() }

type auditLine struct {
	audit.Entry
	// Present is what the entry's stack is called now. It is nil if that has no page.
	Present *stack.Name
}

var auditPage = newPage[auditList]("audit")

func (v *visit) auditLog() error {
	filter, err := v.auditFilter()
	if err != nil {
		return v.showAgain(err, func(v *visit) error { return auditPage.show(v, "Audit log", auditList{}) })
	}
	found, err := v.findEntries(filter)
	if err != nil {
		return err
	}
	var list auditList
	list.Entries, err = v.auditLines(found.Entries)
	if err != nil {
		return err
	}
	if v.Query("after") != "" {
		list.Newest = with(v.here(), "after", "")
	}
	if next := found.Next.String(); next != "" {
		list.Older = with(v.here(), "after", next)
	}
	return auditPage.show(v, "Audit log", list)
}

// findEntries takes a stack's name or pattern for part of a name, in any case, if it finds nothing as it is.
func (v *visit) findEntries(filter access.AuditFilter) (access.AuditPage, error) {
	const entriesPerPage = 50
	found, err := v.Access.AuditPage(v.Context(), v.Caller, filter, entriesPerPage)
	if err != nil || len(found.Entries) > 0 || filter.Pattern.All() {
		return found, err
	}
	filter.Pattern = stack.Pattern{}
	filter.Word = v.field("stack")
	return v.Access.AuditPage(v.Context(), v.Caller, filter, entriesPerPage)
}

func (v *visit) auditLines(entries []audit.Entry) ([]auditLine, error) {
	ids := make([]uuid.UUID, len(entries))
	for i, entry := range entries {
		ids[i] = entry.StackID
	}
	names, err := v.Inspect.PresentNames(v.Context(), v.Caller, ids)
	if err != nil {
		return nil, err
	}
	lines := make([]auditLine, len(entries))
	for i, entry := range entries {
		lines[i].Entry = entry
		if name, exists := names[entry.StackID]; exists {
			lines[i].Present = &name
		}
	}
	return lines, nil
}

func (v *visit) auditFilter() (filter access.AuditFilter, err error) {
	filter.Query = audit.Query{User: v.field("user"), NewestFirst: true}
	if action := v.field("action"); action != "" {
		filter.Among = audit.ActionsCalled(action)
		if len(filter.Among) == 0 {
			return filter, fault.Invalid.Errorf("no action is called %.50q: choose one from the list", action)
		}
	}
	filter.After, err = audit.ParseCursor(v.Query("after"))
	if err != nil {
		return filter, err
	}
	filter.Since, err = v.moment("since")
	if err != nil {
		return filter, err
	}
	filter.Until, err = v.moment("until")
	if err != nil {
		return filter, err
	}
	if text := v.field("stack"); !strings.Contains(text, "/") {
		filter.Word = strings.Trim(text, "*")
		return filter, nil
	}
	filter.Pattern, err = stack.ParsePattern(v.field("stack"))
	return filter, err
}

// moment reads a time from the form. It is zero for an empty field.
func (v *visit) moment(name string) (time.Time, error) {
	if v.field(name) == "" {
		return time.Time{}, nil
	}
	now, err := v.Inspect.Now(v.Context())
	if err != nil {
		return time.Time{}, err
	}
	at, err := period.ParseMoment(v.field(name), now)
	if err != nil {
		return time.Time{}, fault.Invalid.Errorf("%v", err)
	}
	return at, nil
}
