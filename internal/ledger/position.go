package ledger

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Position is how far a catalog has come in the ledger.
type Position struct {
	// Format is 1 until an upgrade has ended.
	Format int
	// Newest is the last segment that was cut, and Published the last that is known to be in the blobs.
	Newest, Published int
	// Snapshots is the newest snapshot's index.
	Snapshots int
	Takeover  int
	// Lineage is the database's when it last got a mark. It is empty if it never did.
	Lineage catalog.Lineage
	// Recovery is set while one is under way, and Lost if that began with an empty catalog.
	Recovery uuid.UUID
	Lost     bool
	// ResumedAt is the end of the last outage.
	ResumedAt time.Time

	// cut names the newest segment.
	cut uuid.UUID
	// seen is the newest segment that this process knew of before the position was read.
	seen int
}

// endsLike reports whether two positions have the same newest segment and snapshot. A takeover can replace a segment
// that was cut and never put.
func (p Position) endsLike(other Position) bool {
	return p.Newest == other.Newest && p.cut == other.cut && p.Takeover == other.Takeover &&
		p.Snapshots == other.Snapshots
}

// PositionColumns are those of the table log that [PositionFields] reads.
const PositionColumns = `format, newest, published, snapshots, takeover, lineage, recovery, lost, resumed_at, cut_id`

// PositionFields points into a position, for a query of [PositionColumns]. Call it before the query: a catalog has gone
// back only if it now lacks a segment that was seen before the query began.
func (l *Ledger) PositionFields() func(*Position) []any {
	seen := l.checker.lastSeen().Newest
	return func(p *Position) []any {
		p.seen = seen
		return positionFields(p)
	}
}

func positionFields(p *Position) []any {
	return []any{
		&p.Format, &p.Newest, &p.Published, &p.Snapshots, &p.Takeover, &p.Lineage, &p.Recovery, &p.Lost, &p.ResumedAt,
		&p.cut,
	}
}

var selectPosition = catalog.NewStatement(`SELECT ` + PositionColumns + ` FROM log`)

// ReadPosition returns a catalog's position.
func ReadPosition(ctx context.Context, q catalog.Querier) (Position, error) {
	var at Position
	err := q.Run(ctx, catalog.ReadingOne(&at, positionFields, selectPosition))
	return at, err
}

// ReadingPosition returns the step that reads the position.
func (l *Ledger) ReadingPosition(at *Position) catalog.Step {
	return catalog.ReadingOne(at, l.PositionFields(), selectPosition)
}

// LockingPosition is [Ledger.ReadingPosition], and keeps the position as it is until the transaction ends.
func (l *Ledger) LockingPosition(at *Position) catalog.Step {
	return catalog.ReadingOne(at, l.PositionFields(), l.spare.ForUpdate(selectPosition))
}

func (l *Ledger) position(ctx context.Context) (Position, error) {
	var at Position
	err := l.spare.Run(ctx, l.ReadingPosition(&at))
	return at, err
}

// Begin gives the catalog of a new store its format.
func Begin(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.Exec(ctx, `UPDATE log SET format = $1`, Format)
}

// Resume notes that an outage has just ended.
func (l *Ledger) Resume(ctx context.Context) error {
	return l.spare.Exec(ctx, `UPDATE log SET resumed_at = $1`, catalog.TxTime{})
}
