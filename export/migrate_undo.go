package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

var errDryRun = errors.New("this is a dry run")

// UndoMigration lets the source take writes again, once the target refuses them. It fails if the target has changed.
// A target that is lost is not looked at.
func UndoMigration(ctx context.Context, run Run, from *store.Store, to Destination, targetLost bool) (MigrateReport, error) {
	report := MigrateReport{Report: Report{DryRun: run.DryRun, Stacks: []StackReport{}}}
	moves, err := catalog.Moves(ctx, from.Catalog)
	if err != nil || len(moves) == 0 {
		return report, err
	}
	i := slices.IndexFunc(moves, func(move catalog.Move) bool { return move.Pattern == run.Pattern })
	if i < 0 {
		return report, fault.NotFound.Errorf("no migration had this --stack; the last had %q", cmp.Or(moves[len(moves)-1].Pattern.String(), "*"))
	}
	if !targetLost {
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
		return fmt.Errorf("%w\nIf it is lost for good, add --target-lost", err)
	}
	defer other.Close()
	if other.ID != move.Target {
		return fault.Invalid.Errorf("the stacks moved to store %s, and this target is store %s", move.Target, other.ID)
	}
	originals, err := rowsOf(ctx, from.Catalog)
	if err != nil {
		return err
	}
	inherited, err := catalog.Moves(ctx, from.Catalog)
	if err != nil {
		return err
	}
	return other.Catalog.AddMove(ctx, catalog.Move{Target: from.ID, Pattern: move.Pattern}, func(tx *catalog.Tx) error {
		err := cmp.Or(checkNoWriters(ctx, tx, move.Pattern), checkNotMovedOn(ctx, tx, from.ID, inherited), checkUnchanged(ctx, tx, move.Pattern, originals))
		if err == nil && run.DryRun {
			return errDryRun
		}
		return err
	})
}

func checkNotMovedOn(ctx context.Context, q catalog.Querier, source uuid.UUID, inherited []catalog.Move) error {
	moves, err := catalog.Moves(ctx, q)
	if i := slices.IndexFunc(moves, func(move catalog.Move) bool { return move.Target != source && !slices.Contains(inherited, move) }); i >= 0 {
		return fault.Conflict.Errorf("the target has moved on to store %s: undo that first", moves[i].Target)
	}
	return err
}

// A row is all of a stack that a client can come to rely on. A newer key may have encrypted a secret in a config file.
type row struct {
	catalog.Stack
	keys int
}

func rowsOf(ctx context.Context, q catalog.Querier) (map[uuid.UUID]row, error) {
	stacks, err := catalog.AllStacks(ctx, q)
	rows := map[uuid.UUID]row{}
	for _, stack := range stacks {
		keys, err := encryption.WrappedKeys(ctx, q, stack.ID)
		if err != nil && !fault.IsDamage(err) {
			return nil, err
		}
		stack.CompleteFrom = 0 // a collection loses nothing by being undone
		rows[stack.ID] = row{stack, len(keys)}
	}
	return rows, err
}

func checkUnchanged(ctx context.Context, q catalog.Querier, pattern catalog.Pattern, originals map[uuid.UUID]row) error {
	copies, err := rowsOf(ctx, q)
	if err != nil {
		return err
	}
	// A stack can also be absent because it never arrived.
	purged, err := audit.StacksWith(ctx, q, audit.PurgeStack)
	changed := map[string]bool{}
	for id, now := range copies {
		if pattern.Matches(now.Name) && !reflect.DeepEqual(now, originals[id]) {
			changed[now.Name.String()] = true
		}
	}
	for id, was := range originals {
		if now, present := copies[id]; (present || slices.Contains(purged, id)) && pattern.Matches(was.Name) && !reflect.DeepEqual(was, now) {
			changed[was.Name.String()] = true
		}
	}
	if len(changed) > 0 {
		return fault.Conflict.Errorf("going back would lose what the target has taken since, in %s: migrate from there into an empty store instead",
			strings.Join(slices.Sorted(maps.Keys(changed)), ", "))
	}
	return err
}
