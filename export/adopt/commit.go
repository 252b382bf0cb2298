package adopt

import (
	"context"
	"maps"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/store"
)

// This file has every commit that an adoption or an import of a history makes.

// importedVersions are versions whose objects are uploaded, and what they change in their stack's row.
type importedVersions struct {
	caller       access.Caller
	batch        *history.Batch
	head         catalog.Head
	completeFrom int
	// tags are added to the stack's own.
	tags   catalog.Tags
	detail string
}

// createStack commits a new stack with its versions.
func createStack(ctx context.Context, in *store.Store, empty stacks.Stack, imported importedVersions) error {
	return in.Ledger.Create(ctx, empty.Stack, func(tx *catalog.StackTx, record *ledger.Record) error {
		if err := in.Ring.SaveKeys(ctx, tx, empty.Keys); err != nil {
			return err
		}
		return imported.install(ctx, tx, record)
	})
}

// extendStack adds versions to a stack, which must still be as it was before they were uploaded.
func extendStack(ctx context.Context, in *store.Store, before stacks.Stack, imported importedVersions) error {
	err := in.Ledger.Write(ctx, before.ID, func(tx *catalog.StackTx, record *ledger.Record) error {
		free, err := before.StillFree(ctx, tx)
		if err != nil {
			return err
		}
		if !free {
			return fault.Conflict.Errorf("it is being changed here: try again")
		}
		if err := stacks.CheckImport(tx, imported.caller); err != nil {
			return err
		}
		now := stacks.Stack{Stack: tx.Stack, Keys: before.Keys}
		if err := now.Admit(stacks.Edit); err != nil {
			return err
		}
		return imported.install(ctx, tx, record)
	})
	return in.Access.Audited(ctx, err)
}

func (v importedVersions) install(ctx context.Context, tx *catalog.StackTx, record *ledger.Record) error {
	if err := tx.Update(ctx, v.applyTo); err != nil {
		return err
	}
	if err := access.CheckNotRevoked(ctx, tx, v.caller.TokenID()); err != nil {
		return err
	}
	if err := v.batch.Install(ctx, tx, record); err != nil {
		return err
	}
	return audit.RecordChange(ctx, tx, v.caller.Actor, audit.ImportHistory, v.detail)
}

func (v importedVersions) applyTo(row *catalog.Stack) {
	row.Head = v.head
	row.CompleteFrom = max(row.CompleteFrom, v.completeFrom)
	if len(row.Tags) == 0 {
		row.Tags = v.tags
	} else {
		maps.Copy(row.Tags, v.tags)
	}
}
