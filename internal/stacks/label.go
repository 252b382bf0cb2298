package stacks

import (
	"context"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
)

// SetTags replaces all of a stack's tags.
func (s *Service) SetTags(ctx context.Context, caller access.Caller, ref Ref, tags catalog.Tags) error {
	stack, err := s.Open(ctx, caller, audit.TagStack, ref)
	if err != nil {
		return err
	}
	if err := tags.Validate(); err != nil {
		return err
	}
	return s.ledger.Write(ctx, stack.ID, func(tx *catalog.StackTx, _ *ledger.Record) error {
		if err := tx.Update(ctx, func(row *catalog.Stack) { row.Tags = tags }); err != nil {
			return err
		}
		return audit.RecordChange(ctx, tx, caller.Actor, audit.TagStack, "")
	})
}

// SetPin says whether retention must spare a version.
func (s *Service) SetPin(ctx context.Context, caller access.Caller, name catalog.Name, number int, pinned bool) (catalog.Stack, error) {
	stack, err := s.Open(ctx, caller, audit.PinVersion, Ref{Name: name})
	if err != nil {
		return catalog.Stack{}, err
	}
	err = s.ledger.Write(ctx, stack.ID, func(tx *catalog.StackTx, _ *ledger.Record) error {
		if _, err := history.Get(ctx, tx, stack.Keys, tx.Stack, number); err != nil {
			return err
		}
		pins := slices.DeleteFunc(tx.Stack.Pins, func(pin int) bool { return pin == number })
		if pinned {
			pins = append(pins, number)
		}
		if err := tx.Update(ctx, func(row *catalog.Stack) { row.Pins = slices.Sorted(slices.Values(pins)) }); err != nil {
			return err
		}
		stack.Stack = tx.Stack
		return audit.RecordChange(ctx, tx, caller.Actor, audit.PinVersion, fmt.Sprintf("version %d: %t", number, pinned))
	})
	return stack.Stack, err
}
