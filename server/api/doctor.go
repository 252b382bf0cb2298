package api

import (
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) examine(x *web.Exchange) error {
	report, err := a.Doctor.Examine(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, DiagnosisOf(report))
}

// DiagnosisOf returns a report in the API's terms, in which the command doctor also prints one of its own.
func DiagnosisOf(report doctor.Report) client.Diagnosis {
	return client.Diagnosis{
		Findings: convert(report.Findings, func(f doctor.Finding) client.Finding {
			return client.Finding{
				Check: string(f.Check), Danger: f.Check.IsDanger(), Problem: f.Problem, Remedy: f.Remedy,
			}
		}),
		Unchecked: report.Unchecked,
		Backup:    runStatusOf(report.Runs.Backup),
		Drill:     runStatusOf(report.Runs.Drill),
		Verify:    runStatusOf(report.Runs.Verify),
	}
}

func runStatusOf(status outcome.Status) client.RunStatus {
	return client.RunStatus{
		Pass: runOf(status.Pass), Unproven: runOf(status.Unproven), Failure: runOf(status.Failure),
		DueBy: status.DueBy, Overdue: status.IsOverdue,
	}
}

func runOf(o *outcome.Outcome) *client.Run {
	if o == nil {
		return nil
	}
	return &client.Run{At: o.At, File: o.File, Cause: string(o.Cause), Detail: o.Detail}
}
