package lookup

import (
	"fmt"
	"time"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A LockedError is the cause of a conflict with a Terraform lock.
type LockedError struct {
	Holder tfstate.LockInfo
	// Summary says who has held the lock, and for how long.
	Summary string
	Age     time.Duration
}

func (*LockedError) Error() string { return "the state is locked" }

// ErrLocked returns the conflict for someone who meets the stack's lock, in the words that its tool needs.
func (s Stack) ErrLocked(now time.Time) error {
	if s.Tool == stack.Pulumi {
		return s.errUpdateInProgress(now)
	}
	lock := s.Lock
	holder := s.LockInfo(lock)
	summary := fmt.Sprintf("Held by %s (from %s) for %s.", lock.User, lock.Address, lock.Age(now))
	var said string
	if holder.Info != "" {
		said = fmt.Sprintf(" Its holder said: %.200q", holder.Info)
	}
	// Only the http backend shows Info, and only its force-unlock takes the lock's ID.
	holder.Info = fmt.Sprintf("%s Wait for it, or if that run is dead, run `terraform force-unlock %s`, "+
		"`tofu force-unlock %[2]s` or `statekeep unlock %s`.%s", summary, lock.ID, s.Name, said)
	return fault.Conflict.Wrap(&LockedError{Holder: holder, Summary: summary, Age: lock.Age(now)},
		"stack %s is locked. %s Wait for it, or if that run is dead, run `statekeep unlock %[1]s`.%[3]s",
		s.Name, summary, said)
}

func (s Stack) errUpdateInProgress(now time.Time) error {
	lock := s.Lock
	silence := max(0, now.Sub(lock.HeartbeatAt)).Round(time.Second)
	// The Automation API recognises a conflict by the first sentence.
	return fault.Conflict.Errorf("Conflict: Another update is currently in progress. %s (from %s) started this %s %s "+
		"ago, and its last heartbeat was %s ago. Wait for it, or if it is dead, run `pulumi cancel --stack %s`. "+
		"Without a heartbeat, its lease can be taken in %s. Either way, all that it saved is kept.",
		lock.User, lock.Address, lock.Operation, lock.Age(now), silence, s.Name, max(0, locks.LeaseTime-silence))
}
