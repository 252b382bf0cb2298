package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/store"
)

// judge runs the drill, and completes the report.
func (r *drillRun) judge(ctx context.Context, drill func(context.Context) error) {
	r.report.At = r.now(ctx)
	if err := drill(ctx); err != nil {
		r.fail(err)
	}
	slices.Sort(r.report.FailedStacks)
	r.report.Passed = len(r.report.Problems) == 0
	switch {
	case r.failure != nil:
		r.report.Verdict = outcome.Failed
		r.report.Cause = outcome.CauseOf(r.failure)
	case !r.report.Passed:
		r.report.Verdict = outcome.Failed
		r.report.Cause = outcome.Stacks
	case r.report.Caveat != "":
		r.report.Verdict = outcome.Unproven
	default:
		r.report.Verdict = outcome.Passed
	}
}

// now goes by the live store's clock if it can, as the names of backups do.
func (r *drillRun) now(ctx context.Context) time.Time {
	if r.live != nil {
		if now, err := r.live.Catalog.Now(ctx); err == nil {
			return now
		}
	}
	return time.Now().UTC()
}

// leaveNote puts the verdict beside the backup. A pass of only some of its stacks is no verdict on it, and neither is
// a wrong key or an interruption.
func (r *drillRun) leaveNote(ctx context.Context) {
	isPartialPass := r.report.Passed && !r.options.Pattern.All()
	if r.kept.name == "" || isPartialPass || errors.Is(r.failure, archive.ErrWrongKey) || ctx.Err() != nil {
		return
	}
	r.note.Cause = r.report.Cause
	file := noteFile{backup: r.kept.name, at: r.report.At, verdict: Verdict(r.report.Verdict)}
	if err := r.kept.dir.addNote(ctx, file, r.note); err != nil {
		r.report.Notes = append(r.report.Notes, "`backup list` and retention will not know this verdict: "+err.Error())
	}
}

// tellDefaultStore saves the verdict in the store that the other commands would find by themselves, unless the backup
// is another store's.
func (r *drillRun) tellDefaultStore(ctx context.Context) {
	id := r.Location.StoreInFolder(ctx)
	if id == uuid.Nil || r.isKnownNotToBeOf(id) {
		return
	}
	live, err := r.OpenLive(ctx, store.Options{})
	if err == nil {
		defer live.Close()
		err = r.saveVerdict(ctx, live)
	}
	if err != nil {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf("%v: %v", ErrVerdictNotSaved, err))
	}
}

func (r *drillRun) isKnownNotToBeOf(storeID uuid.UUID) bool {
	if r.report.Store != "" {
		return r.report.Store != storeID.String()
	}
	name, isDated := parseDated(r.kept.name)
	return isDated && !strings.HasPrefix(name.series, seriesOf(storeID, ""))
}

func (r *drillRun) saveVerdict(ctx context.Context, live *store.Store) error {
	wholeStore := r.report.Pattern == "*" && r.report.Store == live.ID.String()
	err := live.Upkeep.SaveOutcome(ctx, r.options.Operator, r.outcome(), wholeStore)
	r.report.Recorded = err == nil
	return err
}

func (r *drillRun) outcome() outcome.Outcome {
	report := r.report
	var details []string
	if r.failure != nil {
		details = append(details, strings.TrimPrefix(r.failure.Error(), report.File+": "))
	}
	if len(report.FailedStacks) > 0 {
		details = append(details, "stacks that failed: "+someOf(report.FailedStacks))
	}
	if report.Verdict == outcome.Unproven {
		details = append(details, report.Caveat)
	}
	if report.ProvenStacks > 0 {
		details = append(details, fmt.Sprintf("stacks of %s that passed: %d, restored in %.1f s",
			report.Pattern, report.ProvenStacks, report.RestoreSeconds))
	}
	return outcome.Outcome{
		Action: audit.Drill, Verdict: report.Verdict, Cause: report.Cause, File: report.File,
		// The name of a backup that does not open has its time only to the millisecond.
		AsOf: report.AsOf.Truncate(time.Millisecond), Detail: strings.Join(details, "; "),
	}
}
