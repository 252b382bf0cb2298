package backup

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/duty"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

const (
	// DefaultEvery is how often a server backs up and drills, unless it is told otherwise.
	DefaultEvery = 24 * time.Hour
	// lookEvery is how often a server looks whether anything is due.
	lookEvery = time.Minute
	// retryAfter keeps a failure that lasts from flooding the webhooks.
	retryAfter = time.Hour
)

// A Schedule says how the servers back their store up.
type Schedule struct {
	// To is a folder, or a prefix in a bucket. Without one, nothing is scheduled.
	To string
	// With a DrillEvery of 0, no backup is drilled.
	Every, DrillEvery time.Duration
	Keep              Retention
}

// Validate says what is wrong with the schedule's place, without contacting it.
func (s Schedule) Validate(ctx context.Context) error {
	_, err := openDirectory(ctx, s.To)
	return err
}

// A Scheduler is one server's part in a schedule. What is due follows from the backups and the outcomes that there are,
// so any server can go on where another stopped.
type Scheduler struct {
	schedule Schedule
	store    *store.Store
	serve    func(*store.Store) http.Handler

	lookedAt time.Time
	failure  error
}

// NewScheduler returns the scheduler. serve is as for a [Drill].
func NewScheduler(schedule Schedule, of *store.Store, serve func(*store.Store) http.Handler) *Scheduler {
	return &Scheduler{schedule: schedule, store: of, serve: serve}
}

// Tend backs up and drills, if that is due and no other server is at it. Between looks it returns the last one's error.
func (s *Scheduler) Tend(ctx context.Context) error {
	now, err := s.store.Catalog.Now(ctx)
	if err != nil {
		return err
	}
	if now.Sub(s.lookedAt) >= min(lookEvery, s.schedule.Every) {
		s.failure = s.look(ctx, now)
	}
	return s.failure
}

func (s *Scheduler) look(ctx context.Context, now time.Time) error {
	db := s.store.Catalog
	rows, err := registry.List(ctx, db, registry.Query{Limit: 1})
	if err != nil || len(rows) == 0 {
		return err // A backup of no stack would be refused.
	}
	s.lookedAt = now
	if err := duty.Announce(ctx, db, duty.Backup, s.schedule.Every); err != nil {
		return err
	}
	if s.schedule.DrillEvery > 0 {
		if err := duty.Announce(ctx, db, duty.Drill, s.schedule.DrillEvery); err != nil {
			return err
		}
	}
	// One duty covers both, so that no server prunes the backup which another is drilling.
	err = duty.Do(ctx, db, duty.Backup, s.doWhatIsDue)
	if errors.Is(err, duty.ErrBusy) {
		return nil
	}
	return err
}

func (s *Scheduler) doWhatIsDue(ctx context.Context) error {
	dir, err := directoryAt(ctx, s.schedule.To)
	if err != nil {
		return err
	}
	defer dir.files.Close()
	at, err := s.readStanding(ctx, dir)
	if err != nil {
		return err
	}
	if loss, isNew := at.unreportedLoss(); isNew {
		if err := s.saveBackupOutcome(ctx, loss); err != nil {
			return err
		}
		at.learn(loss)
	}
	if at.isBackupDue(s.schedule.Every) {
		if err := s.backUp(ctx, dir); err != nil {
			return err
		}
		at, err = s.readStanding(ctx, dir)
		if err != nil {
			return err
		}
	}
	if at.isDrillDue(s.schedule.DrillEvery) {
		return s.drill(ctx, dir.fileAt(at.newest().name))
	}
	return nil
}

var byServer = export.Options{Operator: upkeep.ServerOperator}

// backUp fails only if the outcome was not saved. A server that stops saves none, since another will do the work.
func (s *Scheduler) backUp(ctx context.Context, dir directory) error {
	report, err := createAt(ctx, byServer, s.store, place{dir: dir}, s.schedule.Keep)
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return s.saveBackupOutcome(ctx, report.outcome(dir.pathOf(""), err))
}

func (s *Scheduler) saveBackupOutcome(ctx context.Context, result outcome.Outcome) error {
	logOutcome(ctx, result)
	return s.store.Upkeep.SaveOutcome(ctx, byServer.Operator, result, true)
}

func (s *Scheduler) drill(ctx context.Context, kept place) error {
	run := &drillRun{Drill: Drill{Location: s.store.Location, Serve: s.serve}, options: byServer, live: s.store}
	run.judge(ctx, func(ctx context.Context) error { return run.drillAt(ctx, kept) })
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	run.leaveNote(ctx)
	logOutcome(ctx, run.outcome())
	return run.saveVerdict(ctx, s.store)
}

func logOutcome(ctx context.Context, o outcome.Outcome) {
	level := zerolog.InfoLevel
	if o.Verdict == outcome.Failed {
		level = zerolog.ErrorLevel
	}
	zerolog.Ctx(ctx).WithLevel(level).Str("verdict", string(o.Verdict)).Str("file", o.File).Str("detail", o.Detail).
		Msg(string(o.Action))
}
