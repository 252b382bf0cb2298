package change

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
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
// It may be called again, and so must change nothing itself.
type StoreDecision func(CurrentStore) (StoreChange, error)

// AlwaysStore is [Always] for a change to the store.
func AlwaysStore(change StoreChange) StoreDecision {
	return func(CurrentStore) (StoreChange, error) { return change, nil }
}

// A StoreChange is all that one commit does to what belongs to no stack.
type StoreChange struct {
	Accounts auth.Edit
	Webhooks webhook.Edit
	Roster   roster.Edit

	StandingRules registry.StandingRuleEdit
	Tombstones    registry.TombstoneEdit

	AddedMoves, RemovedMoves []registry.Move
	Transfer                 *registry.Transfer
	Doubt                    *registry.Doubt

	Deliveries []webhook.Delivery
	// Outcomes are not recorded, since one may say that the blobs are down.
	Outcomes []outcome.Outcome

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
	if !a.rules.ofStore() {
		return StoreResult{}, fault.Internal.Errorf("%q is no change to the store as a whole; this is a bug", a.Op)
	}
	var result StoreResult
	if err := c.settle(ctx, a, func() error { return c.transactStore(ctx, a, decide, &result) }); err != nil {
		return StoreResult{}, err
	}
	result.Warnings = append(result.Warnings, a.undurable...)
	return result, nil
}

func (c *Committer) transactStore(ctx context.Context, a *attempt, decide StoreDecision, result *StoreResult) error {
	tx, err := c.begin(ctx, a, c.ledger.Viewing(&a.read.view), registry.LockingStore(c.db))
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if a.read.isCommitted {
		return nil
	}

	*result = StoreResult{}
	a.current = Current{Now: tx.Now, Catalog: tx}
	if err := a.enforce(ctx, a.beforeDeciding()); err != nil {
		return err
	}
	change, err := a.decideOnStore(ctx, tx, decide)
	if err != nil || change.IsZero() {
		return err
	}
	if err := a.enforce(ctx, a.afterDeciding()); err != nil {
		return err
	}

	change.Action = cmp.Or(change.Action, a.rules.action)
	r, err := change.record(ctx, tx, a.By.Actor)
	if err != nil {
		return err
	}
	if err := r.Apply(ctx, tx, record.Known{}); err != nil {
		return err
	}
	for _, o := range change.Outcomes {
		if err := o.Save(ctx, tx); err != nil {
			return err
		}
	}
	*result = StoreResult{Changed: true, Change: change, Warnings: a.warnings}
	return c.end(ctx, tx, a, r)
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

func (s StoreChange) record(ctx context.Context, tx *catalog.ChangeTx, by audit.Actor) (record.Record, error) {
	r := record.Record{Deliveries: s.Deliveries, Store: &record.Store{
		Accounts: s.Accounts, Webhooks: s.Webhooks, Roster: s.Roster,
		StandingRules: s.StandingRules, Tombstones: s.Tombstones,
		AddedMoves: s.AddedMoves, RemovedMoves: s.RemovedMoves, Transfer: s.Transfer, Doubt: s.Doubt,
	}}
	if s.Action != noAction {
		r.Audit = []audit.Entry{audit.Entry{Actor: by, Action: s.Action, Detail: s.Detail}.MadeAt(tx.Now)}
	}
	if s.Event == nil {
		return r, nil
	}
	deliveries, err := webhook.DeliveriesOf(ctx, tx, tx.Now, *s.Event)
	r.Deliveries = slices.Concat(r.Deliveries, deliveries)
	return r, err
}
