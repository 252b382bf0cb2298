package outcome

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/duty"
	"github.com/statekeep/statekeep/internal/period"
)

// A Status is how the backups, the drills or the verifications of a store stand. Each outcome may be nil.
type Status struct {
	Action audit.Action
	// Pass is the last that counts as proof. Unproven came after it, and no run has made up for Failure.
	Pass, Unproven, Failure *Outcome
	// Every is that of the servers' schedule, or 0.
	Every time.Duration
	// DueBy is when the next pass is late. It is zero where none is expected.
	DueBy time.Time
	// IsOverdue is set after DueBy, and IsReported once the webhooks have heard of that.
	IsOverdue, IsReported bool
}

// Statuses are all of a store's.
type Statuses struct{ Backup, Drill, Verify Status }

// All returns them in order.
func (s Statuses) All() []Status { return []Status{s.Backup, s.Drill, s.Verify} }

// Without a schedule, a pass is expected as often as by the example alert rules.
const (
	usualBackupAge = 26 * time.Hour
	usualDrillAge  = 8 * period.Day
)

// ReadStatuses returns how a store stands at a time.
func ReadStatuses(ctx context.Context, q catalog.Querier, now time.Time) (Statuses, error) {
	outcomes, err := Latest(ctx, q)
	if err != nil {
		return Statuses{}, err
	}
	backups, err := duty.ScheduleOf(ctx, q, duty.Backup, now)
	if err != nil {
		return Statuses{}, err
	}
	drills, err := duty.ScheduleOf(ctx, q, duty.Drill, now)
	if err != nil {
		return Statuses{}, err
	}
	return Statuses{
		Backup: statusOf(audit.BackUp, outcomes).expecting(backups, usualBackupAge, now),
		Drill:  statusOf(audit.Drill, outcomes).expecting(drills, usualDrillAge, now),
		Verify: statusOf(audit.Verify, outcomes),
	}, nil
}

func statusOf(action audit.Action, newestFirst []Outcome) Status {
	newest := func(verdict Verdict) *Outcome {
		for _, o := range newestFirst {
			if o.Action == action && o.Verdict == verdict {
				return &o
			}
		}
		return nil
	}
	status := Status{
		Action: action, Pass: newest(Passed), Unproven: newest(Unproven), Failure: newest(Failed),
		IsReported: newest(Overdue) != nil,
	}
	for _, o := range newestFirst {
		// A later pass of an older backup does not make the proof any fresher.
		if o.Action == action && o.Verdict == Passed && o.AsOf.After(status.Pass.AsOf) {
			status.Pass = &o
		}
	}
	return status
}

func (s Status) expecting(schedule duty.Schedule, usualAge time.Duration, now time.Time) Status {
	from := schedule.Since
	if s.Pass != nil && s.Pass.At.After(from) {
		from = s.Pass.At
	}
	if from.IsZero() {
		return s
	}
	s.Every = schedule.Every
	s.DueBy = from.Add(usualAge)
	if s.Every > 0 {
		const leastGrace, mostGrace = 15 * time.Minute, period.Day
		s.DueBy = from.Add(s.Every + min(max(s.Every/12, leastGrace), mostGrace))
	}
	s.IsOverdue = now.After(s.DueBy)
	return s
}

// Delay says how long it has been without a pass, and what is known of the reason.
func (s Status) Delay() string {
	delay := "none has ever passed"
	if s.Pass != nil {
		delay = "none has passed since " + s.Pass.At.Format(time.RFC3339)
	}
	switch {
	case s.Failure != nil:
		return delay + ". The last failure: " + s.Failure.Describe()
	case s.Unproven != nil:
		return delay + ". The last one is no proof: " + s.Unproven.Describe()
	case s.Pass != nil:
		return delay + ". The last good one: " + s.Pass.Describe()
	}
	return delay
}
