package console

import (
	"context"
	"slices"
	"time"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/stack"
)

// A runCard is how one kind of upkeep stands.
type runCard struct {
	outcome.Status
	Title, Command string
}

type backupsView struct {
	Cards    []runCard
	Findings []doctor.Finding
	// Backups is nil where they are not the caller's to see, or ListProblem says why they cannot be listed.
	Backups     *paged[backup.Listed]
	ListProblem error
	IsScheduled bool
}

type diagnosis struct {
	Findings  paged[doctor.Finding]
	Unchecked []string
}

var (
	backupsPage = newPage[backupsView]("backups")
	doctorPage  = newPage[diagnosis]("doctor")
)

func (v *visit) backups() error {
	report, err := v.Doctor.Overview(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	view := backupsView{IsScheduled: v.Backups.IsScheduled(), Cards: []runCard{
		{report.Runs.Backup, "Last backup", "statekeep serve --backup-to URL"},
		{report.Runs.Drill, "Last restore drill", "statekeep drill URL"},
		{report.Runs.Verify, "Last verify", "statekeep verify"},
	}}
	view.Findings = slices.DeleteFunc(report.Findings, func(f doctor.Finding) bool { return !f.Check.IsAboutBackups() })
	if view.IsScheduled && v.Caller.CanOn(audit.Examine, stack.Pattern{}) {
		view.Backups, view.ListProblem = v.listBackups()
	}
	return backupsPage.show(v, "Backups", view)
}

// listBackups gives up early, since the rest of the page matters most when their bucket is down.
func (v *visit) listBackups() (*paged[backup.Listed], error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(v.Context(), patience)
	defer cancel()
	listing, err := v.Backups.List(ctx, v.Caller)
	if err != nil {
		v.NoteFailure(err)
		return nil, err
	}
	slices.Reverse(listing.Backups)
	return new(paging[backup.Listed]{items: 30}.page(v, listing.Backups)), nil
}

func (v *visit) doctor() error {
	report, err := v.Doctor.Examine(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	findings := paging[doctor.Finding]{items: 50}.page(v, report.Findings)
	return doctorPage.show(v, "Doctor", diagnosis{Findings: findings, Unchecked: report.Unchecked})
}

// A glance is what the list of stacks says of the doctor's findings.
type glance struct {
	// Dangers counts those that could cost data.
	Dangers  int
	HasDoubt bool
}

// glance is zero for a caller who may not see the findings.
func (v *visit) glance() (glance, error) {
	if !v.Caller.CanOn(audit.Examine, stack.Pattern{}) {
		return glance{}, nil
	}
	report, err := v.Doctor.Overview(v.Context(), v.Caller)
	var g glance
	for _, finding := range report.Findings {
		if finding.Check.IsDanger() {
			g.Dangers++
		}
		g.HasDoubt = g.HasDoubt || finding.Check == doctor.Doubt
	}
	return g, err
}
