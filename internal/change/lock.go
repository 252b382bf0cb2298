package change

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A lockRule says what an operation needs of the stack's row and its lock.
type lockRule int

const (
	anyLock    lockRule = iota // the stack exists, locked or not
	newStack                   // the stack does not exist yet
	free                       // nobody holds the lock, and the head is the one that the use case saw
	takeable                   // the Terraform lock is free, or the caller's own, or has outlived its limit
	named                      // the request names the Terraform lock, or names none and there is none
	owned                      // as named, and the lock is the caller's
	mayEnd                     // the run is the caller's, or the caller may break other users' locks
	leased                     // the update is running, and its token is not revoked
	completing                 // as leased, or the update's own CLI has ended it before
	lapsed                     // the update has ended, or has missed its heartbeats
	folding                    // the update holds the lock, or has been folded
	storeRow                   // no other change to the store as a whole runs meanwhile
	wholeStore                 // as storeRow, and no change to any stack runs either
)

func (a *attempt) checkLock(ctx context.Context) error {
	switch a.rules.lock {
	case anyLock, newStack, storeRow, wholeStore:
		return nil // Locking the rows has seen to these.
	case free:
		return a.checkFree()
	case takeable:
		return a.checkTakeable()
	case named:
		return a.checkNamed()
	case owned:
		return a.checkOwned()
	case mayEnd:
		return a.checkMayEnd()
	case leased:
		return a.checkLeased(ctx)
	case completing:
		if a.current.Update.EndedByHolder() {
			return nil
		}
		return a.checkLeased(ctx)
	case lapsed:
		return a.checkLapsed()
	case folding:
		return a.checkFolding()
	default:
		return fault.Internal.Errorf("%q has an unknown rule for its lock; this is a bug", a.Op)
	}
}

// holdsLock needs the user as well as the ID, which is no secret: every conflict shows it.
func (a *attempt) holdsLock() bool {
	lock := a.current.Lock
	return lock != nil && lock.ID == a.LockID && lock.User == a.By.User
}

func (a *attempt) holdsLockForWriting() bool { return a.holdsLock() && !a.current.Lock.ForPlan() }

func (a *attempt) errLocked() error { return a.current.ErrLocked(a.current.Now) }

func (a *attempt) checkFree() error {
	switch {
	case a.current.Lock != nil && a.Stack.Lock != nil:
		return a.errLocked()
	case a.current.Lock != nil, a.current.Head.ID != a.Stack.Head.ID:
		return ErrChanged
	}
	return nil
}

func (a *attempt) checkTakeable() error {
	lock := a.current.Lock
	if lock == nil || a.holdsLock() || lock.Takeable(a.current.Now, a.policy.TerraformLockLimit) {
		return nil
	}
	return a.errLocked()
}

func (a *attempt) checkNamed() error {
	lock := a.current.Lock
	switch {
	case lock != nil && lock.ID != a.LockID:
		return a.errLocked()
	case lock == nil && a.LockID != "":
		return fault.Conflict.Errorf("the lock %.200q is not held on stack %s: it was released or force-unlocked",
			a.LockID, a.current.Name)
	}
	return nil
}

func (a *attempt) checkOwned() error {
	if failpoint.Active(failpoint.NoTerraformFence) {
		return nil
	}
	if a.current.Lock != nil && !a.holdsLock() {
		return a.errLocked()
	}
	return a.checkNamed()
}

// checkMayEnd is about the request's update if it names one, and otherwise about the lock.
func (a *attempt) checkMayEnd() error {
	lock, update := a.current.Lock, a.current.Update
	var owner string
	switch {
	case update != nil && update.Status != journal.Running:
		return nil
	case update != nil:
		owner = update.User
	case lock == nil:
		return nil
	case a.LockID != "" && a.LockID != lock.ID:
		return a.errLocked()
	default:
		owner = lock.User
	}
	if owner == a.By.User {
		return nil
	}
	return fault.Within(a.By.Check(audit.BreakLock, a.current.Name), "this run belongs to %s", owner)
}

func (a *attempt) checkLeased(ctx context.Context) error {
	token, _, err := auth.TokenByID(ctx, a.current.Catalog, a.current.Update.TokenID)
	if err != nil {
		return err
	}
	return CheckLease(*a.current.Update, !token.RevokedAt.IsZero())
}

// CheckLease fails unless an update may write. The error is [fault.Forbidden], the one answer that makes the CLI stop
// for good.
func CheckLease(update journal.Update, tokenRevoked bool) error {
	reason := "has ended"
	switch {
	case update.Status == journal.Running && !tokenRevoked:
		return nil
	case update.Status == journal.Running:
		reason = "was started with the token " + update.Token + ", which has been revoked"
	case update.Result == history.Cancelled:
		reason = "was cancelled"
	case update.Result == history.Expired:
		reason = "lost its expired lease to another writer"
	}
	return fault.Forbidden.Errorf("this update %s, so it can save no more. All that it saved before is kept", reason)
}

func (a *attempt) checkLapsed() error {
	if a.current.Update.Status != journal.Running || a.current.Lock == nil {
		return nil
	}
	if !a.current.LockIsSilent(a.current.Now) {
		return a.errLocked()
	}
	if a.policy.sparesLeases(a.current.Now, a.read.view.Position) {
		return fault.Conflict.Errorf("%s But no lease is taken within %s of an outage or a start of the servers.",
			fault.Message(a.errLocked()), locks.LeaseTime)
	}
	return nil
}

// sparesLeases is true around an outage. A holder could send no heartbeat then, and may wait for minutes before it
// tries again.
func (p Policy) sparesLeases(now time.Time, at ledger.Position) bool {
	return p.InOutage() || now.Sub(at.ResumedAt) < locks.LeaseTime
}

// MayTakeLock reports whether a stack has no lock, or one that the next run would take from its holder.
func (c *Committer) MayTakeLock(ctx context.Context, on lookup.Stack) (bool, error) {
	if on.Lock == nil {
		return true, nil
	}
	now, err := c.db.Now(ctx)
	if err != nil {
		return false, err
	}
	if on.Tool == stack.Terraform {
		return on.Lock.Takeable(now, c.policy.TerraformLockLimit), nil
	}
	at, err := ledger.ReadPosition(ctx, c.db)
	if err != nil {
		return false, err
	}
	return on.LockIsSilent(now) && !c.policy.sparesLeases(now, at), nil
}

func (a *attempt) checkFolding() error {
	lock, update := a.current.Lock, a.current.Update
	switch {
	case update.Status == journal.Folded:
		return nil
	case lock == nil || lock.ID != update.ID.String():
		return fault.Forbidden.Errorf("this writer no longer holds the stack's lock")
	case a.current.Head.Number != update.Number-1:
		return fault.Corrupt.Errorf("stack %s went on to version %d while update %d held it",
			a.current.Name, a.current.Head.Number, update.Number)
	}
	return nil
}
