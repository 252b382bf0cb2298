package change

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/patience"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A reading is what every transaction reads in its first round trip, once it has its lock.
type reading struct {
	view  ledger.View
	stamp auth.Stamp
	moves []registry.Move
	// standingRules are read only for a change to a stack.
	standingRules stack.StandingRules
	// isCommitted is set if an earlier transaction of the attempt went through after all.
	isCommitted bool
}

// settle runs transact until what came of it is durable. That is also true of a refusal, which can rest on a commit of
// another request.
//
// While ctx has patience, it outlasts an outage. Each transaction first looks for the receipt of those before it, so a
// change is made once, whether their answer was lost or a failover lost the commit itself.
func (c *Committer) settle(ctx context.Context, a *attempt, transact func() error) error {
	var outcome error
	try := func() error {
		if err := c.checkBeforeWriting(ctx, a); err != nil {
			return err
		}
		a.read = reading{}
		a.warnings = nil
		outcome = transact()
		if errors.Is(outcome, fault.Unavailable) {
			return outcome
		}
		return c.awaitDurable(ctx, a)
	}
	// Only the use case can make its upload again.
	mayRepeat := func() bool { return !errors.Is(outcome, history.ErrOvertaken) }
	err := patience.DoWhile(ctx, try, mayRepeat)
	mayHaveCommitted := a.sent && (outcome == nil || (err != nil && mayRepeat()))
	if mayHaveCommitted && !slices.Contains(harmlessTwice, a.Op) {
		patience.NoteEffect(ctx)
	}
	if err != nil {
		return err
	}
	return auth.LogDenial(ctx, c.db, outcome)
}

// harmlessTwice has the operations that a request commits on its way to its own, and would find done if it ran again.
// None of them takes the key of [Committer.Once].
var harmlessTwice = []Op{ExpireUpdate, FoldUpdate, AbandonUpdate, SignIn, ChangeRoster}

func (c *Committer) checkBeforeWriting(ctx context.Context, a *attempt) error {
	if a.rules.ledger != all {
		return nil
	}
	if err := c.ledger.Confirm(ctx); err != nil {
		return err
	}
	return c.ledger.CheckBeforeWriting(ctx)
}

// begin starts a transaction with the steps that lock and read its subject.
func (c *Committer) begin(
	ctx context.Context, a *attempt, viewing []catalog.Step, locking ...catalog.Step,
) (*catalog.ChangeTx, error) {
	steps := append(slices.Clip(locking), auth.ReadingStamp(&a.read.stamp), registry.ReadingMoves(&a.read.moves))
	if a.sent || a.isKeyed {
		steps = append(steps, ledger.ReadingReceipt(&a.read.isCommitted, a.id))
	}
	tx, err := c.db.BeginChange(ctx, append(steps, viewing...)...)
	if err != nil {
		return nil, err
	}
	if a.read.isCommitted && !a.sent {
		tx.Rollback()
		return nil, errRepeated
	}
	if a.read.isCommitted {
		c.ledger.Witness(a.id, tx.Now, time.Time{})
	}
	if err := c.ledger.CheckPosition(a.read.view.Position); err != nil && a.rules.ledger == all {
		tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// end queues the record that tx has applied, and commits.
func (c *Committer) end(ctx context.Context, tx *catalog.ChangeTx, a *attempt, r record.Record) error {
	if a.rules.ledger == off {
		return tx.Commit()
	}
	r.ID = a.id
	if err := c.ledger.Queue(ctx, tx.Tx, ledger.Entry{Record: r}); err != nil {
		return err
	}
	isRepeat := a.sent
	a.sent = true
	sentAt := time.Now()
	err := tx.Commit()
	switch {
	case isRepeat && catalog.IsDuplicate(err):
		// A new stack has no row to wait for, so the earlier transaction may have ended only now.
		return fault.Transient.Wrap(err, "an earlier attempt at this change was still under way; try again")
	case err != nil:
		return err
	}
	c.ledger.Witness(a.id, tx.Now, sentAt)
	a.read.view = a.read.view.Only(a.id)
	return nil
}

func (c *Committer) awaitDurable(ctx context.Context, a *attempt) error {
	switch {
	case a.rules.ledger == off, failpoint.Active(failpoint.AcknowledgeEarly):
		return nil
	case a.rules.ledger == say:
		return c.warnUnlessDurable(ctx, a)
	}
	return c.ledger.Await(ctx, a.read.view)
}
