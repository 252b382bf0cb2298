package history

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
)

// Restore gives a stack exactly the versions that its counting records added, and returns how many it had to put back.
func Restore(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, counting []ledger.Record) (restored int, _ error) {
	rows, err := SealedVersions(ctx, tx, tx.Stack.ID)
	if err != nil {
		return 0, err
	}
	unwanted := map[uuid.UUID][]byte{}
	for _, row := range rows {
		unwanted[row.ID] = row.Record
	}
	var lacking []ledger.SealedVersion
	for _, v := range versionsIn(counting) {
		if bytes.Equal(unwanted[v.ID], v.Record) {
			delete(unwanted, v.ID)
		} else {
			lacking = append(lacking, v)
		}
	}
	if err := drop(ctx, tx, slices.Collect(maps.Keys(unwanted))); err != nil {
		return 0, err
	}
	for _, sealed := range slices.Backward(lacking) {
		version, err := OpenSealed(keys, sealed)
		if err != nil {
			return 0, err
		}
		// A version that was lost for a while may have had its number given out again. The later one stands.
		_, overtaken, err := catalog.Value[int](ctx, tx, `SELECT 1 FROM versions WHERE stack_id = $1 AND number = $2`, tx.Stack.ID, version.Number)
		if err == nil && (version.Refused || !overtaken) {
			if restored, err = restored+1, restoreObjects(ctx, tx, version); err == nil {
				err = insert(ctx, tx, version, sealed.Record)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return restored, nil
}

// RestoreRetired notes the objects of removed versions, so that collection will remove them and not call them unknown.
func RestoreRetired(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, retired []ledger.Record) error {
	var objects, keyframes []uuid.UUID
	for _, sealed := range versionsIn(retired) {
		version, err := OpenSealed(keys, sealed)
		if err == nil {
			err = restoreObjects(ctx, tx, version)
		}
		if err != nil {
			return err
		}
		objects, keyframes = append(objects, version.State.Object, version.Events), append(keyframes, version.State.Base)
	}
	return Retire(ctx, tx, append(objects, keyframes...)...)
}

func versionsIn(records []ledger.Record) (versions []ledger.SealedVersion) {
	for _, record := range records {
		versions = append(versions, record.Versions...)
	}
	return versions
}

// restoreObjects makes a version's objects live.
func restoreObjects(ctx context.Context, tx *catalog.StackTx, v Version) error {
	for _, o := range ObjectsOf([]Version{v}) {
		err := tx.Exec(ctx, `
			INSERT INTO objects (id, stack_id, status, base_id, size, created_at) VALUES ($1, $2, 'live', $3, $4, $5)
			ON CONFLICT (id) DO UPDATE SET status = 'live'`, o.ID, tx.Stack.ID, o.Base, o.Size, v.EndedAt)
		if err != nil {
			return err
		}
	}
	return nil
}
