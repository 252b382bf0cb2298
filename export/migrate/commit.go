package migrate

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/store"
)

// This file has the commits that say which store serves a name. Package sealed has the commits that fill the target.

// markMoved makes a store refuse writes to the stacks of a move, if check passes. No stack changes while check runs.
func markMoved(
	ctx context.Context, in *store.Store, by audit.Actor, move registry.Move, check func(catalog.Querier) error,
) error {
	decide := func(current change.CurrentStore) (change.StoreChange, error) {
		if err := check(current.Catalog); err != nil {
			return change.StoreChange{}, err
		}
		moves, err := registry.Moves(ctx, current.Catalog)
		if err != nil {
			return change.StoreChange{}, err
		}
		isSame := func(m registry.Move) bool { return m.Target == move.Target && m.Pattern == move.Pattern }
		if slices.ContainsFunc(moves, isSame) {
			return change.StoreChange{}, nil
		}
		added := move
		added.At = current.Now
		return change.StoreChange{AddedMoves: []registry.Move{added}, Detail: "stopped writes: " + added.String()}, nil
	}
	_, err := in.Committer.CommitStore(ctx, auth.Operator(by), change.MarkMoved, decide)
	return err
}

// removeMove lets the source take writes again.
func removeMove(ctx context.Context, source *store.Store, by audit.Actor, move registry.Move) error {
	removal := change.StoreChange{
		RemovedMoves: []registry.Move{move},
		Action:       audit.UndoMigration,
		Detail:       "to store " + move.Target.String(),
	}
	_, err := source.Committer.CommitStore(ctx, auth.Operator(by), change.MarkMoved, change.AlwaysStore(removal))
	return err
}

// claimNames lets the target give out every name.
func claimNames(ctx context.Context, target *store.Store, by audit.Actor) error {
	decide := func(current change.CurrentStore) (change.StoreChange, error) {
		transfer, err := registry.ReadTransfer(ctx, current.Catalog)
		if err != nil {
			return change.StoreChange{}, err
		}
		transfer.Only = nil
		transfer.FormerNames = nil
		return change.StoreChange{Transfer: &transfer, Action: audit.Migrate, Detail: "claimed all names"}, nil
	}
	_, err := target.Committer.CommitStore(ctx, auth.Operator(by), change.MarkTransfer, decide)
	return err
}
