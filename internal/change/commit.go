package change

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/locks"
)

// Policy is what an operator can choose about the rules.
type Policy struct {
	// TerraformLockLimit is the age at which another client may take a Terraform lock. With 0, none ever may.
	TerraformLockLimit time.Duration
	// BeforeCommit, unless nil, runs before each commit begins. Tests use it to lose races.
	BeforeCommit func(Op)
}

// A Committer commits the changes to one store.
type Committer struct {
	db     *catalog.DB
	ring   *encryption.Ring
	ledger *ledger.Ledger
	policy Policy
}

// NewCommitter returns the committer.
func NewCommitter(db *catalog.DB, ring *encryption.Ring, ledger *ledger.Ledger, policy Policy) *Committer {
	return &Committer{db: db, ring: ring, ledger: ledger, policy: policy}
}

// Commit takes the stack's row, checks the rules of the request's operation, and applies what decide returns.
//
// For an operation that can make a record, it answers once every record is in the blobs, even if decide changed
// nothing: a retry may have found the work of an attempt that got no further than the catalog. After any error but a
// [Refusal] or decide's own, the change may have been committed.
func (c *Committer) Commit(ctx context.Context, request Request, decide Decision) (Result, error) {
	a, err := c.prepare(ctx, request)
	if err != nil {
		return Result{}, err
	}
	result, err := c.transact(ctx, a, decide)
	if err != nil {
		return Result{}, auth.LogDenial(ctx, c.db, err)
	}
	if a.rules.stale == all {
		if err := c.Flush(ctx); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

// Flush waits until every committed record is in the blobs. It is for an answer that rests on an earlier commit.
func (c *Committer) Flush(ctx context.Context) error { return c.ledger.Publish(ctx) }

// prepare does what must come before the transaction.
func (c *Committer) prepare(ctx context.Context, request Request) (*attempt, error) {
	rules, known := table[request.Op]
	if !known {
		return nil, fault.Internal.Errorf("%q has no rules; this is a bug", request.Op)
	}
	if c.policy.BeforeCommit != nil {
		c.policy.BeforeCommit(request.Op)
	}
	if rules.lock == newStack {
		// The new stack's key must go under the newest root key.
		if err := c.ring.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	if rules.stale == all {
		if err := c.ledger.Check(ctx); err != nil {
			return nil, err
		}
	}
	return &attempt{Request: request, rules: rules, policy: c.policy}, nil
}

func (c *Committer) transact(ctx context.Context, a *attempt, decide Decision) (Result, error) {
	if a.rules.ofStore() {
		return Result{}, fault.Internal.Errorf("%q is no change to a stack; this is a bug", a.Op)
	}
	tx, err := c.db.BeginChange(ctx)
	if err != nil {
		return Result{}, err
	}
	defer tx.Rollback()

	if err := a.lockRow(ctx, tx); err != nil {
		return Result{}, err
	}
	if err := a.enforce(ctx, a.beforeDeciding()); err != nil {
		return Result{}, err
	}
	a.change, err = decide(a.current)
	if err != nil {
		return Result{}, err
	}
	if a.change.IsZero() {
		return Result{Before: a.current.Stack, After: a.current.Stack, At: tx.Now}, nil
	}
	if err := a.enforce(ctx, a.afterDeciding()); err != nil {
		return Result{}, err
	}

	e, err := a.derive(ctx)
	if err != nil {
		return Result{}, err
	}
	if err := c.apply(ctx, tx, e); err != nil {
		return Result{}, err
	}
	if err := tx.Commit(); err != nil {
		return Result{}, err
	}
	if e.Upload != nil {
		e.Upload.Committed()
	}
	return Result{Changed: true, Before: e.before, After: e.after, Change: e.Change, At: tx.Now}, nil
}

// lockRow takes the stack's row, and reads what the rules and the decision need.
func (a *attempt) lockRow(ctx context.Context, tx *catalog.ChangeTx) error {
	a.current = Current{Stack: a.Stack, Now: tx.Now, Catalog: tx}
	row, exists, err := registry.Lock(ctx, tx, a.Stack.ID)
	switch {
	case err != nil:
		return err
	case exists && a.rules.lock == newStack:
		return fault.Conflict.Errorf("stack %s is in this store already", row.Name)
	case !exists && (a.rules.lock == newStack || a.rules.lock == anyStack):
		return nil
	case !exists:
		return registry.ErrPurged(a.Stack.ID)
	}
	a.current.Row = row
	a.current.Lock, err = locks.Get(ctx, tx, row.ID)
	if err != nil || a.Update == uuid.Nil {
		return err
	}
	update, err := journal.Get(ctx, tx, row.ID, a.Update)
	a.current.Update = &update
	return err
}

// Append is the short path for a running update's journal batches, events and heartbeats. Its only rule is the fence of
// the append itself, and the result says whether the append passed that.
func (c *Committer) Append(ctx context.Context, a journal.Append) (catalog.FencedResult, error) {
	return c.db.WriteFenced(ctx, catalog.Fenced{
		LockRow: registry.RowOf(a.Update.Stack),
		Fence:   a.Fence,
		Then:    append(slices.Clip(a.Inserts), locks.Heartbeat(a.Update.Stack, a.Update.ID)),
	})
}
