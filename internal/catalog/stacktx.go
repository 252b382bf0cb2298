package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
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
	return db.Write(ctx, func(tx *Tx) error {
		stack, err := stackByID(ctx, tx, id, db.dialect.rowLock)
		if err != nil {
			return err
		}
		return change(&StackTx{Tx: tx, Stack: stack})
	})
}

// CreateStack inserts a stack with the given ID, name, tool and tags, and runs setUp in the same transaction.
func (db *DB) CreateStack(ctx context.Context, stack Stack, setUp func(*StackTx) error) error {
	return db.Write(ctx, func(tx *Tx) error {
		stack.CreatedAt = tx.Now
		err := tx.Exec(ctx, `
			INSERT INTO stacks (id, org, project, name, tool, tags, head, head_resources, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, 0, 0, $7)`,
			stack.ID, stack.Name.Org, stack.Name.Project, stack.Name.Stack, stack.Tool, stack.Tags, stack.CreatedAt)
		if err != nil {
			return explainDuplicate(err, stack.Name)
		}
		return setUp(&StackTx{Tx: tx, Stack: stack})
	})
}

// SetHead records the newest version.
func (tx *StackTx) SetHead(ctx context.Context, head Head) error {
	tx.Stack.Head = head
	return tx.Exec(ctx, `UPDATE stacks SET head = $2, head_id = $3, head_at = $4, head_resources = $5 WHERE id = $1`,
		tx.Stack.ID, head.Number, head.ID, head.At, head.Resources)
}

// SetTags replaces all tags.
func (tx *StackTx) SetTags(ctx context.Context, tags Tags) error {
	tx.Stack.Tags = tags
	return tx.Exec(ctx, `UPDATE stacks SET tags = $2 WHERE id = $1`, tx.Stack.ID, tags)
}

// SetName gives the stack a name, which undeletes a deleted one.
func (tx *StackTx) SetName(ctx context.Context, name Name) error {
	tx.Stack.Name, tx.Stack.DeletedAt = name, time.Time{}
	err := tx.Exec(ctx, `UPDATE stacks SET org = $2, project = $3, name = $4, deleted_at = NULL WHERE id = $1`,
		tx.Stack.ID, name.Org, name.Project, name.Stack)
	return explainDuplicate(err, name)
}

// Delete frees the stack's name and keeps everything else.
func (tx *StackTx) Delete(ctx context.Context) error {
	tx.Stack.DeletedAt = tx.Now
	return tx.Exec(ctx, `UPDATE stacks SET deleted_at = $2 WHERE id = $1`, tx.Stack.ID, tx.Now)
}

// Purge removes the stack's row, and with it the rows that other packages keep for the stack.
func (tx *StackTx) Purge(ctx context.Context) error {
	return tx.Exec(ctx, `DELETE FROM stacks WHERE id = $1`, tx.Stack.ID)
}

func explainDuplicate(err error, name Name) error {
	if isSQLiteDuplicate(err) || isPostgresDuplicate(err) {
		// The Pulumi CLI looks for "already exists".
		return fault.Conflict.Wrap(ErrNameTaken, "stack %s already exists", name)
	}
	return err
}
