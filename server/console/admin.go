package console

import (
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/stack"
)

type auditList struct {
	Entries       []audit.Entry
	Newest, Older string
}

var auditPage = newPage[auditList]("audit")

func (v *visit) auditLog() error {
	const entriesPerPage = 50
	filter, err := v.auditFilter()
	if err != nil {
		return v.showAgain(err, func(v *visit) error { return auditPage.show(v, "Audit log", auditList{}) })
	}
	found, err := v.Access.AuditPage(v.Context(), v.Caller, filter, entriesPerPage)
	if err != nil {
		return err
	}
	list := auditList{Entries: found.Entries}
	if v.Query("after") != "" {
		list.Newest = with(v.here(), "after", "")
	}
	if next := found.Next.String(); next != "" {
		list.Older = with(v.here(), "after", next)
	}
	return auditPage.show(v, "Audit log", list)
}

func (v *visit) auditFilter() (access.AuditFilter, error) {
	after, err := audit.ParseCursor(v.Query("after"))
	if err != nil {
		return access.AuditFilter{}, err
	}
	pattern, err := stack.ParsePattern(v.field("stack"))
	query := audit.Query{User: v.field("user"), Action: v.field("action"), NewestFirst: true, After: after}
	return access.AuditFilter{Query: query, Pattern: pattern}, err
}
