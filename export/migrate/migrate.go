// Package migrate moves stacks from one store to another, and undoes that.
//
// At no moment do two stores take writes to one stack. A migration copies objects while the source serves. It then
// stops writes at the source, copies the rest, and only then lets the stacks appear in the target.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/export/internal/writers"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// Settings say how to migrate.
type Settings struct {
	Target Target
	// URL is where the target will be served. The source tells it to the writers that it refuses.
	URL string
	// Wait is how long to wait for running updates.
	Wait time.Duration
	// AcceptLoss goes on without whatever is damaged at the source.
	AcceptLoss bool
}

// Report says what moved.
type Report struct {
	export.Report

	// Stopped is set once the source takes no more writes, and Moved once the target also has everything.
	Stopped bool `json:"stopped"`
	Moved   bool `json:"moved"`
	// Undone is set by [Undo] if there was a migration to undo.
	Undone bool `json:"undone,omitempty"`
	// Target describes the target's location, with the key that it has been given.
	Target string `json:"target"`
	// Claimed is set by [ClaimNames] if there were names to claim.
	Claimed bool `json:"claimed,omitempty"`
}

type migration struct {
	export.Options

	settings Settings
	source   *store.Store
	target   *sealed.Target
	began    time.Time
}

// Run migrates the stacks that match the pattern. After an interruption, a second run finishes the work.
func Run(ctx context.Context, options export.Options, source *store.Store, settings Settings) (Report, error) {
	if err := settings.Target.checkDiffersFrom(source); err != nil {
		return Report{}, err
	}
	to, err := settings.Target.resolve(source, !options.DryRun)
	if err != nil {
		return Report{}, err
	}
	began, err := source.Catalog.Now(ctx)
	if err != nil {
		return Report{}, err
	}
	target, err := to.openEmpty(ctx, options, settings.AcceptLoss)
	if err != nil {
		return Report{}, err
	}
	defer target.Close()

	m := &migration{Options: options, settings: settings, source: source, target: target, began: began}
	report, err := m.run(ctx)
	report.DryRun = options.DryRun
	report.Target = to.Location.String()
	if file := source.Location.KeyCopyIn(settings.Target.Location); to.sameKey && file != "" {
		report.Notes = append(report.Notes,
			fmt.Sprintf("The target gets a copy of the key file. Serve it with --key file://%s.", file))
	}
	return report, err
}

func (m *migration) run(ctx context.Context) (Report, error) {
	copied, err := m.eachStack(ctx, "copying", m.copyObjects)
	report := Report{Report: copied}
	if err != nil {
		return report, err
	}
	if !m.mayGoOn(copied) {
		report.Stopped, err = m.stoppedEarlier(ctx)
		return report, err
	}
	if m.DryRun {
		report.Notes, err = writers.List(ctx, m.source.Catalog, m.Pattern)
		return report, err
	}
	if err := m.target.CopyAudit(ctx, time.Time{}); err != nil {
		return report, err
	}
	if err := m.stopWrites(ctx); err != nil {
		return report, err
	}
	report.Stopped = true

	report.Report, err = m.finish(ctx)
	if err != nil {
		return report, fmt.Errorf(
			"%w\nThe source takes no writes now: run this again to finish, or with --undo to go back", err)
	}
	report.Moved = true
	return report, nil
}

// eachStack lists the source's stacks anew, and calls work for each one that an earlier run has not moved.
func (m *migration) eachStack(
	ctx context.Context, step string, work func(context.Context, stack.Row, *export.StackReport) error,
) (export.Report, error) {
	if err := m.target.Select(ctx); err != nil {
		return export.Report{}, err
	}
	unlessMoved := func(ctx context.Context, listed stack.Row, report *export.StackReport) error {
		report.Describe(listed)
		moved, err := m.movedEarlier(ctx, listed)
		if err != nil {
			return err
		}
		if moved {
			report.Outcome = export.Unchanged
			return nil
		}
		return work(ctx, listed, report)
	}
	reports, err := job.ForEach(ctx, m.Operator, step, m.target.Selected.Stacks, unlessMoved)
	return export.Report{Stacks: reports}, err
}

