package backup

import (
	"cmp"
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
	dir directory
	// series is that of the whole store.
	series string
	// backups are those of the series, the oldest first. Only the newest has had its notes read.
	backups []shelved
	// isListed is false if the place cannot be listed. The backup that is then due meets the same error, and reports
	// it.
	isListed bool
	// Each of these is the newest of its kind, or zero.
	backup, backupFailure, drill, drillFailure outcome.Outcome
}

func (s *Scheduler) readStanding(ctx context.Context, dir directory) (standing, error) {
	outcomes, err := outcome.Latest(ctx, s.store.Catalog)
	if err != nil {
		return standing{}, err
	}
	series := seriesOf(s.store.ID, "")
	backups, listErr := dir.listShelved(ctx, series)
	now, err := s.store.Catalog.Now(ctx)
	if err != nil {
		return standing{}, err
	}
	// A clock that was once wrong must not put off all backups.
	backups = slices.DeleteFunc(backups, func(backup shelved) bool { return backup.asOf.After(now) })
	if len(backups) > 0 {
		listErr = dir.readNotes(ctx, &backups[len(backups)-1])
	}
	at := standing{now: now, dir: dir, series: series, backups: backups, isListed: listErr == nil}
	for _, o := range slices.Backward(outcomes) {
		at.learn(o)
	}
	return at, nil
}

func (s *standing) learn(o outcome.Outcome) {
	switch {
	case o.Place() != s.dir.pathOf("") || o.Verdict == outcome.Overdue:
	case o.Action == audit.BackUp && o.Verdict == outcome.Failed:
		s.backupFailure = o
	case o.Action == audit.BackUp:
		s.backup = o
	case o.Action == audit.Drill && !s.wasOvertaken(o):
		s.drill = o
		if o.Verdict == outcome.Failed {
			s.drillFailure = o
		}
	}
}

// wasOvertaken reports whether there was a newer backup than the one that a drill tried.
func (s *standing) wasOvertaken(drill outcome.Outcome) bool {
	return slices.ContainsFunc(s.backups, func(backup shelved) bool {
		return backup.asOf.After(drill.AsOf) && backup.asOf.Before(drill.At)
	})
}

// newest is zero if there is no backup.
func (s *standing) newest() shelved {
	if len(s.backups) == 0 {
		return shelved{}
	}
	return s.backups[len(s.backups)-1]
}

// isGone reports whether an outcome is about a backup of the series that is not in its place.
func (s *standing) isGone(o outcome.Outcome) bool {
	name, _ := parseDated(strings.TrimPrefix(o.File, o.Place()))
	isIt := func(backup shelved) bool { return backup.name == name.name }
	return s.isListed && name.series == s.series && !slices.ContainsFunc(s.backups, isIt)
}

// unreportedLoss returns the failure to save if the newest backup has gone or is damaged, and no outcome says so yet.
func (s *standing) unreportedLoss() (outcome.Outcome, bool) {
	newest := s.newest()
	file := s.dir.pathOf(newest.name)
	switch {
	case s.backupFailure.Verdict != "":
	case s.isGone(s.backup) && !newest.asOf.After(s.backup.AsOf):
		return lossOf(s.backup.File, s.backup.AsOf, outcome.Missing, "the newest backup is no longer there"), true
	case newest.isDamaged() && s.drillFailure.File != file:
		return lossOf(file, newest.asOf, outcome.Damaged, "the newest backup has been damaged"), true
	}
	return outcome.Outcome{}, false
}

func lossOf(file string, asOf time.Time, cause outcome.Cause, detail string) outcome.Outcome {
	return outcome.Outcome{
		Action: audit.BackUp, Verdict: outcome.Failed, File: file, AsOf: asOf, Cause: cause, Detail: detail,
	}
}

func (s *standing) isBackupDue(every time.Duration) bool {
	pause := min(every, retryAfter)
	failure := s.backupFailure
	if s.now.Sub(cmp.Or(failure.AsOf, failure.At)) < pause {
		return false
	}
	// A run that failed and still left a whole file is not tried again, since such runs remove no older backup.
	age := s.now.Sub(s.newest().asOf)
	return age >= every || s.isGone(failure) || (s.newest().isDamaged() && age >= pause)
}

func (s *standing) isDrillDue(every time.Duration) bool {
	if every == 0 || len(s.backups) == 0 {
		return false
	}
	age := s.now.Sub(s.drill.At)
	failure := s.drillFailure
	if failure.Verdict == "" {
		return age >= every || s.isGone(s.drill)
	}
	isOfOlder := s.newest().asOf.After(failure.AsOf)
	mayPassNow := isOfOlder || failure.Cause == outcome.Unreachable || failure.Cause == outcome.Other
	return age >= every || (mayPassNow && age >= retryAfter)
}
