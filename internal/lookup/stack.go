// Package lookup finds the stack that a request names, with its keys and its lock.
package lookup

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A Stack is a stack's row and lock at one moment, with the keys that open what is sealed of them.
type Stack struct {
	stack.Row
	// Lock is nil while the stack is free.
	Lock *locks.Lock
	// Keys is nil where nothing of the stack needs opening.
	Keys *encryption.Keys
	// Rules are all of the store's, since a change may give the stack another name.
	Rules stack.StandingRules
}

// NewStack returns a stack that is yet to be created, with its first key.
func NewStack(name stack.Name, tool stack.Tool, tags stack.Tags) Stack {
	id := uuid.New()
	return Stack{Row: stack.Row{ID: id, Name: name, Tool: tool, Tags: tags}, Keys: encryption.NewKeys(id)}
}

// Read returns a stack without its keys.
func Read(ctx context.Context, q catalog.Querier, id uuid.UUID) (Stack, error) {
	return Stack{Row: stack.Row{ID: id}}.Reread(ctx, q)
}

// Reread returns the stack as q has it.
func (s Stack) Reread(ctx context.Context, q catalog.Querier) (Stack, error) {
	now := Stack{Keys: s.Keys}
	id := catalog.ID(s.ID)
	err := q.Run(ctx,
		registry.ReadingRow(&now.Row, id), locks.Reading(&now.Lock, id), registry.ReadingStandingRules(&now.Rules))
	if err != nil {
		return s, err
	}
	if now.ID == uuid.Nil {
		return s, registry.ErrPurged(s.ID)
	}
	return now, nil
}

// LockingUpdate returns the Pulumi update that holds the lock: a running one, or a closed one that is not folded yet.
// It returns nil if no update does.
func (s Stack) LockingUpdate(ctx context.Context, q catalog.Querier) (*journal.Update, error) {
	if s.Lock == nil || s.Tool != stack.Pulumi {
		return nil, nil
	}
	id, _ := uuid.Parse(s.Lock.ID) // A broken ID finds nothing.
	update, err := journal.Get(ctx, q, s.ID, id)
	if errors.Is(err, fault.NotFound) {
		return nil, fault.Missing.Errorf("the update that holds stack %s is missing from the catalog", s.Name)
	}
	if err != nil {
		return nil, err
	}
	return &update, nil
}

// FreezeReason returns the reason for the stack's own freeze.
func (s Stack) FreezeReason() string {
	if s.Freeze == nil || s.Keys == nil {
		return ""
	}
	reason, err := pack.OpenColumn(s.Keys, s.label(encryption.KindFreezeReason), s.Freeze.Reason)
	if err != nil {
		return "(the reason is damaged)"
	}
	return string(reason)
}

// SealFreezeReason reverses [Stack.FreezeReason].
func (s Stack) SealFreezeReason(reason string) []byte {
	return pack.Column(s.Keys, s.label(encryption.KindFreezeReason), []byte(reason))
}

// SealLockInfo returns what Terraform says of its lock as the lock's note.
func (s Stack) SealLockInfo(info tfstate.LockInfo) ([]byte, error) {
	return pack.JSON(s.Keys, s.label(encryption.KindLockNote), info)
}

// LockInfo returns what the holder of a lock said of it. A lock without a note that opens can still be named and
// broken.
func (s Stack) LockInfo(lock *locks.Lock) tfstate.LockInfo {
	info, err := pack.OpenJSON[tfstate.LockInfo](s.Keys, s.label(encryption.KindLockNote), lock.Note)
	if err != nil {
		info = tfstate.LockInfo{ID: lock.ID, Operation: lock.Operation}
	}
	if info.Created.IsZero() {
		info.Created = lock.TakenAt
	}
	return info
}

// LockedBy returns who Terraform says took the stack's lock. It is empty for any other lock.
func (s Stack) LockedBy() string {
	if s.Lock == nil || s.Lock.Note == nil {
		return ""
	}
	return s.LockInfo(s.Lock).Who
}

// LockIsSilent reports whether the holder of the lock has missed its heartbeats. Terraform sends none.
func (s Stack) LockIsSilent(now time.Time) bool {
	return s.Lock != nil && s.Tool == stack.Pulumi && s.Lock.Takeable(now, locks.LeaseTime)
}

func (s Stack) label(kind encryption.Kind) encryption.Label {
	return encryption.Label{Kind: kind, ID: s.ID}
}
