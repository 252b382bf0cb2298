package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

var errDryRun = errors.New("this is a dry run")

// UndoMigration lets the source take writes again, once the target refuses them. It fails if the target has changed.
// With AcceptLoss it does not look at the target at all, which is for one that is lost.
func UndoMigration(ctx context.Context, run Run, from *store.Store, to Destination) (MigrateReport, error) {
	report := MigrateReport{Report: Report{DryRun: run.DryRun, Stacks: []StackReport{}}}
	moves, err := catalog.Moves(ctx, from.Catalog)
	if err != nil || len(moves) == 0 {
		return report, err
	}
	i := slices.IndexFunc(moves, func(move catalog.Move) bool { return move.Pattern == run.Pattern })
	if i < 0 {
		return report, fault.NotFound.Errorf("no migration had this --stack; the last had %q", cmp.Or(moves[len(moves)-1].Pattern.String(), "*"))
	}
	if !to.AcceptLoss {
		if err := stopTarget(ctx, run, from, to, moves[i]); err != nil && !errors.Is(err, errDryRun) {
			return report, err
		}
	}
	if report.Undone = true; run.DryRun {
		return report, nil
	}
	return report, from.Catalog.Write(ctx, func(tx *catalog.Tx) error {
		if err := catalog.RemoveMove(ctx, tx, moves[i]); err != nil {
			return err
		}
		return audit.Record(ctx, tx, audit.Entry{Actor: run.Actor, Action: audit.UndoMigration, Detail: "to store " + moves[i].Target.String()})
	})
}

func stopTarget(ctx context.Context, run Run, from *store.Store, to Destination, move catalog.Move) error {
	other, err := openOther(ctx, from, to, store.Options{Fill: migrationFrom(from)})
	if err != nil {
		return fmt.Errorf("%w\nIf it is lost for good, add --accept-loss", err)
	}
	defer other.Close()
	if other.ID != move.Target {
		return fault.Invalid.Errorf("the stacks moved to store %s, and this target is store %s", move.Target, other.ID)
	}
	originals, err := catalog.AllStacks(ctx, from.Catalog)
	if err != nil {
		return err
	}
	return other.Catalog.AddMove(ctx, catalog.Move{Target: from.ID, Pattern: move.Pattern}, func(tx *catalog.Tx) error {
		err := cmp.Or(checkNoWriters(ctx, tx, move.Pattern), checkUnchanged(ctx, tx, move.Pattern, originals))
		if err == nil && run.DryRun {
			return errDryRun
		}
		return err
	})
}

func checkUnchanged(ctx context.Context, q catalog.Querier, pattern catalog.Pattern, originals []catalog.Stack) error {
	byID := map[uuid.UUID]catalog.Stack{}
	for _, original := range originals {
		byID[original.ID] = original
	}
	copies, err := catalog.AllStacks(ctx, q)
	var changed []string
	for _, now := range copies {
		was, existed := byID[now.ID]
		concerned := pattern.Matches(now.Name) || (existed && pattern.Matches(was.Name))
		if concerned && (!existed || was.Head.ID != now.Head.ID || was.Name != now.Name || was.Deleted() != now.Deleted()) {
			changed = append(changed, now.Name.String())
		}
	}
	if len(changed) > 0 {
		return fault.Conflict.Errorf("going back would lose what the target has taken since, in %s: migrate from there into an empty store instead",
			strings.Join(changed, ", "))
	}
	return err
}
