package change

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/webhook"
)

// CurrentStore is the store while its own row is locked.
type CurrentStore struct {
	// Caller has the grants of this moment. The decision checks them, since only it knows what the change reaches.
	Caller auth.Caller
	Now    time.Time
	// Catalog reads inside the transaction. A decision must use no other connection, and must not wait for the blobs.
	Catalog catalog.Querier
}

// A StoreDecision returns the change to make to the store. With the zero StoreChange, nothing is committed.
// It may be called twice, and so must change nothing itself.
type StoreDecision func(CurrentStore) (StoreChange, error)

// AlwaysStore is [Always] for a change to the store.
func AlwaysStore(change StoreChange) StoreDecision {
	return func(CurrentStore) (StoreChange, error) { return change, nil }
}

// A StoreChange is all that one commit does to what belongs to no stack.
type StoreChange struct {
	Accounts auth.Edit
	Webhooks webhook.Edit
	Outcomes []outcome.Outcome

	AddedMoves, RemovedMoves []registry.Move
	Transfer                 *registry.Transfer
	// FreeNamesFor, unless nil, marks every stack deleted, for that recovery to hand out the names again.
	FreeNamesFor *ledger.Recovery

	// Action, unless empty, replaces the operation's in the audit log.
	Action audit.Action
	Detail string
	Event  *webhook.Event
}

// IsZero reports whether there is nothing to change.
func (s StoreChange) IsZero() bool { return reflect.ValueOf(s).IsZero() }

// A StoreResult is what came of a commit to the store.
type StoreResult struct {
	// Changed is false if the decision found nothing to do.
	Changed bool
	Change  StoreChange
	// Warnings say which other stores need the same change.
	Warnings []string
}

// CommitStore is [Committer.Commit] for tokens, grants, trust rules, webhooks and the store's marks.
func (c *Committer) CommitStore(ctx context.Context, by auth.Caller, op Op, decide StoreDecision) (StoreResult, error) {
	a, err := c.prepare(ctx, Request{Op: op, By: by})
	if err != nil {
		return StoreResult{}, err
	}
	result, err := c.transactStore(ctx, a, decide)
	if err != nil {
		return StoreResult{}, auth.LogDenial(ctx, c.db, err)
	}
	if a.rules.stale == say {
		result.Warnings = append(result.Warnings, c.warnIfStale(ctx)...)
	}
	return result, nil
}

func (c *Committer) transactStore(ctx context.Context, a *attempt, decide StoreDecision) (StoreResult, error) {
	if !a.rules.ofStore() {
		return StoreResult{}, fault.Internal.Errorf("%q is no change to the store as a whole; this is a bug", a.Op)
	}
	tx, err := c.db.BeginChange(ctx)
	if err != nil {
		return StoreResult{}, err
	}
	defer tx.Rollback()

	if err := registry.LockStore(ctx, tx); err != nil {
		return StoreResult{}, err
	}
	a.current = Current{Now: tx.Now, Catalog: tx}
	if err := a.enforce(ctx, a.beforeDeciding()); err != nil {
		return StoreResult{}, err
	}
	change, err := a.decideOnStore(ctx, tx, decide)
	if err != nil || change.IsZero() {
		return StoreResult{}, err
	}
	if err := a.enforce(ctx, a.afterDeciding()); err != nil {
		return StoreResult{}, err
	}

	change.Action = cmp.Or(change.Action, a.rules.action)
	if err := change.apply(ctx, tx, a.By.Actor); err != nil {
		return StoreResult{}, err
	}
	if err := tx.Commit(); err != nil {
		return StoreResult{}, err
	}
	return StoreResult{Changed: true, Change: change, Warnings: a.warnings}, nil
}

// decideOnStore, under the rule wholeStore, waits for the commits that the old rights let in, so that none of them can
// end after the answer to a revocation. That wait stalls every writer, so it comes only once the decision has passed,
// and the decision is then made again.
func (a *attempt) decideOnStore(ctx context.Context, tx *catalog.ChangeTx, decide StoreDecision) (StoreChange, error) {
	current := CurrentStore{Caller: a.By, Now: tx.Now, Catalog: tx}
	change, err := decide(current)
	if err != nil || change.IsZero() || a.rules.lock != wholeStore {
		return change, err
	}
	if err := registry.ExcludeStackChanges(ctx, tx); err != nil {
		return StoreChange{}, err
	}
	return decide(current)
}

func (s StoreChange) apply(ctx context.Context, tx *catalog.ChangeTx, by audit.Actor) error {
	if err := s.Accounts.Apply(ctx, tx); err != nil {
		return err
	}
	if err := s.Webhooks.Apply(ctx, tx); err != nil {
		return err
	}
	for _, o := range s.Outcomes {
		if err := o.Save(ctx, tx); err != nil {
			return err
		}
	}
	if err := s.applyMarks(ctx, tx); err != nil {
		return err
	}
	if s.Action != noAction {
		if err := audit.Write(ctx, tx.Tx, audit.Entry{Actor: by, Action: s.Action, Detail: s.Detail}); err != nil {
			return err
		}
	}
	if s.Event == nil {
		return nil
	}
	return webhook.QueueForStore(ctx, tx, *s.Event)
}

func (s StoreChange) applyMarks(ctx context.Context, tx *catalog.ChangeTx) error {
	for _, move := range s.RemovedMoves {
		if err := registry.RemoveMove(ctx, tx, move); err != nil {
			return err
		}
	}
	for _, move := range s.AddedMoves {
		if err := registry.AddMove(ctx, tx, move); err != nil {
			return err
		}
	}
	if s.Transfer != nil {
		if err := registry.SaveTransfer(ctx, tx, *s.Transfer); err != nil {
			return err
		}
	}
	if s.FreeNamesFor == nil {
		return nil
	}
	if err := s.FreeNamesFor.CheckLatest(ctx, tx.Tx); err != nil {
		return err
	}
	return registry.FreeAllNames(ctx, tx)
}
