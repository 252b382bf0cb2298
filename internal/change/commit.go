package change

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/spool"
	"github.com/statekeep/statekeep/locks"
)

// Policy is what an operator can choose about the rules, and what they need to know of the process.
type Policy struct {
	// TerraformLockLimit is the age at which another client may take a Terraform lock. With 0, none ever may.
	TerraformLockLimit time.Duration
	// InOutage reports an outage whose end the catalog has not been told of yet.
	InOutage func() bool
	// BeforeCommit, unless nil, runs before each commit begins. Tests use it to lose races.
	BeforeCommit func(Op)
}

// A Committer commits the changes to one store.
type Committer struct {
	db     *catalog.DB
	ring   *encryption.Ring
	ledger *ledger.Ledger
	spool  *spool.Spool
	policy Policy
}

// NewCommitter returns the committer.
func NewCommitter(
	db *catalog.DB, ring *encryption.Ring, ledger *ledger.Ledger, spool *spool.Spool, policy Policy,
) *Committer {
	return &Committer{db: db, ring: ring, ledger: ledger, spool: spool, policy: policy}
}

// Commit takes the stack's row, checks the rules of the request's operation, and applies what decide returns. It calls
// decide again if an outage or a failover has undone a transaction.
//
// It answers once the stack's newest record is durable, even if decide changed nothing: a retry may have found the work
// of an attempt that got no further than the catalog. After any error but a [Refusal] or decide's own, the change may
// have been committed.
func (c *Committer) Commit(ctx context.Context, request Request, decide Decision) (Result, error) {
	a, err := c.prepare(ctx, request)
	if err != nil {
		return Result{}, err
	}
	if a.rules.ofStore() {
		return Result{}, fault.Internal.Errorf("%q is no change to a stack; this is a bug", a.Op)
	}
	var result Result
	if err := c.settle(ctx, a, func() error { return c.transact(ctx, a, decide, &result) }); err != nil {
		return Result{}, err
	}
	if upload := result.Change.Upload; upload != nil {
		upload.Committed()
	}
	return result, nil
}

// prepare does what must come before the first transaction.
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
	a := &attempt{Request: request, rules: rules, policy: c.policy}
	a.identify(ctx)
	return a, nil
}

// transact runs one transaction. It sets result before it commits, since the answer to that may be lost.
func (c *Committer) transact(ctx context.Context, a *attempt, decide Decision, result *Result) error {
	var found record.Stack
	id := catalog.ID(a.Stack.ID)
	tx, err := c.begin(ctx, a, c.ledger.ViewingStack(&a.read.view, id),
		registry.Locking(c.db, &found.Row, a.Stack.ID),
		locks.Reading(&found.Lock, id),
		encryption.ReadingKeys(&found.Keys, id),
		registry.ReadingStandingRules(&a.read.standingRules))
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if a.read.isCommitted {
		return nil
	}

	was, err := a.takeStack(ctx, tx, found)
	if err != nil {
		return err
	}
	if err := a.enforce(ctx, a.beforeDeciding()); err != nil {
		return err
	}
	a.current.Caller = a.By
	a.change, err = decide(a.current)
	if err != nil {
		return err
	}
	if a.change.IsZero() {
		*result = Result{Before: a.current.Stack, After: a.current.Stack, At: tx.Now}
		return nil
	}
	if err := a.enforce(ctx, a.afterDeciding()); err != nil {
		return err
	}

	e, err := a.derive(ctx)
	if err != nil {
		return err
	}
	r, known, err := c.record(ctx, tx, e, was)
	if err != nil {
		return err
	}
	if e.Upload != nil {
		if err := e.Upload.Claim(ctx, tx); err != nil {
			return err
		}
	}
	if err := r.Apply(ctx, tx, known); err != nil {
		return err
	}
	*result = Result{Changed: true, Before: e.before, After: e.after, Change: e.Change, At: tx.Now}
	return c.end(ctx, tx, a, r)
}

// takeStack makes what was found under the row's lock the current stack. It returns that, or nil for a new stack.
func (a *attempt) takeStack(ctx context.Context, tx *catalog.ChangeTx, found record.Stack) (*record.Stack, error) {
	a.current = Current{Stack: a.Stack, Now: tx.Now, Catalog: tx}
	a.current.Rules = a.read.standingRules
	switch exists := found.Row.ID != uuid.Nil; {
	case exists && a.rules.lock == newStack:
		return nil, fault.Conflict.Errorf("stack %s is in this store already", found.Row.Name)
	case a.rules.lock == newStack:
		return nil, nil
	case !exists:
		return nil, registry.ErrPurged(a.Stack.ID)
	}
	a.current.Row = found.Row
	a.current.Lock = found.Lock
	if a.Update == uuid.Nil {
		return &found, nil
	}
	update, err := journal.Get(ctx, tx, found.Row.ID, a.Update)
	a.current.Update = &update
	return &found, err
}