// movedEarlier reports whether an earlier run has moved the stack, and fails if this run could not move it.
func (m *migration) movedEarlier(ctx context.Context, listed stack.Row) (bool, error) {
	// Stacks that moved to any other store are not selected, so a refusal here means a move to this target.
	err := registry.CheckNotMoved(ctx, m.source.Catalog, listed.Name)
	stopped := errors.Is(err, registry.ErrMoved)
	if err != nil && !stopped {
		return false, err
	}
	present, err := m.target.Has(ctx, listed)
	if err != nil {
		return false, err
	}
	if present && !stopped {
		return false, fault.Conflict.Errorf(
			"the target has a copy of it already, which may be out of date: migrate into an empty store")
	}
	return present, nil
}

func (m *migration) copyObjects(ctx context.Context, listed stack.Row, report *export.StackReport) error {
	_, err := sealed.RetryOnDamage(report, func() (*sealed.Contents, error) {
		return m.target.CopyObjects(ctx, listed, report)
	})
	return err
}

// mayGoOn accepts damage if told to, but never a conflict.
func (m *migration) mayGoOn(report export.Report) bool {
	return report.Complete() || (m.settings.AcceptLoss && report.Count(export.Skipped) == 0)
}

// stoppedEarlier reports whether an earlier run has stopped the writes to these stacks.
func (m *migration) stoppedEarlier(ctx context.Context) (bool, error) {
	moves, err := registry.Moves(ctx, m.source.Catalog)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(moves, func(move registry.Move) bool { return move.Pattern == m.Pattern }), nil
}

// stopWrites waits until no update is running, and makes the source refuse writes from then on.
func (m *migration) stopWrites(ctx context.Context) error {
	const pollEvery = 250 * time.Millisecond
	deadline := time.After(m.settings.Wait)
	for polls := 1; ; polls++ {
		err := m.tryStopWrites(ctx)
		if !errors.Is(err, fault.Conflict) {
			return err
		}
		m.Advance("waiting for running updates", polls, -1)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("%w\nThe source serves as before, and what was copied is kept", err)
		case <-time.After(pollEvery):
		}
	}
}

func (m *migration) tryStopWrites(ctx context.Context) error {
	// Adding a move stalls the servers, so it is not tried while it is sure to fail.
	if err := writers.CheckNone(ctx, m.source.Catalog, m.Pattern); err != nil {
		return err
	}
	move := registry.Move{Target: m.target.Store.ID, Pattern: m.Pattern, URL: m.settings.URL}
	return markMoved(ctx, m.source, m.Actor, move, func(q catalog.Querier) error {
		return writers.CheckNone(ctx, q, m.Pattern)
	})
}

// finish copies what the source took before it stopped, and lets the target serve.
func (m *migration) finish(ctx context.Context) (export.Report, error) {
	report, err := m.eachStack(ctx, "finishing", m.target.Copy)
	if err != nil {
		return report, err
	}
	if !m.mayGoOn(report) {
		return report, errors.New(strings.Join(report.Problems(), "\n"))
	}
	if report.Count(export.Copied) > 0 || m.target.Transfer.Unfinished {
		if err := m.finishAuditLog(ctx, report); err != nil {
			return report, err
		}
	}
	report.Notes = m.target.Notes()
	if err := m.handOverNames(ctx); err != nil {
		return report, err
	}
	_, err = m.target.Finish(ctx)
	return report, err
}

// finishAuditLog writes the migration into the source's audit log, and copies the entries that the target lacks.
func (m *migration) finishAuditLog(ctx context.Context, report export.Report) error {
	detail := fmt.Sprintf("to store %s: %s", m.target.Store.ID, report.Summary())
	entry := audit.Entry{Actor: m.Actor, Action: audit.Migrate, Detail: detail}
	if err := audit.WriteAlone(ctx, m.source.Catalog, entry); err != nil {
		return err
	}
	// An entry has the time at which its transaction began, which can be before the migration did.
	return m.target.CopyAudit(ctx, m.began.Add(-time.Minute))
}
