package console

import (
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/outcome"
)

// A runCard is how one kind of upkeep stands.
type runCard struct {
	outcome.Status
	Title, Command string
}

type backupsView struct {
	Cards []runCard
	doctor.Report
}

var backupsPage = newPage[backupsView]("backups")

func (v *visit) backups() error {
	report, err := v.Doctor.Overview(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	return backupsPage.show(v, "Backups", backupsView{Report: report, Cards: []runCard{
		{report.Runs.Backup, "Last backup", "statekeep serve --backup-to URL"},
		{report.Runs.Drill, "Last restore drill", "statekeep drill URL"},
		{report.Runs.Verify, "Last verify", "statekeep verify"},
	}})
}
