package history

import (
	"bytes"
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
)

// A Repair gives a stack exactly the versions that its records in the ledger have.
type Repair struct {
	Drop []uuid.UUID
	Add  []Sealed
}

// PlanRepair compares a stack's versions in the catalog with the wanted ones, which are in the order of their records.
func PlanRepair(ctx context.Context, q catalog.Querier, keys *encryption.Keys, wanted []SealedVersion) (Repair, error) {
	type present struct {
		SealedVersion
		number sql.NullInt64
	}
	rows, err := catalog.All(ctx, q, func(p *present) []any { return []any{&p.ID, &p.Metadata, &p.number} },
		`SELECT id, record, number FROM versions WHERE stack_id = $1`, keys.Stack())
	if err != nil {
		return Repair{}, err
	}
	unwanted := make(map[uuid.UUID]present, len(rows))
	for _, row := range rows {
		unwanted[row.ID] = row
	}
	var repair Repair
	// A version that was lost for a while may have had its number given out again. The later one stands.
	taken := map[sql.NullInt64]bool{}
	take := func(number sql.NullInt64) bool {
		isFree := !taken[number]
		taken[number] = number.Valid
		return isFree
	}
	for _, v := range slices.Backward(wanted) {
		if row := unwanted[v.ID]; bytes.Equal(row.Metadata, v.Metadata) {
			if take(row.number) {
				delete(unwanted, v.ID)
			}
			continue
		}
		sealed, err := Unseal(keys, v)
		if err != nil {
			return Repair{}, err
		}
		if take(sql.NullInt64{Int64: int64(sealed.Version.Number), Valid: !sealed.Version.Refused}) {
			repair.Add = append(repair.Add, sealed)
		}
	}
	repair.Drop = slices.Collect(maps.Keys(unwanted))
	return repair, nil
}

// Revive makes objects live, whether or not they have rows. A catalog can lose a reservation and keep its record.
func Revive(ctx context.Context, tx *catalog.ChangeTx, stackID uuid.UUID, objects []Object) error {
	for _, o := range objects {
		err := tx.Exec(ctx, `
			INSERT INTO objects (id, stack_id, status, base_id, size, created_at) VALUES ($1, $2, 'live', $3, $4, $5)
			ON CONFLICT (id) DO UPDATE SET status = 'live'`, o.ID, stackID, o.Base, o.Size, tx.Now)
		if err != nil {
			return err
		}
	}
	return nil
}
