package export

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/locks"
)

// writerOf describes whoever holds a stack in order to change it, and is empty if nobody does.
func writerOf(status stacks.Status) string {
	lock := status.Lock
	if lock == nil || lock.Operation == tfstate.PlanOperation {
		return ""
	}
	return fmt.Sprintf("%s is locked by %s (%s) since %s: wait, or if that run is dead, run `statekeep unlock %[1]s`",
		status.Name, lock.User, lock.Operation, lock.TakenAt.Format(time.RFC3339))
}

func writersIn(ctx context.Context, q catalog.Querier, pattern catalog.Pattern) (writers []string, _ error) {
	locked, err := locks.Locked(ctx, q)
	for id := range locked {
		status, err := stacks.ReadStatus(ctx, q, id)
		if err != nil && !errors.Is(err, fault.Gone) {
			return nil, err
		}
		if writer := writerOf(status); writer != "" && pattern.Matches(status.Name) {
			writers = append(writers, writer)
		}
	}
	slices.Sort(writers)
	return writers, err
}

func checkNoWriters(ctx context.Context, q catalog.Querier, pattern catalog.Pattern) error {
	writers, err := writersIn(ctx, q, pattern)
	if err == nil && len(writers) > 0 {
		return fault.Conflict.Errorf("running updates are in the way:\n  %s", strings.Join(writers, "\n  "))
	}
	return err
}
