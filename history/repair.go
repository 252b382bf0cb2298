package history

import (
	"bytes"
	"context"
	"database/sql"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
)

// A Repair gives a stack exactly the versions that its records in the ledger have.
type Repair struct {
	Drop []uuid.UUID
	Add  []Sealed
	// Removed are versions that retention or a purge took. Their objects get rows, so that a collection will remove
	// them and not call them unknown.
	Removed []Version
}

// PlanRepair compares a stack's versions in the catalog with the wanted ones, which are in the order of their records.
func PlanRepair(
	ctx context.Context, q catalog.Querier, keys *encryption.Keys, wanted []ledger.SealedVersion,
) (Repair, error) {
	type present struct {
		ledger.SealedVersion
		number sql.NullInt64
	}
	rows, err := catalog.All(ctx, q, func(p *present) []any { return []any{&p.ID, &p.Metadata, &p.number} },
		`SELECT id, record, number FROM versions WHERE stack_id = $1`, keys.Stack())
	if err != nil {
		return Repair{}, err
	}
	lacking := make(map[uuid.UUID][]byte, len(wanted))
	for _, v := range wanted {
		lacking[v.ID] = v.Metadata
	}

	var repair Repair
	taken := map[int]bool{}
	for _, row := range rows {
		if !bytes.Equal(lacking[row.ID], row.Metadata) {
			repair.Drop = append(repair.Drop, row.ID)
			continue
		}
		delete(lacking, row.ID)
		if row.number.Valid {
			taken[int(row.number.Int64)] = true
		}
	}
	for _, v := range slices.Backward(wanted) {
		if lacking[v.ID] == nil {
			continue
		}
		delete(lacking, v.ID)
		sealed, err := Unseal(keys, v)
		if err != nil {
			return Repair{}, err
		}
		if !sealed.Version.Refused {
			// A version that was lost for a while may have had its number given out again. The later one stands.
			if taken[sealed.Version.Number] {
				continue
			}
			taken[sealed.Version.Number] = true
		}
		repair.Add = append(repair.Add, sealed)
	}
	return repair, nil
}

// Apply carries out the repair.
func (r Repair) Apply(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID) error {
	if err := Drop(ctx, tx, r.Drop); err != nil {
		return err
	}
	versions := slices.Clone(r.Removed)
	for _, added := range r.Add {
		versions = append(versions, added.Version)
	}
	for _, v := range versions {
		if err := revive(ctx, tx, stackID, v); err != nil {
			return err
		}
	}
	if err := Insert(ctx, tx, stackID, r.Add); err != nil {
		return err
	}
	var objects, keyframes []uuid.UUID
	for _, v := range r.Removed {
		objects = append(objects, v.State.Object, v.Events)
		keyframes = append(keyframes, v.State.Base)
	}
	return Retire(ctx, tx, slices.Concat(objects, keyframes)...)
}

// revive makes a version's objects live, whether or not they have rows.
func revive(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID, v Version) error {
	for _, o := range ObjectsOf([]Version{v}) {
		err := tx.Exec(ctx, `
			INSERT INTO objects (id, stack_id, status, base_id, size, created_at) VALUES ($1, $2, 'live', $3, $4, $5)
			ON CONFLICT (id) DO UPDATE SET status = 'live'`, o.ID, stackID, o.Base, o.Size, v.EndedAt)
		if err != nil {
			return err
		}
	}
	return nil
}
