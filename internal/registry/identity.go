package registry

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// An Identity is what a catalog knows of its store.
type Identity struct {
	ID uuid.UUID
	// Paired is set once the blobs carry the ID. From then on, blobs without the ID are the wrong ones.
	Paired bool
}

// ReadIdentity returns the store's identity, and whether the catalog holds a store.
func ReadIdentity(ctx context.Context, q catalog.Querier) (Identity, bool, error) {
	fields := func(i *Identity) []any { return []any{&i.ID, &i.Paired} }
	return catalog.One(ctx, q, fields, `SELECT id, paired FROM store`)
}

// CreateIdentity gives an empty catalog its store. It reports false if another server was first.
func CreateIdentity(ctx context.Context, tx *catalog.ChangeTx, id uuid.UUID) (bool, error) {
	return tx.Changed(ctx, `
		INSERT INTO store (singleton, id, paired, created_at) VALUES (1, $1, FALSE, $2) ON CONFLICT DO NOTHING`,
		id, tx.Now)
}

// Pair notes that the blobs carry the store's ID.
func Pair(ctx context.Context, tx *catalog.ChangeTx, id uuid.UUID) error {
	return tx.Exec(ctx, `
		INSERT INTO store (singleton, id, paired, created_at) VALUES (1, $1, TRUE, $2)
		ON CONFLICT (singleton) DO UPDATE SET paired = TRUE`, id, tx.Now)
}

// LockingStore returns the step that holds the store's own row, so that no other change to the store as a whole runs
// until the transaction ends.
func LockingStore(db *catalog.DB) catalog.Step {
	return catalog.Step{Statement: db.ForUpdate(catalog.NewStatement(`SELECT 1 FROM store`))}
}
