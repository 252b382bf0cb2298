package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/record"
)

const (
	// uncut is the segment of a receipt whose record waits. It is above every real one.
	uncut = 1 << 62
	// ReceiptLife is longer than any request waits for its commit.
	ReceiptLife = time.Hour
)

// An Entry is a record as a segment has it. Its JSON is stored format.
type Entry struct {
	record.Record
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Queue gives a commit its receipt, and its record a place after all that the commit has seen. It must come last in the
// transaction.
func (l *Ledger) Queue(ctx context.Context, tx *catalog.Tx, entry Entry) error {
	var stackID uuid.UUID
	if entry.Stack != nil {
		stackID = entry.Stack.Row.ID
	}
	switch {
	case l.spare.HasFormat1View():
		return nil
	case !l.Enabled():
		return tx.ExecAll(ctx, []catalog.Statement{bareReceipt(entry.ID)})
	}
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return tx.Exec(ctx, `
		INSERT INTO commits (id, stack_id, at, segment, place, record)
		VALUES ($1, $2, $3, $4, (SELECT COALESCE(MAX(place), 0) + 1 FROM commits WHERE segment = $4), $5)`,
		entry.ID, stackID, tx.Now, uncut, text)
}

func bareReceipt(id uuid.UUID) catalog.Statement {
	return catalog.NewStatement(`INSERT INTO commits (id, at, segment) VALUES ($1, $2, 0)`, id, catalog.TxTime{})
}

// ReadingReceipt returns the step that reads whether a commit has happened. The answer is final only under the lock
// that the commit took.
func ReadingReceipt(found *bool, id uuid.UUID) catalog.Step {
	return catalog.ReadingValue(found, catalog.NewStatement(`SELECT TRUE FROM commits WHERE id = $1`, id))
}

// A View is the position at which something was read, and the commits that it may show and that are not durable yet.
type View struct {
	Position
	pending []uuid.UUID
}

// Only returns the view that waits for one commit, which came after it.
func (v View) Only(commit uuid.UUID) View { return View{v.Position, []uuid.UUID{commit}} }

// upToUncut is true of every receipt. With only a lower bound that it cannot see, Postgres expects a third of the
// receipts to match, and reads them all.
var upToUncut = fmt.Sprint(` AND segment <= `, int64(uncut))

var selectPending = `SELECT id FROM commits WHERE segment > (SELECT published FROM log)` + upToUncut

// Viewing returns the steps that read a view of the whole store. They must follow what is read under the view.
func (l *Ledger) Viewing(v *View) []catalog.Step {
	return []catalog.Step{
		l.ReadingPosition(&v.Position), catalog.ReadingValues(&v.pending, catalog.NewStatement(selectPending)),
	}
}

// ViewingStack is [Ledger.Viewing] for the selected stack.
func (l *Ledger) ViewingStack(v *View, stack catalog.Statement) []catalog.Step {
	pending := stack.Within(selectPending+` AND stack_id = `, "")
	return []catalog.Step{l.ReadingPosition(&v.Position), catalog.ReadingValues(&v.pending, pending)}
}

// Flush waits until all that has been committed is durable.
func (l *Ledger) Flush(ctx context.Context) error { return l.FlushAt(ctx, l.spare.Takeover()) }

// FlushAt is [Ledger.Flush] for a caller that began to read under that takeover. No commit that the caller has seen can
// be lost afterwards.
func (l *Ledger) FlushAt(ctx context.Context, takeover int) error {
	var view View
	return l.flushView(ctx, takeover, &view, l.Viewing(&view))
}

// FlushStackAt is [Ledger.FlushAt] for the commits of the selected stack.
func (l *Ledger) FlushStackAt(ctx context.Context, takeover int, stack catalog.Statement) error {
	var view View
	return l.flushView(ctx, takeover, &view, l.ViewingStack(&view, stack))
}

func (l *Ledger) flushView(ctx context.Context, takeover int, view *View, viewing []catalog.Step) error {
	if !l.Enabled() {
		return nil
	}
	if err := l.spare.Run(ctx, viewing...); err != nil {
		return err
	}
	if l.spare.Takeover() != takeover {
		return ErrTakenOver // What the caller has read may be lost.
	}
	return l.Await(ctx, *view)
}

// unpublished returns the commits that the catalog has, and does not know to be durable.
func unpublished(ctx context.Context, q catalog.Querier) (map[uuid.UUID]bool, error) {
	ids, err := catalog.Values[uuid.UUID](ctx, q, selectPending)
	return setOf(ids), err
}

// saveReceipt notes that the catalog has a commit, and that a published segment has its record.
func saveReceipt(ctx context.Context, tx *catalog.ChangeTx, commit uuid.UUID, segment int) error {
	return tx.Exec(ctx, `
		INSERT INTO commits (id, at, segment) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET segment = $3, record = NULL`, commit, tx.Now, segment)
}

func (l *Ledger) prune(ctx context.Context) error {
	const old = ` FROM commits WHERE at < $1 AND segment <= (SELECT published FROM log)`
	now, err := l.spare.Now(ctx)
	if err != nil {
		return err
	}
	// Waiting for more than a few spares most calls a write.
	_, isDue, err := catalog.Value[int](ctx, l.spare, `SELECT 1`+old+` LIMIT 1`, now.Add(-ReceiptLife-time.Minute))
	if err != nil || !isDue {
		return err
	}
	return l.spare.Write(ctx, func(tx *catalog.Tx) error {
		if err := tx.Exec(ctx, `UPDATE log SET pruned_at = $1`, now.Add(-ReceiptLife)); err != nil {
			return err
		}
		return tx.Exec(ctx, `DELETE`+old, now.Add(-ReceiptLife))
	})
}

func setOf(ids []uuid.UUID) map[uuid.UUID]bool {
	set := make(map[uuid.UUID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
