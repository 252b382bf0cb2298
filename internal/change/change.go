// Package change is the one way to change the store.
//
// A use case looks at the store, prepares what is slow, and then decides: it returns a [Change], which is a plain
// value. [Committer.Commit] locks the stack's row, checks the rules that table.go gives for the operation, and applies
// the change along with its audit entries, its webhook events and its record in the ledger. [Committer.CommitStore]
// does the same for what belongs to no stack, and [Committer.Append] is the short path of a running update.
package change

import (
	"reflect"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

// A Request says who wants to do what to which stack.
type Request struct {
	Op Op
	By auth.Caller
	// Stack is the stack as the use case found it and prepared from it. For a new stack, it is the row to create.
	Stack lookup.Stack
	// LockID is the Terraform lock that the caller names, if any.
	LockID string
	// Update is the Pulumi update that the request is about, if any.
	Update uuid.UUID
}

// Current is a stack while its row is locked. Nothing in it changes before the commit ends.
type Current struct {
	lookup.Stack
	// Caller has the grants of this moment, where the operation checks them.
	Caller auth.Caller
	// Update is the one that the request names, or nil.
	Update *journal.Update
	Now    time.Time
	// Catalog reads inside the transaction. A decision must use no other connection, and must not wait for the blobs.
	Catalog catalog.Querier
}

// A Decision returns the change to make to a stack. With the zero Change, nothing is committed.
type Decision func(Current) (Change, error)

// Always returns the decision for a change that does not depend on how the stack stands.
func Always(change Change) Decision { return func(Current) (Change, error) { return change, nil } }

// A Change is all that one commit does to one stack.
type Change struct {
	// Row, unless nil, is the stack's row afterwards. The commit moves its head to Next.
	Row *stack.Row
	// Keys are generations to add to the stack's key.
	Keys *encryption.Keys

	// Next becomes the head. The commit numbers it, fills in a missing ID and missing times, and flags how it differs
	// from the version before.
	Next *history.Version
	// Verdict is the guard's on Next.
	Verdict guard.Verdict
	// Refused is a write to keep aside.
	Refused *history.Version
	// Collides holds the stack, because Refused would have overwritten the work of another run.
	Collides bool
	// Earlier are finished versions from elsewhere, which come before Next.
	Earlier []history.Sealed
	// Upload has the objects that the versions and the update refer to.
	Upload *history.Upload

	// EndLock ends the lock that the stack has. Lock then takes a new one, or renews the present one.
	EndLock LockEnd
	Lock    *locks.Lock
	Update  *journal.Edit
	// Forget lists updates to delete with all that they saved.
	Forget []uuid.UUID

	Retention *Retention
	// Purge removes the stack with its history and its keys.
	Purge bool
	// Revives removes the tombstone of a new stack's name.
	Revives bool

	// Action, unless empty, replaces the operation's in the audit log. Detail follows the number of Next there.
	Action audit.Action
	Detail string
	// Event is one for the webhooks, besides those that the commit derives from the change.
	Event *webhook.Event
}

// IsZero reports whether there is nothing to change.
func (c Change) IsZero() bool { return reflect.ValueOf(c).IsZero() }

// A LockEnd says how a lock ends.
type LockEnd int

// Whatever the change says, a Terraform lock that another user ends is Broken.
const (
	Kept LockEnd = iota
	Released
	Broken
)

// Retention removes versions.
type Retention struct{ Outdated []history.Outdated }

// A Result is what came of a commit.
type Result struct {
	// Changed is false if the decision found nothing to do.
	Changed       bool
	Before, After lookup.Stack
	// Change is the decision, with Next and Refused as they were stored.
	Change Change
	At     time.Time
}
