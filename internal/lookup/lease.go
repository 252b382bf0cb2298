package lookup

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Lease is all that a write for a Pulumi update needs to know.
type Lease struct {
	// Stack does not have its lock: the update's status says whether the update holds that.
	Stack  Stack
	Update journal.Update
	// Revoked is set if the token that started the update has been revoked.
	Revoked bool
	// Unlisted is set if this server must enter the roster before it takes a batch.
	Unlisted bool
	// Takeover is the one that the lease was read under.
	Takeover int
}

// A leaseRow is a lease with one generation of its stack's key.
type leaseRow struct {
	Lease
	key      encryption.WrappedKey
	position ledger.Position
}

// Every journal batch runs this query, which is why it reads seven tables in one round trip.
var selectLease = `
	SELECT ` + registry.StackColumns + `, ` + journal.UpdateColumns + `, ` + journal.TokenRevoked + `,
		NOT ` + roster.Listed("$5") + `, generation, wrapped, ` + ledger.PositionColumns + `
	FROM updates
	JOIN stacks ON stacks.id = updates.stack_id
	JOIN stack_keys ON stack_keys.stack_id = stacks.id
	CROSS JOIN log
	WHERE updates.id = $1 AND org = $2 AND project = $3 AND name = $4 AND deleted_at IS NULL
	ORDER BY generation`

// FindLease returns an update of the Pulumi stack with that name, or the zero Lease if there is none. The caller must
// compare the lease's token.
func (f *Finder) FindLease(ctx context.Context, name stack.Name, update uuid.UUID) (Lease, error) {
	if err := f.ledger.Confirm(ctx); err != nil {
		return Lease{}, err
	}
	takeover := f.db.Takeover()
	positionFields := f.ledger.PositionFields()
	fields := func(r *leaseRow) []any {
		return slices.Concat(registry.StackFields(&r.Stack.Row), journal.UpdateFields(&r.Update),
			[]any{&r.Revoked, &r.Unlisted, &r.key.Generation, &r.key.Wrapped}, positionFields(&r.position))
	}
	rows, err := catalog.All(ctx, f.db, fields, selectLease,
		update, name.Org, name.Project, name.Stack, f.ledger.Server)
	if err != nil {
		return Lease{}, err
	}
	if len(rows) == 0 {
		return Lease{}, f.checkNoLease(ctx, name)
	}
	if err := f.ledger.CheckIfStaleAt(ctx, rows[0].position); err != nil {
		return Lease{}, err
	}
	wrapped := make([]encryption.WrappedKey, len(rows))
	for i, row := range rows {
		wrapped[i] = row.key
	}
	lease := rows[0].Lease
	lease.Takeover = takeover
	lease.Unlisted = lease.Unlisted && f.db.CanFailOver()
	lease.Stack.Keys, err = f.ring.KeysFrom(ctx, lease.Stack.ID, wrapped)
	return lease, err
}

// checkNoLease fails if a lease was not found only because the catalog is stale or damaged.
func (f *Finder) checkNoLease(ctx context.Context, name stack.Name) error {
	_, err := f.find(ctx, Pulumi(name))
	if errors.Is(err, fault.NotFound) || errors.Is(err, fault.Conflict) {
		return nil
	}
	return err
}
