package catalog

import (
	"context"
	"time"
)

// A Statement is SQL with its arguments, to be run later.
type Statement struct {
	text string
	args []any
}

// NewStatement returns a statement.
func NewStatement(text string, args ...any) Statement { return Statement{text, args} }

// TxTime is an argument of a write that stands for the time at which the write's transaction began.
type TxTime struct{}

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
	if db.group == nil {
		return db.pipeline(ctx, write)
	}
	run := fencedRun{Fenced: write}
	if err := db.WriteShort(ctx, func(tx *Tx) error { return run.in(ctx, tx) }); err != nil {
		return FencedResult{}, err
	}
	return run.result, nil
}

// A fencedRun is a fenced write as a member of SQLite's group commit, whose one writer holds every row already.
type fencedRun struct {
	Fenced
	result FencedResult
}

func (r *fencedRun) in(ctx context.Context, tx *Tx) error {
	passed, err := tx.Changed(ctx, r.Fence.text, r.Fence.args...)
	if err != nil || !passed {
		return err
	}
	if err := tx.execAll(ctx, r.Then); err != nil {
		return err
	}
	r.result = FencedResult{Passed: true, At: tx.Now}
	return nil
}
