package change

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
)

var errRepeated = fault.Conflict.Errorf("this request has been carried out already")

type keyInContext struct{}

// Once runs a request that makes one change, and that its sender may repeat. If the change has been committed under the
// key before, it is not made again, and the refusal that the repetition meets counts as success.
//
// The key becomes the ID of the commit. It must be a digest of all that the request says, and of issuedAt.
func (c *Committer) Once(
	ctx context.Context, key uuid.UUID, issuedAt time.Time, request func(context.Context) error,
) error {
	failure := c.runWithKey(ctx, key, issuedAt, request)
	if failure == nil || !isRefusal(failure) {
		return failure
	}
	takeover := c.db.Takeover()
	var isCommitted bool
	if err := c.db.Run(ctx, ledger.ReadingReceipt(&isCommitted, key)); err != nil {
		return err
	}
	if !isCommitted {
		return failure
	}
	return c.ledger.FlushAt(ctx, takeover)
}

func (c *Committer) runWithKey(
	ctx context.Context, key uuid.UUID, issuedAt time.Time, request func(context.Context) error,
) error {
	now, err := c.db.Now(ctx)
	if err != nil {
		return err
	}
	// Once its receipt is pruned, a key could give its ID to a second commit.
	if age := now.Sub(issuedAt); age < 0 || age >= ledger.ReceiptLife {
		return fault.Conflict.Errorf("this was prepared over an hour ago, so nothing was changed: look at it again")
	}
	return request(context.WithValue(ctx, keyInContext{}, key))
}

// isRefusal tells an error that changed nothing from one that may have come after the request's own commit.
func isRefusal(err error) bool {
	refusals := []fault.Kind{
		fault.Conflict, fault.NotFound, fault.Gone, fault.Restricted, fault.Unauthenticated, fault.Forbidden,
	}
	return slices.Contains(refusals, fault.KindOf(err))
}

// identify gives the attempt the ID of its commit.
func (a *attempt) identify(ctx context.Context) {
	key, hasKey := ctx.Value(keyInContext{}).(uuid.UUID)
	a.isKeyed = hasKey && !slices.Contains(harmlessTwice, a.Op)
	a.id = key
	if !a.isKeyed {
		a.id = uuid.New()
	}
}
