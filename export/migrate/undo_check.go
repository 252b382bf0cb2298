package migrate

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/writers"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// A sourceState is what an undo goes back to.
type sourceState struct {
	id uuid.UUID
	// pattern selects the stacks that go back.
	pattern  stack.Pattern
	stacks   map[uuid.UUID]stackState
	moves    []registry.Move
	accounts auth.Accounts
	// handedOver is when the source first stopped writes for this target, which then got its accounts.
	handedOver time.Time
}

// A stackState is all of a stack that a client can come to rely on.
type stackState struct {
	row stack.Row
	// keys counts the stack's keys, since a newer key may have encrypted a secret in a config file.
	keys int
}

func readSourceState(ctx context.Context, source *store.Store, move registry.Move) (sourceState, error) {
	originals, err := readStackStates(ctx, source.Catalog)
	if err != nil {
		return sourceState{}, err
	}
	moves, err := registry.Moves(ctx, source.Catalog)
	if err != nil {
		return sourceState{}, err
	}
	accounts, err := auth.ReadAccounts(ctx, source.Catalog)
	if err != nil {
		return sourceState{}, err
	}
	state := sourceState{id: source.ID, pattern: move.Pattern, stacks: originals, moves: moves, accounts: accounts}
	if first := slices.IndexFunc(moves, func(m registry.Move) bool { return m.Target == move.Target }); first >= 0 {
		state.handedOver = moves[first].At
	}
	return state, nil
}

func readStackStates(ctx context.Context, q catalog.Querier) (map[uuid.UUID]stackState, error) {
	rows, err := registry.All(ctx, q)
	if err != nil {
		return nil, err
	}
	byID := map[uuid.UUID]stackState{}
	for _, row := range rows {
		keys, err := encryption.WrappedKeys(ctx, q, row.ID)
		if err != nil && !fault.IsDamage(err) {
			return nil, err
		}
		row.CompleteFrom = 0 // Undoing what gc did in the target loses nothing.
		byID[row.ID] = stackState{row: row, keys: len(keys)}
	}
	return byID, nil
}

// checkNothingLost fails if the target has, or is about to have, something that the source lacks.
func (s sourceState) checkNothingLost(ctx context.Context, target catalog.Querier) error {
	if err := writers.CheckNone(ctx, target, s.pattern); err != nil {
		return err
	}
	if err := s.checkNotMigratedAgain(ctx, target); err != nil {
		return err
	}
	if err := s.checkUnchanged(ctx, target); err != nil {
		return err
	}
	return s.checkNoRightsReturn(ctx, target)
}

// checkNoRightsReturn fails if the source still gives access that has been taken away in the target.
func (s sourceState) checkNoRightsReturn(ctx context.Context, target catalog.Querier) error {
	transfer, err := registry.ReadTransfer(ctx, target)
	if err != nil || transfer.Unfinished { // An unfinished target has no accounts yet.
		return err
	}
	copied, err := auth.ReadAccounts(ctx, target)
	if err != nil {
		return err
	}
	returning := s.accounts.WithdrawnIn(copied, s.handedOver)
	if len(returning) == 0 {
		return nil
	}
	return fault.Conflict.Errorf("going back would return access that was taken away in the target, so take it away "+
		"in the source first:\n  %s", strings.Join(returning, "\n  "))
}

func (s sourceState) checkNotMigratedAgain(ctx context.Context, target catalog.Querier) error {
	moves, err := registry.Moves(ctx, target)
	if err != nil {
		return err
	}
	for _, move := range moves {
		inherited := slices.Contains(s.moves, move)
		if move.Target != s.id && !inherited {
			return fault.Conflict.Errorf("the target has itself moved to store %s: undo that first", move.Target)
		}
	}
	return nil
}

func (s sourceState) checkUnchanged(ctx context.Context, target catalog.Querier) error {
	copies, err := readStackStates(ctx, target)
	if err != nil {
		return err
	}
	// Only the audit log tells a stack that was purged in the target from one that never arrived there.
	purged, err := audit.StacksWith(ctx, target, audit.PurgeStack)
	if err != nil {
		return err
	}

	changed := map[string]bool{}
	for id, copied := range copies {
		if s.pattern.Matches(copied.row.Name) && !reflect.DeepEqual(copied, s.stacks[id]) {
			changed[copied.row.Name.String()] = true
		}
	}
	for id, original := range s.stacks {
		copied, present := copies[id]
		arrived := present || slices.Contains(purged, id)
		if arrived && s.pattern.Matches(original.row.Name) && !reflect.DeepEqual(original, copied) {
			changed[original.row.Name.String()] = true
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return fault.Conflict.Errorf(
		"going back would lose what the target has taken since, in %s: migrate from there into an empty store instead",
		strings.Join(slices.Sorted(maps.Keys(changed)), ", "))
}
