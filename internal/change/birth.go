package change

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
)

// These two changes come before there is a store to have rules.

// CreateStore gives an empty catalog its store, with a key ring and, unless that is empty, the origin of the transfer
// that will fill it. It reports false if another server was first.
func CreateStore(
	ctx context.Context, db *catalog.DB, id uuid.UUID, ring encryption.Detached, transfer string,
) (bool, error) {
	tx, err := db.BeginChange(ctx)
	if err != nil {
		return false, err
	}
	defer tx.Rollback()
	created, err := registry.CreateIdentity(ctx, tx, id)
	if err != nil || !created {
		return false, err
	}
	if err := ledger.Begin(ctx, tx); err != nil {
		return false, err
	}
	if err := ring.Save(ctx, tx); err != nil {
		return false, err
	}
	if transfer != "" {
		if err := registry.SaveTransfer(ctx, tx, registry.Transfer{Origin: transfer, Unfinished: true}); err != nil {
			return false, err
		}
	}
	return true, tx.Commit()
}

// PairStore notes that the blobs carry the store's ID. A catalog that was lost then serves nothing until a recovery has
// rebuilt it.
func PairStore(ctx context.Context, db *catalog.DB, id uuid.UUID, lost bool) error {
	tx, err := db.BeginChange(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if lost {
		if err := ledger.AwaitRecovery(ctx, tx); err != nil {
			return err
		}
	}
	if err := registry.Pair(ctx, tx, id); err != nil {
		return err
	}
	return tx.Commit()
}
