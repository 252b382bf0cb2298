package inspect

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Comparison is the difference between two versions.
type Comparison struct {
	From, To int
	checkpoint.Diff
}

// Compare compares two versions of a stack. A to of 0 is the newest.
func (s *Service) Compare(ctx context.Context, caller auth.Caller, name stack.Name, from, to int) (Comparison, error) {
	detail := fmt.Sprintf("from version %d", from)
	found, err := s.finder.FindToRead(ctx, caller, audit.CompareStates, lookup.Either(name), detail)
	if err != nil {
		return Comparison{}, err
	}
	to = cmp.Or(to, found.Head.Number)
	var inventories [2]checkpoint.Inventory
	reads, ctx := errgroup.WithContext(ctx)
	for i, number := range []int{from, to} {
		if number == 0 && to > 0 && found.Tool == stack.Terraform {
			continue // Before its first version, a Terraform stack had nothing.
		}
		reads.Go(func() (err error) {
			inventories[i], err = s.states.InventoryAt(ctx, caller, found, number)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return Comparison{}, err
	}
	return Comparison{From: from, To: to, Diff: checkpoint.Compare(inventories[0], inventories[1])}, nil
}

// CompareRefused returns what would change in the current state if a refused write took its place.
func (s *Service) CompareRefused(
	ctx context.Context, caller auth.Caller, name stack.Name, id uuid.UUID,
) (checkpoint.Diff, error) {
	refused := Which{Refused: id}
	found, err := s.finder.FindToRead(ctx, caller, audit.CompareStates, lookup.Either(name), refused.String())
	if err != nil {
		return checkpoint.Diff{}, err
	}
	current, err := s.currentInventory(ctx, caller, found)
	if err != nil {
		return checkpoint.Diff{}, err
	}
	written, err := s.inventoryOf(ctx, caller, found, refused)
	if err != nil {
		return checkpoint.Diff{}, err
	}
	return checkpoint.Compare(current, written), nil
}
