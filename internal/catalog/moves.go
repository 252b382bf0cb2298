package catalog

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Move says that some stacks now live in another store, and may not change here.
type Move struct {
	Target  uuid.UUID
	Pattern Pattern
	// URL is where the target is served, if that is known.
	URL string
	At  time.Time
}

// Moves returns every move.
func Moves(ctx context.Context, q Querier) ([]Move, error) {
	return All(ctx, q, func(m *Move) []any { return []any{&m.Target, &m.Pattern.text, &m.URL, &m.At} },
		`SELECT target, pattern, url, at FROM moves ORDER BY at`)
}

// CheckNotMoved fails with [fault.Restricted] if one of the names has moved. In a transaction on a stack, the answer
// holds until the commit.
func CheckNotMoved(ctx context.Context, q Querier, names ...Name) error {
	moves, err := Moves(ctx, q)
	for _, move := range moves {
		for _, name := range names {
			if move.Pattern.Matches(name) {
				return fault.Restricted.Errorf("Stack %s moved to %s at %s, and takes no writes here.",
					name, cmp.Or(move.URL, "store "+move.Target.String()), move.At.Format(time.RFC3339))
			}
		}
	}
	return err
}

// AddMove waits for every transaction on a stack, runs check while no other can start, and records the move.
func (db *DB) AddMove(ctx context.Context, move Move, check func(*Tx) error) error {
	return db.Write(ctx, func(tx *Tx) error {
		if db.dialect.stacksLock != "" {
			if err := tx.Exec(ctx, db.dialect.stacksLock); err != nil {
				return err
			}
		}
		if err := check(tx); err != nil {
			return err
		}
		return tx.Exec(ctx, `INSERT INTO moves (target, pattern, url, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			move.Target, move.Pattern.text, move.URL, tx.Now)
	})
}

// RemoveMove lets the stacks of a move change again.
func RemoveMove(ctx context.Context, tx *Tx, move Move) error {
	return tx.Exec(ctx, `DELETE FROM moves WHERE target = $1 AND pattern = $2`, move.Target, move.Pattern.text)
}
