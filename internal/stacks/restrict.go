package stacks

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// Seen is what a person was shown of a stack before confirming a change. The change is refused if the stack no longer
// stands so. What is left zero is not checked.
type Seen struct {
	// Restrictions is from [stack.Row.RestrictionsDigest].
	Restrictions string
	Head         uuid.UUID
}

func (s Seen) check(current change.Current) error {
	switch {
	case s.Head != uuid.Nil && s.Head != current.Head.ID:
		return fault.Conflict.Errorf("stack %s is now at version %d, so nothing was changed: look at that one",
			current.Name, current.Head.Number)
	case s.Restrictions != "" && s.Restrictions != current.RestrictionsDigest():
		return fault.Conflict.Errorf(
			"the holds or the freeze of stack %s have changed meanwhile, so nothing was changed: look at them again",
			current.Name)
	}
	return nil
}

// Freeze stops new writers, and shows them the reason. A writer that holds the lock may finish, since it has to save
// what it did.
func (s *Service) Freeze(
	ctx context.Context, caller auth.Caller, name stack.Name, reason string, seen Seen,
) (lookup.Stack, error) {
	reason = strings.TrimSpace(reason)
	freezing := func(current change.Current) (change.Change, error) {
		if err := seen.check(current); err != nil {
			return change.Change{}, err
		}
		row := current.Clone()
		row.Freeze = &stack.Freeze{User: caller.User, Since: current.Now, Reason: current.SealFreezeReason(reason)}
		return change.Change{Row: row}, stack.ValidateFreezeReason(reason)
	}
	result, err := s.commit(ctx, caller, change.Freeze, lookup.Either(name), freezing)
	return result.After, err
}

// Unfreeze ends the stack's own freeze, if it has one. It fails if only a standing rule freezes the stack.
func (s *Service) Unfreeze(ctx context.Context, caller auth.Caller, name stack.Name, seen Seen) (lookup.Stack, error) {
	unfreezing := func(current change.Current) (change.Change, error) {
		if err := seen.check(current); err != nil {
			return change.Change{}, err
		}
		if current.Freeze == nil && current.IsFrozen() {
			return change.Change{}, current.CheckNotFrozen()
		}
		row := current.Clone()
		row.Freeze = nil
		return change.Change{Row: row}, nil
	}
	result, err := s.commit(ctx, caller, change.Unfreeze, lookup.Either(name), unfreezing)
	return result.After, err
}

// SetProtected says whether a stack may be deleted. It fails to unprotect one that only a standing rule protects.
func (s *Service) SetProtected(
	ctx context.Context, caller auth.Caller, name stack.Name, protected bool,
) (lookup.Stack, error) {
	protecting := func(current change.Current) (change.Change, error) {
		if !protected && !current.Protected && current.IsProtected() {
			return change.Change{}, current.CheckNotProtected()
		}
		row := current.Clone()
		row.Protected = protected
		return change.Change{Row: row, Detail: strconv.FormatBool(protected)}, nil
	}
	result, err := s.commit(ctx, caller, change.Protect, lookup.Either(name), protecting)
	return result.After, err
}

// An Acceptance says which holds to lift.
type Acceptance struct {
	// DoubtOnly leaves the guard's alarm and the other holds in place.
	DoubtOnly bool
	Seen      Seen
}

// Accepted is a stack after an acceptance, with the holds and the alarm that were lifted.
type Accepted struct {
	Stack  lookup.Stack
	Lifted stack.Restrictions
}

// Accept takes the current state for true. The guard's pin stays.
func (s *Service) Accept(ctx context.Context, caller auth.Caller, name stack.Name, a Acceptance) (Accepted, error) {
	result, err := s.commit(ctx, caller, change.Accept, lookup.Either(name), a.decide)
	if err != nil {
		return Accepted{}, err
	}
	lifted := stack.Restrictions{Doubt: result.Before.Doubt}
	if !a.DoubtOnly {
		lifted.Hold = result.Before.Hold
		lifted.Flagged = result.Before.Flagged
		lifted.Collision = result.Before.Collision
		lifted.Interrupted = result.Before.Interrupted
	}
	return Accepted{Stack: result.After, Lifted: lifted}, nil
}

func (a Acceptance) decide(current change.Current) (change.Change, error) {
	if err := a.Seen.check(current); err != nil {
		return change.Change{}, err
	}
	row := current.Clone()
	row.Doubt = stack.Doubt{}
	if !a.DoubtOnly {
		row.Hold = nil
		row.Flagged = nil
		row.Collision = nil
		row.Interrupted = nil
	}
	return change.Change{Row: row, Detail: fmt.Sprintf("version %d", row.Head.Number)}, nil
}

// AcceptNames ends the store's doubt about the names of a pattern that it does not know: they have had no stack, or
// will get theirs anew. seen, unless zero, is the time of the doubt that the caller judged. It reports whether any name
// was in doubt, and returns the doubt that is left.
func (s *Service) AcceptNames(
	ctx context.Context, caller auth.Caller, pattern stack.Pattern, seen time.Time,
) (bool, registry.Doubt, error) {
	var left registry.Doubt
	decide := func(store change.CurrentStore) (_ change.StoreChange, err error) {
		if err := store.Caller.CheckOn(audit.AcceptNames, pattern); err != nil {
			return change.StoreChange{}, err
		}
		left, err = registry.ReadDoubt(ctx, store.Catalog)
		if err != nil || !left.Touches(pattern) {
			return change.StoreChange{}, err
		}
		if !seen.IsZero() && !seen.Equal(left.Doubt.AsOf) {
			return change.StoreChange{}, fault.Conflict.Errorf(
				"the store has come into doubt anew, so nothing was accepted: %s", left.Doubt.Reason())
		}
		left = left.Accept(pattern)
		return change.StoreChange{Doubt: new(left), Detail: pattern.Shown()}, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.AcceptNames, decide)
	return result.Changed, left, err
}
