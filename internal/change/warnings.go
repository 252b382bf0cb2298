package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
)

// HasMigrated reports whether the store has taken part in a migration, so that revocations warn of the other store.
func HasMigrated(ctx context.Context, q catalog.Querier) (bool, error) {
	err := checkNotMigrated(ctx, q)
	if errors.Is(err, fault.Restricted) {
		return true, nil
	}
	return false, err
}

// checkNotMigrated fails if a migration has given another store a copy of this one's tokens, grants and webhooks, or
// has given this store its copy from one that still serves.
func checkNotMigrated(ctx context.Context, q catalog.Querier) error {
	moves, err := registry.Moves(ctx, q)
	if err != nil {
		return err
	}
	transfer, err := registry.ReadTransfer(ctx, q)
	if err != nil {
		return err
	}
	var migrations []string
	for _, move := range moves {
		migrations = append(migrations, move.String())
	}
	if partial := transfer.Partial(); partial != "" {
		migrations = append(migrations, partial)
	}
	if len(migrations) == 0 {
		return nil
	}
	return fault.Restricted.Errorf("The other store of a migration needs the same change, because it has tokens, "+
		"grants and webhooks of its own: %s.", strings.Join(migrations, "; "))
}

// warnUnlessDurable comes after the commit, so that blobs which do not answer cannot keep a revocation from taking
// effect. It fails only where a failover could still undo the commit, and waiting may help.
func (c *Committer) warnUnlessDurable(ctx context.Context, a *attempt) error {
	if !c.db.CanFailOver() {
		const longest = 5 * time.Second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, longest)
		defer cancel()
	}
	err := c.ledger.Await(ctx, a.read.view)
	switch {
	case err == nil:
	case errors.Is(err, ledger.ErrLost):
		return err
	case errors.Is(err, fault.Transient) && c.db.CanFailOver():
		return fault.Transient.Wrap(err, "this has taken effect, but a failover could still undo it, since %s",
			fault.Message(err))
	case errors.Is(err, ledger.ErrStale):
		a.undurable = append(a.undurable, "This took effect only in this catalog, which is older than its blobs. "+
			"If it is a copy of a catalog that is in use, do the same there.")
	default:
		a.undurable = append(a.undurable, fmt.Sprintf("This took effect in this catalog, but the blobs could not take "+
			"its record: %s. If it may be a copy of a catalog that is in use, do the same there.", fault.Message(err)))
	}
	return nil
}
