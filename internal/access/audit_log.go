package access

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// An AuditFilter selects entries of the audit log.
type AuditFilter struct {
	audit.Query
	// Pattern, unless zero, leaves out the entries about no stack too. Org does not.
	Pattern stack.Pattern
	Org     string
	// Word, unless empty, leaves out the entries that do not have it in their stack's name, in any case. A * in
	// Word stands for any text.
	Word string
}

// AuditLog yields the entries about the stacks that the caller is admin of. An admin of all also gets those about none.
// A stack's entries from before a rename count under its present name too. Reading is not audited, or following the
// log would feed it.
func (s *Service) AuditLog(
	ctx context.Context, caller auth.Caller, filter AuditFilter,
) (iter.Seq2[audit.Entry, error], error) {
	if err := s.admit(ctx, caller.CheckSomewhere(audit.ReadAudit)); err != nil {
		return nil, err
	}
	names, err := s.presentNames(ctx, caller, &filter)
	if err != nil {
		return nil, err
	}
	return func(yield func(audit.Entry, error) bool) {
		for page, err := range audit.Pages(ctx, s.db, filter.Query) {
			if err != nil {
				yield(audit.Entry{}, err)
				return
			}
			for _, entry := range page {
				if filter.shows(caller, entry, names) && !yield(entry, nil) {
					return
				}
			}
		}
	}, nil
}

// presentNames returns the names of the stacks that the filter may need, by their IDs. For one name, it also narrows
// the filter's query to that stack.
func (s *Service) presentNames(
	ctx context.Context, caller auth.Caller, filter *AuditFilter,
) (map[uuid.UUID]stack.Name, error) {
	if name, isOne := filter.Pattern.Name(); isOne {
		row, exists, err := registry.ByName(ctx, s.db, name)
		if err != nil {
			return nil, err
		}
		filter.Stack = audit.Subject{Name: name.String(), ID: row.ID}
		if !exists {
			filter.Stack.ID, err = audit.LastCalled(ctx, s.db, name)
		}
		return map[uuid.UUID]stack.Name{row.ID: row.Name}, err
	}
	if filter.Pattern.All() && filter.Org == "" && filter.Word == "" && caller.CanOn(audit.ReadAudit, stack.Pattern{}) {
		return nil, nil
	}
	rows, err := registry.All(ctx, s.db)
	names := make(map[uuid.UUID]stack.Name, len(rows))
	for _, row := range rows {
		names[row.ID] = row.Name
	}
	return names, err
}

func (f AuditFilter) shows(caller auth.Caller, entry audit.Entry, presentNames map[uuid.UUID]stack.Name) bool {
	parts := strings.Split(entry.StackName, "/")
	if len(parts) != 3 {
		return f.Pattern.All() && f.Word == "" && caller.CanOn(audit.ReadAudit, stack.Pattern{})
	}
	names := []stack.Name{{Org: parts[0], Project: parts[1], Stack: parts[2]}}
	if present, exists := presentNames[entry.StackID]; exists && entry.StackID != uuid.Nil {
		names = append(names, present)
	}
	isWanted := func(name stack.Name) bool {
		isSelected := f.Stack != audit.Subject{} || f.Pattern.Matches(name)
		return isSelected && f.hasWord(name) && (f.Org == "" || f.Org == name.Org) && caller.Can(audit.ReadAudit, name)
	}
	return slices.ContainsFunc(names, isWanted)
}

func (f AuditFilter) hasWord(name stack.Name) bool {
	rest := strings.ToLower(name.String())
	for part := range strings.SplitSeq(strings.ToLower(f.Word), "*") {
		_, after, isThere := strings.Cut(rest, part)
		if !isThere {
			return false
		}
		rest = after
	}
	return true
}

// An AuditPage is part of the audit log.
type AuditPage struct {
	Entries []audit.Entry
	// Next is the After of the following page, or zero on the last.
	Next audit.Cursor
	// Now is the time by the log's clock, from before it was read.
	Now time.Time
}

// AuditPage returns the first of [Service.AuditLog]. limit must be at least 1.
func (s *Service) AuditPage(
	ctx context.Context, caller auth.Caller, filter AuditFilter, limit int,
) (page AuditPage, _ error) {
	entries, err := s.AuditLog(ctx, caller, filter)
	if err != nil {
		return page, err
	}
	page.Now, err = s.db.Now(ctx)
	if err != nil {
		return page, err
	}
	for entry, err := range entries {
		if err != nil {
			return page, err
		}
		if len(page.Entries) == limit {
			page.Next = page.Entries[limit-1].Cursor()
			break
		}
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}
