package change

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

// apply writes the effects of a change to a stack. Live commits, restores, migrations and recoveries all end here.
func (c *Committer) apply(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	// Rows come before the rows that refer to them. The record comes last, because all stacks wait for its number.
	steps := []func(context.Context, *catalog.ChangeTx, *effects) error{
		applyRow, c.applyKeys, applyRemovals, applyRecovery, applyVersions, applyUpdate, applyLock, applyPurge,
		applyReports, c.applyRecord,
	}
	for _, step := range steps {
		if err := step(ctx, tx, e); err != nil {
			return err
		}
	}
	return nil
}

func applyRow(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if !e.changesRow() {
		return nil
	}
	return registry.Save(ctx, tx, e.after.Row)
}

func (c *Committer) applyKeys(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if e.Keys == nil {
		return nil
	}
	return encryption.AddKeys(ctx, tx, e.after.ID, c.ring.Wrap(e.Keys))
}

func applyRemovals(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	var outdated []uuid.UUID
	if e.Retention != nil {
		for _, version := range e.Retention.Outdated {
			outdated = append(outdated, version.ID)
		}
	}
	// A version has the ID of the update that made it.
	for _, update := range slices.Concat(e.Forget, outdated) {
		if err := journal.Forget(ctx, tx, e.after.ID, update); err != nil {
			return err
		}
	}
	return history.Drop(ctx, tx, outdated)
}

func applyRecovery(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if e.Recovery == nil {
		return nil
	}
	if err := e.Recovery.Attempt.CheckLatest(ctx, tx.Tx); err != nil {
		return err
	}
	if err := encryption.DropKeys(ctx, tx, e.after.ID); err != nil {
		return err
	}
	if err := encryption.AddKeys(ctx, tx, e.after.ID, e.Recovery.Keys); err != nil {
		return err
	}
	return e.Recovery.Repair.Apply(ctx, tx, e.after.ID)
}

func applyVersions(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if e.Upload != nil {
		if err := e.Upload.Claim(ctx, tx); err != nil {
			return err
		}
	}
	return history.Insert(ctx, tx, e.after.ID, e.versions)
}

func applyUpdate(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if e.Update == nil {
		return nil
	}
	return e.Update.Apply(ctx, tx, e.after.Keys)
}

func applyLock(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if e.EndLock == Broken {
		if err := locks.RememberBroken(ctx, tx, *e.before.Lock); err != nil {
			return err
		}
	}
	if e.EndLock != Kept {
		if err := locks.Release(ctx, tx, e.after.ID); err != nil {
			return err
		}
	}
	if e.Lock == nil {
		return nil
	}
	return locks.Save(ctx, tx, *e.Lock)
}

func applyPurge(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	if !e.Purge {
		return nil
	}
	if err := registry.Purge(ctx, tx, e.after.ID); err != nil {
		return err
	}
	return history.RetireAll(ctx, tx, e.after.ID)
}

func applyReports(ctx context.Context, tx *catalog.ChangeTx, e *effects) error {
	for _, entry := range e.entries {
		if err := audit.Write(ctx, tx.Tx, entry); err != nil {
			return err
		}
	}
	for _, event := range e.events {
		if err := webhook.QueueForStack(ctx, tx, e.after.Row, event); err != nil {
			return err
		}
	}
	return nil
}
