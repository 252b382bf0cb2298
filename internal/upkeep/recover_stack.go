package upkeep

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// decide returns the change that makes a stack what its records say.
func (r *recovery) decide(ctx context.Context, current change.Current) (change.Change, error) {
	counting, retired, err := r.ledger.Of(ctx, current.Catalog, current.ID)
	if err != nil {
		return change.Change{}, err
	}
	if len(counting) == 0 || counting[len(counting)-1].Purged {
		removed, err := r.versionsIn(retired)
		recovered := change.Recovery{Attempt: r.attempt, Repair: history.Repair{Removed: removed}}
		return change.Change{Purge: true, Recovery: &recovered}, err
	}
	newest := counting[len(counting)-1]
	repair, err := r.planRepair(ctx, current, counting)
	if err != nil {
		return change.Change{}, err
	}
	row, err := underFreeName(ctx, current.Catalog, newest.Stack)
	if err != nil {
		return change.Change{}, err
	}
	decided := change.Change{Row: &row, Recovery: &change.Recovery{
		Attempt: r.attempt, Keys: newest.Keys, Recorded: newest.Stack, Repair: repair,
	}}
	// An earlier recovery may have stopped before it recorded its hold.
	holdFor(&row, current.Interrupted, counting)
	if !r.report.WasStale {
		return decided, nil
	}
	decided.Recovery.Repair.Removed, err = r.versionsIn(retired)
	if err != nil {
		return change.Change{}, err
	}
	holdFor(&row, unfinishedUpdate(counting), counting)
	holdFor(&row, unfinishedApply(current, repair.Add), counting)
	return decided, voidLock(ctx, current, &decided)
}

func (r *recovery) planRepair(
	ctx context.Context, current change.Current, counting []ledger.Record,
) (history.Repair, error) {
	keys, err := r.ring.Unwrap(current.ID, counting[len(counting)-1].Keys)
	if err != nil {
		return history.Repair{}, err
	}
	var wanted []ledger.SealedVersion
	for _, record := range counting {
		wanted = append(wanted, record.Versions...)
	}
	return history.PlanRepair(ctx, current.Catalog, keys, wanted)
}

// versionsIn opens the versions that some records added.
func (r *recovery) versionsIn(records []ledger.Record) ([]history.Version, error) {
	var versions []history.Version
	for _, record := range records {
		keys, err := r.ring.Unwrap(record.Stack.ID, record.Keys)
		if err != nil {
			return nil, err
		}
		for _, metadata := range record.Versions {
			sealed, err := history.Unseal(keys, metadata)
			if err != nil {
				return nil, err
			}
			versions = append(versions, sealed.Version)
		}
	}
	return versions, nil
}

// underFreeName makes up a name for a stack whose own has gone to a stack that changed later.
func underFreeName(ctx context.Context, q catalog.Querier, row stack.Row) (stack.Row, error) {
	holder, taken, err := registry.ByName(ctx, q, row.Name)
	if taken && holder.ID != row.ID && !row.Deleted() {
		row.Name.Stack = fmt.Sprintf("%.80s-recovered-%.8s", row.Name.Stack, row.ID)
	}
	return row, err
}

// holdFor holds a stack for a run that was cut off. If a record already has this hold, the row is left alone: someone
// may have accepted the stack since.
func holdFor(row *stack.Row, run *stack.Interruption, records []ledger.Record) {
	hasHold := func(record ledger.Record) bool { return run.Is(record.Stack.Interrupted) }
	if run != nil && !row.Deleted() && !slices.ContainsFunc(records, hasHold) {
		row.Interrupted = run
	}
}

// unfinishedUpdate returns the last Pulumi update that started, unless a version of it follows.
func unfinishedUpdate(records []ledger.Record) *stack.Interruption {
	ended := map[uuid.UUID]bool{}
	for _, record := range slices.Backward(records) {
		for _, version := range record.Versions {
			ended[version.ID] = true
		}
		started := record.Started
		if started == nil {
			continue
		}
		if ended[started.ID] {
			return nil
		}
		return &stack.Interruption{Kind: started.Kind, User: started.User, StartedAt: started.At}
	}
	return nil
}

// unfinishedApply returns the Terraform run that holds the lock in the old catalog. An unlock has no record, so only a
// later version from another writer proves that the run has ended.
func unfinishedApply(old change.Current, later []history.Sealed) *stack.Interruption {
	lock := old.Lock
	if old.Tool != stack.Terraform || lock == nil || lock.ForPlan() {
		return nil
	}
	isAnothers := func(sealed history.Sealed) bool {
		v := sealed.Version
		return v.Number > old.Head.Number && v.Terraform != nil && v.Terraform.LockID != lock.ID
	}
	if slices.ContainsFunc(later, isAnothers) {
		return nil
	}
	return &stack.Interruption{Kind: lock.Operation, User: lock.User, StartedAt: lock.TakenAt}
}

// voidLock adds the end of the lock that an old catalog remembers. A Pulumi update must not go on, since its journal
// has lost entries that were acknowledged. What is left of it becomes a version, unless the stack has had others since.
func voidLock(ctx context.Context, old change.Current, decided *change.Change) error {
	running, err := old.LockingUpdate(ctx, old.Catalog)
	switch {
	case err != nil || old.Lock == nil:
		return err
	case running == nil:
		decided.EndLock = change.Broken
	case running.Number != decided.Row.Head.Number+1:
		decided.Forget = []uuid.UUID{running.ID}
		decided.EndLock = change.Released
	case running.Status == journal.Running:
		decided.Update = &journal.Edit{Update: running.Close(history.Cancelled, old.Now)}
	}
	return nil
}
