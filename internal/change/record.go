package change

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// applyRecord queues the ledger's record of a change: the stack as it is afterwards, and the versions that were added.
func (c *Committer) applyRecord(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if !c.ledger.Enabled() || !e.needsRecord() {
		return nil
	}
	if e.Purge {
		return c.recordPurge(ctx, tx, e.after.ID)
	}
	keys, err := encryption.WrappedKeys(ctx, tx, e.after.ID)
	if err != nil {
		return err
	}
	record := ledger.Record{Stack: e.after.Row, Keys: keys}
	for _, version := range e.versions {
		record.Versions = append(record.Versions, version.Metadata)
	}
	if e.startsUpdate() {
		record.Started = startOf(&e.Update.Update)
	}
	if e.Retention != nil {
		if err := retireEarlier(ctx, tx, e.after, &record); err != nil {
			return err
		}
	}
	return c.ledger.Queue(ctx, tx, record)
}

func (c *Committer) recordPurge(ctx context.Context, tx *catalog.ChangeTx, id uuid.UUID) error {
	retirement, err := ledger.Retire(ctx, tx, id, nil)
	if err != nil {
		return err
	}
	return c.ledger.Queue(ctx, tx, ledger.Record{Stack: stack.Row{ID: id}, Purged: true, Retires: retirement.Retires})
}

// retireEarlier makes record replace the stack's earlier records, and repeat what still matters of them.
func retireEarlier(ctx context.Context, tx *catalog.ChangeTx, of lookup.Stack, record *ledger.Record) error {
	staying, err := history.SealedVersions(ctx, tx, of.ID)
	if err != nil {
		return err
	}
	retirement, err := ledger.Retire(ctx, tx, of.ID, staying)
	if err != nil {
		return err
	}
	running, err := of.LockingUpdate(ctx, tx)
	if err != nil {
		return err
	}
	record.Retires = retirement.Retires
	record.Versions = retirement.Versions
	record.Started = startOf(running)
	return nil
}

func startOf(u *journal.Update) *ledger.StartedUpdate {
	if u == nil {
		return nil
	}
	return &ledger.StartedUpdate{ID: u.ID, Kind: string(u.Kind), User: u.User, At: u.StartedAt}
}
