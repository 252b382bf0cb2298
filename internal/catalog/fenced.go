package catalog

import (
	"context"
	"time"
)

// A Fenced write is a short one whose statements are all known beforehand. On Postgres it takes two round trips.
type Fenced struct {
	// LockRow selects the row that stays locked until the commit.
	LockRow Statement
	// Fence must affect a row, or nothing is written.
	Fence Statement
	Then  []Statement
}

// A FencedResult says whether a write passed its fence, and when.
type FencedResult struct {
	Passed bool
	At     time.Time
}

// WriteFenced runs a fenced write. Like a [ChangeTx], it is for package change alone.
func (db *DB) WriteFenced(ctx context.Context, write Fenced) (FencedResult, error) {
	var result FencedResult
	err := db.WriteShort(ctx, func(tx *Tx) error {
		result.At = tx.Now
		steps := []Step{Changing(&result.Passed, write.Fence)}
		if db.postgres != nil { // SQLite's one writer holds every row already.
			steps = []Step{{Statement: db.ForUpdate(write.LockRow)}, steps[0]}
		}
		if err := tx.Run(ctx, steps...); err != nil || !result.Passed {
			return err
		}
		return tx.ExecAll(ctx, write.Then)
	})
	if err != nil {
		return FencedResult{}, err
	}
	return result, nil
}
