package console

import (
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/stack"
)

type auditList struct {
	Entries       []audit.Entry
	Newest, Older string
}

// A check is one kind of upkeep, with its last pass and its last failure, which may be nil.
type check struct {
	action         audit.Action
	Title, Command string
	Pass, Failure  *outcome.Outcome
	// fresh is how long a pass counts for, as in the example alert rules.
	fresh time.Duration
}

var (
	auditPage   = newPage[auditList]("audit")
	backupsPage = newPage[[]check]("backups")
)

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

func (v *visit) backups() error {
	outcomes, err := v.Inspect.Outcomes(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	checks := []check{
		{action: audit.BackUp, Title: "Last backup", Command: "statekeep backup create FILE", fresh: 26 * time.Hour},
		{action: audit.Drill, Title: "Last restore drill", Command: "statekeep drill", fresh: 8 * 24 * time.Hour},
		{action: audit.Verify, Title: "Last verify", Command: "statekeep verify"},
	}
	for i, c := range checks {
		for _, o := range outcomes {
			if o.Action == c.action && o.Passed {
				checks[i].Pass = &o
			} else if o.Action == c.action {
				checks[i].Failure = &o
			}
		}
	}
	return backupsPage.show(v, "Backups", checks)
}

// Failing reports whether the last run failed.
func (c check) Failing() bool {
	return c.Failure != nil && (c.Pass == nil || !c.Pass.At.After(c.Failure.At))
}

func (c check) Stale(now time.Time) bool { return c.fresh > 0 && now.Sub(c.Pass.At) > c.fresh }
