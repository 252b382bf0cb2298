// Package writers finds the runs that hold a lock in order to change a stack.
package writers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// Of describes a stack's writer, and is empty if the stack has none.
func Of(s lookup.Stack) string {
	lock := s.Lock
	if lock == nil || lock.ForPlan() {
		return ""
	}
	return fmt.Sprintf("%s is locked by %s (%s) since %s: wait, or if that run is dead, run `statekeep unlock %[1]s`",
		s.Name, lock.User, lock.Operation, lock.TakenAt.Format(time.RFC3339))
}

// List describes the writers of the stacks that match a pattern.
func List(ctx context.Context, q catalog.Querier, pattern stack.Pattern) ([]string, error) {
	locked, err := locks.ByStack(ctx, q)
	if err != nil {
		return nil, err
	}
	var found []string
	for id := range locked {
		s, err := lookup.Read(ctx, q, id)
		if err != nil && !errors.Is(err, fault.Gone) {
			return nil, err
		}
		if writer := Of(s); writer != "" && pattern.Matches(s.Name) {
			found = append(found, writer)
		}
	}
	slices.Sort(found)
	return found, nil
}

// CheckNone fails with [fault.Conflict] if a stack that matches the pattern has a writer.
func CheckNone(ctx context.Context, q catalog.Querier, pattern stack.Pattern) error {
	found, err := List(ctx, q, pattern)
	if err != nil {
		return err
	}
	if len(found) > 0 {
		return fault.Conflict.Errorf("running updates are in the way:\n  %s", strings.Join(found, "\n  "))
	}
	return nil
}
