// Package export moves whole histories: into a backup and out of it, between stores, and in from and out to other
// backends. Package stream declares what travels, and each other subpackage is one source or sink.
//
// Stacks are worked on in parallel. Each arrives in one transaction or not at all, which is what lets an interrupted
// run be repeated.
package export

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// A Run is what every operation takes.
type Run struct {
	upkeep.Operator

	Pattern catalog.Pattern
	DryRun  bool
}

func (r Run) record(ctx context.Context, s *store.Store, action audit.Action, detail string) error {
	if r.DryRun {
		return nil
	}
	return audit.RecordAlone(ctx, s.Catalog, audit.Entry{Actor: r.Actor, Action: action, Detail: detail})
}

// selected returns the stacks that the pattern matches. To match none is a mistake that must not pass for success.
func selected[Stack any](r Run, all []Stack, nameOf func(Stack) catalog.Name) ([]Stack, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(stack Stack) bool { return !r.Pattern.Matches(nameOf(stack)) })
	if len(all) == 0 && !r.Pattern.All() {
		return nil, fault.NotFound.Errorf("no stack matches %s", r.Pattern)
	}
	return all, nil
}

func namesOf[Stack any](stacks []Stack, nameOf func(Stack) catalog.Name) (names []catalog.Name) {
	for _, stack := range stacks {
		names = append(names, nameOf(stack))
	}
	return names
}

func nameOfRow(stack catalog.Stack) catalog.Name { return stack.Name }

// Workers is how many stacks are in hand at once. Most of their time goes to waiting for a disk or a server.
func Workers() int { return min(4*runtime.GOMAXPROCS(0), 12) }

// inParallel returns a report for each stack. An error of work is that stack's alone, unless a store is unavailable.
func inParallel[Stack any](
	ctx context.Context, run Run, step string, stacks []Stack, work func(context.Context, Stack, *StackReport) error,
) ([]StackReport, error) {
	reports, done := make([]StackReport, len(stacks)), 0
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Workers())
	for i, stack := range stacks {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := work(ctx, stack, &reports[i])
			if _, fatal := errors.AsType[fatalError](err); fatal || errors.Is(err, fault.Unavailable) || (err != nil && ctx.Err() != nil) {
				return err
			}
			reports[i].conclude(err)
			mutex.Lock()
			defer mutex.Unlock()
			done++
			run.Advance(step, done, len(stacks))
			return nil
		})
	}
	return reports, group.Wait()
}

// A fatalError ends the whole run, and not just one stack.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}
