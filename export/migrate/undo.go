package migrate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// Undo lets the source take writes again, once the target refuses them. It fails if the target has changed. With
// targetLost, the target is not looked at.
func Undo(
	ctx context.Context, options export.Options, source *store.Store, target Target, targetLost bool,
) (Report, error) {
	if !targetLost {
		if err := target.checkDiffersFrom(source); err != nil {
			return Report{}, err
		}
	}
	to, err := target.resolve(source, false)
	if err != nil {
		return Report{}, err
	}
	report := Report{
		Report: export.Report{DryRun: options.DryRun, Stacks: []export.StackReport{}},
		Target: to.Location.String(),
	}
	moves, err := registry.Moves(ctx, source.Catalog)
	if err != nil {
		return report, err
	}
	if len(moves) == 0 {
		return report, nil
	}
	move, err := moveWith(options.Pattern, moves)
	if err != nil {
		return report, err
	}
	if !targetLost {
		if err := stopTarget(ctx, options, to, move); err != nil {
			return report, err
		}
	}
	report.Undone = true
	if options.DryRun {
		return report, nil
	}
	return report, removeMove(ctx, source, options.Actor, move)
}

func moveWith(pattern stack.Pattern, moves []registry.Move) (registry.Move, error) {
	for _, move := range moves {
		if move.Pattern == pattern {
			return move, nil
		}
	}
	last := cmp.Or(moves[len(moves)-1].Pattern.String(), "*")
	return registry.Move{}, fault.NotFound.Errorf("no migration had this --stack; the last had %q", last)
}

// stopTarget makes the target refuse writes to the stacks of a move. A dry run only checks that it could.
func stopTarget(ctx context.Context, options export.Options, to resolvedTarget, move registry.Move) error {
	target, err := to.open(ctx, store.Options{Transfer: to.origin()})
	if err != nil {
		return fmt.Errorf("%w\nIf it is lost for good, add --target-lost", err)
	}
	defer target.Close()
	if target.ID != move.Target {
		return fault.Invalid.Errorf("the stacks moved to store %s, and this target is store %s", move.Target, target.ID)
	}
	source, err := readSourceState(ctx, to.source, move)
	if err != nil {
		return err
	}
	check := func(q catalog.Querier) error { return source.checkNothingLost(ctx, q) }
	if options.DryRun {
		return check(target.Catalog)
	}
	return markMoved(ctx, target, options.Actor, registry.Move{Target: source.id, Pattern: move.Pattern}, check)
}
