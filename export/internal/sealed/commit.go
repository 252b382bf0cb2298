package sealed

import (
	"context"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
)

// This file has every commit that a restore or a migration makes in its target.

// A copiedStack is a whole stack whose objects are in the target's blobs.
type copiedStack struct {
	row      catalog.Stack
	keys     *encryption.Keys
	versions []history.Recorded
	objects  []history.Object

	actor  audit.Actor
	action audit.Action
	detail string
}

func installStack(ctx context.Context, to *store.Store, copied copiedStack) error {
	return to.Ledger.Create(ctx, copied.row, func(tx *catalog.StackTx, record *ledger.Record) error {
		// Saving the keys fails for a stack that exists, which has keys already.
		if err := to.Ring.SaveKeys(ctx, tx, copied.keys); err != nil {
			return err
		}
		if err := history.Install(ctx, tx, copied.versions, copied.objects, record); err != nil {
			return err
		}
		return audit.RecordChange(ctx, tx, copied.actor, copied.action, copied.detail)
	})
}

func saveFilling(ctx context.Context, db *catalog.DB, filling catalog.Filling) error {
	return db.Write(ctx, func(tx *catalog.Tx) error { return catalog.SetFilling(ctx, tx, filling) })
}

func copyAudit(ctx context.Context, db *catalog.DB, entries []audit.Entry) error {
	return db.Write(ctx, func(tx *catalog.Tx) error { return audit.Copy(ctx, tx, entries...) })
}

// A finishedImport is all that a new store gets besides its stacks and its audit log.
type finishedImport struct {
	filling       catalog.Filling
	moves         []catalog.Move
	team          stream.Team
	pauseWebhooks bool
	entry         audit.Entry
}

func finishImport(ctx context.Context, to *store.Store, finished finishedImport) error {
	return to.Catalog.Write(ctx, func(tx *catalog.Tx) error {
		if err := finished.team.Install(ctx, tx); err != nil {
			return err
		}
		for _, outcome := range finished.team.Outcomes {
			if err := outcome.Save(ctx, tx); err != nil {
				return err
			}
		}
		if err := to.Webhooks.Install(ctx, tx, finished.team.Webhooks, finished.pauseWebhooks); err != nil {
			return err
		}
		if err := audit.Record(ctx, tx, finished.entry); err != nil {
			return err
		}
		for _, move := range finished.moves {
			if err := catalog.CopyMove(ctx, tx, move); err != nil {
				return err
			}
		}
		return catalog.SetFilling(ctx, tx, finished.filling)
	})
}
