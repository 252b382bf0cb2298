// Package job selects the stacks that a job is about, and works on them in parallel.
package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// ErrNoMatch is the cause of the error of [Select].
var ErrNoMatch = errors.New("the pattern matches no stack")

// Select returns the stacks that the pattern matches. To match none is a mistake that must not pass for success.
func Select[T any](pattern stack.Pattern, all []T, nameOf func(T) stack.Name) ([]T, error) {
	matching := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !pattern.Matches(nameOf(item)) })
	if len(matching) == 0 && !pattern.All() {
		return nil, fault.NotFound.Wrap(ErrNoMatch, "no stack matches %s", pattern)
	}
	return matching, nil
}

// Names returns the name of each stack.
func Names[T any](all []T, nameOf func(T) stack.Name) []stack.Name {
	var names []stack.Name
	for _, item := range all {
		names = append(names, nameOf(item))
	}
	return names
}

// RowName is the nameOf for stacks that are rows of a catalog.
func RowName(row stack.Row) stack.Name { return row.Name }

// ForEach calls work for each stack, and returns their reports. An error of work goes into that stack's report, unless
// the error is [Fatal] or says that a store is unavailable.
func ForEach[T any](
	ctx context.Context, by upkeep.Operator, step string, all []T,
	work func(context.Context, T, *export.StackReport) error,
) ([]export.StackReport, error) {
	reports := make([]export.StackReport, len(all))
	var (
		mutex sync.Mutex
		done  int
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(export.Workers())
	for i, item := range all {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := work(ctx, item, &reports[i])
			if err != nil && endsJob(ctx, err) {
				return err
			}
			setOutcome(&reports[i], err)

			mutex.Lock()
			defer mutex.Unlock()
			done++
			by.Advance(step, done, len(all))
			return nil
		})
	}
	return reports, group.Wait()
}

func endsJob(ctx context.Context, err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal || errors.Is(err, fault.Unavailable) || ctx.Err() != nil
}

func setOutcome(report *export.StackReport, err error) {
	if err == nil {
		report.Outcome = cmp.Or(report.Outcome, export.Copied)
		return
	}
	report.Problemf("%v", err)
	report.Versions, report.Objects, report.Bytes, report.Secrets = 0, 0, 0, 0
	report.Outcome = export.Failed
	if errors.Is(err, fault.Conflict) || errors.Is(err, fault.Restricted) {
		report.Outcome = export.Skipped
	}
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error as one that ends the whole job, and not just one stack. It returns nil for nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}
