package migrate

import (
	"context"

	"github.com/statekeep/statekeep/export/internal/writers"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
)

// This file has the commits that say which store serves a name. Package sealed has the commits that fill the target.

// addMove makes the source refuse writes. It fails with [fault.Conflict] while an update is running.
func addMove(ctx context.Context, source *catalog.DB, move catalog.Move) error {
	return source.AddMove(ctx, move, func(tx *catalog.Tx) error { return writers.CheckNone(ctx, tx, move.Pattern) })
}

// addMoveBack makes the target refuse writes, unless going back to the source would lose something.
func addMoveBack(ctx context.Context, target *catalog.DB, source sourceState) error {
	move := catalog.Move{Target: source.id, Pattern: source.pattern}
	return target.AddMove(ctx, move, func(tx *catalog.Tx) error { return source.checkNothingLost(ctx, tx) })
}

// removeMove lets the source take writes again.
func removeMove(ctx context.Context, source *catalog.DB, move catalog.Move, actor audit.Actor) error {
	return source.Write(ctx, func(tx *catalog.Tx) error {
		if err := catalog.RemoveMove(ctx, tx, move); err != nil {
			return err
		}
		detail := "to store " + move.Target.String()
		return audit.Record(ctx, tx, audit.Entry{Actor: actor, Action: audit.UndoMigration, Detail: detail})
	})
}

// claimNames lets the target give out every name.
func claimNames(ctx context.Context, target *catalog.DB, actor audit.Actor) error {
	return target.Write(ctx, func(tx *catalog.Tx) error {
		filling, err := catalog.ReadFilling(ctx, tx)
		if err != nil {
			return err
		}
		filling.Only = nil
		if err := catalog.SetFilling(ctx, tx, filling); err != nil {
			return err
		}
		return audit.Record(ctx, tx, audit.Entry{Actor: actor, Action: audit.Migrate, Detail: "claimed all names"})
	})
}
