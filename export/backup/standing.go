package backup

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/outcome"
)

// A standing is what has been done so far in the place of a schedule.
type standing struct {
	now time.Time
	// newest is zero if the place has no backup of the whole store, or cannot be listed.
	newest dated
	// Each of these is the newest of its kind, or zero.
	backupFailure, drill, drillFailure outcome.Outcome
}

func (s *Scheduler) readStanding(ctx context.Context, dir directory) (standing, error) {
	now, err := s.store.Catalog.Now(ctx)
	if err != nil {
		return standing{}, err
	}
	outcomes, err := outcome.Latest(ctx, s.store.Catalog)
	if err != nil {
		return standing{}, err
	}
	at := standing{now: now}
	for _, o := range slices.Backward(outcomes) {
		switch {
		case !strings.HasPrefix(o.File, dir.pathOf("")) || o.Verdict == outcome.Overdue:
		case o.Action == audit.BackUp && o.Verdict == outcome.Failed:
			at.backupFailure = o
		case o.Action == audit.Drill && o.Verdict == outcome.Failed:
			at.drill = o
			at.drillFailure = o
		case o.Action == audit.Drill:
			at.drill = o
		}
	}
	series, _ := dir.listSeries(ctx) // The backup that is then due meets the same error, and reports it.
	for _, backup := range series[seriesOf(s.store.ID, "")] {
		if !backup.asOf.After(now) { // A clock that was once wrong must not put off all backups.
			at.newest = backup
		}
	}
	return at, nil
}

func (s standing) isBackupDue(every time.Duration) bool {
	pause := min(every, retryAfter)
	if s.now.Sub(s.backupFailure.At) < pause {
		return false
	}
	age := s.now.Sub(s.newest.asOf)
	isDamaged := s.drillFailure.Cause == outcome.Damaged && !s.hasNewerThan(s.drillFailure)
	return age >= every || (isDamaged && age >= pause)
}

func (s standing) isDrillDue(every time.Duration) bool {
	if every == 0 || s.newest.name == "" {
		return false
	}
	failure := s.drillFailure
	mayPassNow := s.hasNewerThan(failure) || failure.Cause == outcome.Unreachable || failure.Cause == outcome.Other
	isRetry := failure.Verdict != "" && mayPassNow && s.now.Sub(s.drill.At) >= retryAfter
	return isRetry || s.now.Sub(s.drill.At) >= every
}

func (s standing) hasNewerThan(drilled outcome.Outcome) bool {
	return s.newest.asOf.After(drilled.AsOf)
}
