package catalog

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"
)

// ErrNameTaken is the cause of the conflict when another stack has the wanted name.
var ErrNameTaken = errors.New("the name is taken")

// StackTx is a write transaction that holds one stack's row, so that no other change to that stack runs beside it
// on any server. Everything that changes a stack takes one.
type StackTx struct {
	*Tx
	// Stack is the row as it is now, with this transaction's changes.
	Stack Stack
}

// WriteStack is [DB.Write] with the stack's row held. The stack may be a deleted one.
func (db *DB) WriteStack(ctx context.Context, id uuid.UUID, change func(*StackTx) error) error {
	return db.Write(ctx, func(tx *Tx) error { return tx.onStack(ctx, id, change) })
}

// WriteStackShort is WriteStack by [DB.WriteShort].
func (db *DB) WriteStackShort(ctx context.Context, id uuid.UUID, change func(*StackTx) error) error {
	return db.WriteShort(ctx, func(tx *Tx) error { return tx.onStack(ctx, id, change) })
}

// CreateStack inserts a stack, and runs setUp in the same transaction.
func (db *DB) CreateStack(ctx context.Context, stack Stack, setUp func(*StackTx) error) error {
	return db.RestoreStack(ctx, stack.ID, func(tx *StackTx) error {
		stack.CreatedAt = cmp.Or(stack.CreatedAt, tx.Now)
		if err := tx.Update(ctx, func(row *Stack) { *row = stack }); err != nil {
			return err
		}
		return setUp(tx)
	})
}

// RestoreStack is WriteStack for a stack that the catalog may lack. Its row then starts out deleted and nameless.
func (db *DB) RestoreStack(ctx context.Context, id uuid.UUID, change func(*StackTx) error) error {
	return db.Write(ctx, func(tx *Tx) error {
		err := tx.Exec(ctx, `
			INSERT INTO stacks (id, org, project, name, tool, tags, head, head_resources, created_at, deleted_at)
			VALUES ($1, '', '', '', '', 'null', 0, 0, $2, $2) ON CONFLICT (id) DO NOTHING`, id, tx.Now)
		if err != nil {
			return err
		}
		return tx.onStack(ctx, id, change)
	})
}

func (tx *Tx) onStack(ctx context.Context, id uuid.UUID, change func(*StackTx) error) error {
	stack, err := stackByID(ctx, tx, id, tx.db.dialect.rowLock)
	if err != nil {
		return err
	}
	return change(&StackTx{Tx: tx, Stack: stack})
}

// Update edits the stack's row. Outside a recovery, the transaction must be the ledger's.
func (tx *StackTx) Update(ctx context.Context, edit func(*Stack)) error {
	edit(&tx.Stack)
	s := &tx.Stack
	err := tx.Exec(ctx, `
		UPDATE stacks SET org = $2, project = $3, name = $4, tool = $5, tags = $6, head = $7, head_id = $8, head_at = $9,
			head_resources = $10, pins = $11, complete_from = $12, former_name = $13, created_at = $14, deleted_at = $15,
			restrictions = $16, head_encrypted = $17, head_unclean = $18
		WHERE id = $1`,
		s.ID, s.Name.Org, s.Name.Project, s.Name.Stack, s.Tool, JSON(&s.Tags), s.Head.Number, s.Head.ID, s.Head.At,
		s.Head.Resources, JSON(&s.Pins), s.CompleteFrom, s.FormerName, s.CreatedAt, s.DeletedAt,
		JSON(&s.Restrictions), s.Head.Encrypted, s.Head.Unclean)
	return explainDuplicate(err, s.Name)
}

// FreeAllNames marks every stack deleted, so that a recovery can hand out the names again in any order.
func FreeAllNames(ctx context.Context, tx *Tx) error {
	return tx.Exec(ctx, `UPDATE stacks SET deleted_at = $1 WHERE deleted_at IS NULL`, tx.Now)
}

// Purge removes the stack's row, and with it the rows that other packages keep for the stack.
func (tx *StackTx) Purge(ctx context.Context) error {
	return tx.Exec(ctx, `DELETE FROM stacks WHERE id = $1`, tx.Stack.ID)
}
