package states

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// Borrowers returns, by the ID of each stack that lends its key, a stack whose newest state has its secrets under that
// key. It reads the head of every Pulumi stack, and passes over those that are damaged or have been purged meanwhile.
func (r *Reader) Borrowers(ctx context.Context) (map[uuid.UUID]stack.Name, error) {
	rows, err := registry.All(ctx, r.db)
	if err != nil {
		return nil, err
	}
	borrowers := map[uuid.UUID]stack.Name{}
	for _, row := range rows {
		if row.Tool != stack.Pulumi || (row.Deleted() && !row.Head.MayHaveResources()) {
			continue
		}
		keeper, err := r.keeperOfHead(ctx, row)
		if err != nil && !fault.IsDamage(err) && !errors.Is(err, fault.Gone) {
			return nil, err
		}
		if keeper != uuid.Nil && keeper != row.ID {
			borrowers[keeper] = row.Name
		}
	}
	return borrowers, nil
}

func (r *Reader) keeperOfHead(ctx context.Context, row stack.Row) (uuid.UUID, error) {
	keys, err := r.ring.Keys(ctx, row.ID)
	if err != nil {
		return uuid.Nil, err
	}
	head, err := history.Head(ctx, r.db, keys, row)
	return head.State.SecretsStack, err
}
