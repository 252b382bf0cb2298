package api

import (
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) auditLog(x *web.Exchange) error {
	filter, err := auditFilter(x)
	if err != nil {
		return err
	}
	limit, err := pageSize(x, client.LargestAuditPage)
	if err != nil {
		return err
	}
	page, err := a.Access.AuditPage(x.Context(), x.Caller, filter, limit)
	if err != nil {
		return err
	}
	return web.Reply(x, client.AuditPage{
		Entries: convert(page.Entries, entryOf),
		Next:    page.Next.String(),
		Now:     page.Now,
	})
}

func auditFilter(x *web.Exchange) (access.AuditFilter, error) {
	pattern, err := stack.ParsePattern(x.Query("pattern"))
	if err != nil {
		return access.AuditFilter{}, err
	}
	after, err := audit.ParseCursor(x.Query("after"))
	if err != nil {
		return access.AuditFilter{}, err
	}
	since, err := optionalTime(x, "since")
	if err != nil {
		return access.AuditFilter{}, err
	}
	until, err := optionalTime(x, "until")
	if err != nil {
		return access.AuditFilter{}, err
	}
	return access.AuditFilter{Pattern: pattern, Query: audit.Query{
		User:        x.Query("user"),
		Token:       x.Query("token"),
		Action:      x.Query("action"),
		Since:       since,
		Until:       until,
		After:       after,
		NewestFirst: true,
	}}, nil
}

func optionalTime(x *web.Exchange, name string) (time.Time, error) {
	text := x.Query(name)
	if text == "" {
		return time.Time{}, nil
	}
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return parsed, fault.Invalid.Errorf("%s must be a time such as 2026-01-31T08:00:00Z, not %.50q", name, text)
	}
	return parsed, nil
}

func entryOf(e audit.Entry) client.AuditEntry {
	return client.AuditEntry{
		ID:        e.ID.String(),
		At:        e.At,
		Action:    string(e.Action),
		User:      e.Actor.User,
		Token:     e.Actor.Token,
		Address:   e.Actor.Address,
		RequestID: e.Actor.RequestID,
		Stack:     e.StackName,
		Detail:    e.Detail,
	}
}
