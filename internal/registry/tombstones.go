package registry

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A tombstone is an address of a Terraform stack that was purged while it had resources. It must not read as empty.

// ErrTombstone is the cause of the [fault.Gone] error for such an address.
var ErrTombstone = errors.New("the address has a tombstone")

// CheckNoTombstone fails with [ErrTombstone] if a name has one.
func CheckNoTombstone(ctx context.Context, q catalog.Querier, name stack.Name) error {
	_, found, err := catalog.Value[string](ctx, q, `SELECT name FROM tombstones WHERE name = $1`, name.String())
	if err != nil || !found {
		return err
	}
	return fault.Gone.Wrap(ErrTombstone, "stack %[1]s was purged while its state had resources, which a run would "+
		"create again: `statekeep create %[1]s` starts it anew", name)
}

// Tombstones returns the names that have one.
func Tombstones(ctx context.Context, q catalog.Querier) ([]string, error) {
	return catalog.Values[string](ctx, q, `SELECT name FROM tombstones ORDER BY name`)
}

// A TombstoneEdit adds and removes tombstones. Its JSON is stored format.
type TombstoneEdit struct {
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Apply carries out the edit.
func (e TombstoneEdit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	var statements []catalog.Statement
	for _, name := range e.Removed {
		statements = append(statements, catalog.NewStatement(`DELETE FROM tombstones WHERE name = $1`, name))
	}
	for _, name := range e.Added {
		statements = append(statements,
			catalog.NewStatement(`INSERT INTO tombstones (name) VALUES ($1) ON CONFLICT DO NOTHING`, name))
	}
	return tx.ExecAll(ctx, statements)
}
