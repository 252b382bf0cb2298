package change

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/locks"
)

// Append is the short path for a running update's journal batches, events and heartbeats. Its only rule is the fence of
// the append itself, and the result says whether the append passed that.
func (c *Committer) Append(ctx context.Context, a journal.Append) (catalog.FencedResult, error) {
	takeover := c.db.Takeover()
	write := catalog.Fenced{
		LockRow: registry.RowOf(a.Update.Stack),
		Fence:   a.Fence,
		Then:    append(slices.Clip(a.Inserts), locks.Heartbeat(a.Update.Stack, a.Update.ID)),
	}
	if a.Batch == nil {
		return c.db.WriteFenced(ctx, write)
	}
	if err := c.spool.MakeRoom(ctx); err != nil {
		return catalog.FencedResult{}, err
	}
	id := uuid.New()
	write.Then = append(write.Then, c.ledger.Receipt(id)...)
	sentAt := time.Now()
	result, err := c.db.WriteFenced(ctx, write)
	if err != nil || !result.Passed {
		return result, err
	}
	c.ledger.Witness(id, result.At, sentAt)
	// The server vouches for its spool once it knows of a takeover. So the batch is there first, or not acknowledged.
	c.spool.Add(a.Update.ID, a.Batch)
	return result, c.ledger.ConfirmAt(ctx, takeover)
}

// Enter puts this process on the roster, as it must be before it takes a batch.
func (c *Committer) Enter(ctx context.Context) error {
	return c.changeRoster(ctx, roster.Edit{Entered: []uuid.UUID{c.ledger.Server}, Addresses: c.db.Addresses()})
}

// Leave takes this process off the roster. Its spool must be flushed.
func (c *Committer) Leave(ctx context.Context) error {
	return c.changeRoster(ctx, roster.Edit{Left: []uuid.UUID{c.ledger.Server}})
}

func (c *Committer) changeRoster(ctx context.Context, edit roster.Edit) error {
	_, err := c.CommitStore(ctx, auth.Caller{}, ChangeRoster, AlwaysStore(StoreChange{Roster: edit}))
	return err
}
