package history

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/pack"
)

// Restore gives a stack exactly the versions that its counting records added, and returns how many it had to put back.
func Restore(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, counting []ledger.Record) (restored int, _ error) {
	rows, err := catalog.All(ctx, tx, func(v *ledger.SealedVersion) []any { return []any{&v.ID, &v.Record} },
		`SELECT id, record FROM versions WHERE stack_id = $1`, tx.Stack.ID)
	if err != nil {
		return 0, err
	}
	unwanted := map[uuid.UUID][]byte{}
	for _, row := range rows {
		unwanted[row.ID] = row.Record
	}
	var lacking []*ledger.SealedVersion
	for _, record := range counting {
		switch v := record.Version; {
		case v == nil:
		case bytes.Equal(unwanted[v.ID], v.Record):
			delete(unwanted, v.ID)
		default:
			lacking = append(lacking, v)
		}
	}
	if err := drop(ctx, tx, slices.Collect(maps.Keys(unwanted))); err != nil {
		return 0, err
	}
	for _, sealed := range lacking {
		version, err := restoreObjects(ctx, tx, keys, sealed)
		if err == nil {
			err = insert(ctx, tx, version, sealed.Record)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(lacking), nil
}

// RestoreRetired notes the objects of removed versions, so that collection will remove them and not call them unknown.
func RestoreRetired(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, retired []ledger.Record) error {
	var objects, keyframes []uuid.UUID
	for _, record := range retired {
		if record.Version == nil {
			continue
		}
		version, err := restoreObjects(ctx, tx, keys, record.Version)
		if err != nil {
			return err
		}
		objects, keyframes = append(objects, version.State.Object, version.Events), append(keyframes, version.State.Base)
	}
	return Retire(ctx, tx, append(objects, keyframes...)...)
}

// restoreObjects makes a version's objects live.
func restoreObjects(ctx context.Context, tx *catalog.StackTx, keys *encryption.Keys, sealed *ledger.SealedVersion) (Version, error) {
	v, err := pack.OpenRecord[Version](keys, recordLabel(sealed.ID), sealed.Record)
	err = fault.Within(err, "the record of version %s", sealed.ID)
	for _, o := range []struct {
		id, base uuid.UUID
		size     int64
	}{{id: v.State.Base}, {v.State.Object, v.State.Base, v.State.Stored}, {id: v.Events}} {
		if err == nil && o.id != uuid.Nil {
			err = tx.Exec(ctx, `
				INSERT INTO objects (id, stack_id, status, base_id, size, created_at) VALUES ($1, $2, 'live', $3, $4, $5)
				ON CONFLICT (id) DO UPDATE SET status = 'live'`, o.id, tx.Stack.ID, o.base, o.size, v.EndedAt)
		}
	}
	return v, err
}
