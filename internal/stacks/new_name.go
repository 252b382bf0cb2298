package stacks

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// checkMayTakeName comes before a stack gets another name than the one it has.
func (s *Service) checkMayTakeName(ctx context.Context, caller auth.Caller, taker stack.Row, name stack.Name) error {
	if taker.Tool != stack.Terraform || taker.Name == name {
		return nil
	}
	_, err := s.checkMayTakeAddress(ctx, caller, taker, name)
	return err
}

// checkMayTakeAddress guards a Terraform address that answers 410, since runs may still use it. It reports whether this
// is such an address. Anyone may take it from a stack that was deleted without resources. Otherwise that takes a
// maintainer, and no stack without resources takes the place of a deleted one that has some.
func (s *Service) checkMayTakeAddress(
	ctx context.Context, caller auth.Caller, taker stack.Row, name stack.Name,
) (isGone bool, _ error) {
	last, err := s.finder.Find(ctx, caller, audit.FindStack, lookup.Terraform(name))
	switch {
	case err == nil:
		return false, errNameTaken(name)
	case errors.Is(err, fault.NotFound), errors.Is(err, stack.ErrCreateRequired):
		return false, nil
	case !errors.Is(err, fault.Gone):
		return false, err
	}
	isItsOwn := last.ID != uuid.Nil && last.ID == taker.ID
	wasDeleted := last.Name == name
	switch {
	case isItsOwn, wasDeleted && !last.Head.MayHaveResources():
		return true, nil
	case wasDeleted && !taker.Head.MayHaveResources():
		return true, err
	}
	denial := auth.Authorize(ctx, s.db, caller, audit.PurgeStack, name)
	return true, fault.Within(denial, "runs may still use the address, which was that of another stack")
}

func errNameTaken(name stack.Name) error {
	return fault.Conflict.Wrap(registry.ErrNameTaken, "stack %s already exists", name)
}

// checkRetentionUnder keeps a new name from being a way around the role that retention takes.
func checkRetentionUnder(name stack.Name, caller auth.Caller, current lookup.Stack) error {
	if current.Rules.Retentions(name).KeepAsMuchAs(current.Rules.Retentions(current.Name)) {
		return nil
	}
	return fault.Within(caller.Check(audit.ChooseRetention, current.Name),
		"under the new name, a standing rule would keep fewer of its versions")
}
