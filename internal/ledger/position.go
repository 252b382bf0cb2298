package ledger

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Position is how far the catalog's ledger goes, and how far it is known to be in the blobs.
type Position struct {
	newest, published int
	recovery          uuid.UUID
	// seen is the ledger's own count from before the position was read.
	seen int64
}

// PositionColumns are those of the table ledger that [PositionFields] reads.
const PositionColumns = `newest, published, recovery`

// PositionFields points into a position, for a query of [PositionColumns].
func PositionFields(p *Position) []any { return []any{&p.newest, &p.published, &p.recovery} }

// NewPosition returns a position to read into. Call it before the query: a catalog has gone back only if it now lacks a
// record that was seen before the query began.
func (l *Ledger) NewPosition() Position { return Position{seen: l.seen.Load()} }

func (l *Ledger) position(ctx context.Context) (Position, error) {
	seen := l.seen.Load()
	at, _, err := catalog.One(ctx, l.db, PositionFields, `SELECT `+PositionColumns+` FROM ledger`)
	if err != nil {
		return at, err
	}
	at.seen = seen
	l.observe(at)
	return at, nil
}

// observe notices a catalog that has gone back, or is being recovered.
func (l *Ledger) observe(at Position) {
	if int64(at.newest) < at.seen || at.recovery != uuid.Nil {
		l.stale.Store(true)
	}
	l.seen.CompareAndSwap(at.seen, int64(at.newest))
}
