// Package registry owns the tables that say which stacks a store has: the stacks' rows, the store's identity, and the
// marks that tell its names from those of other stores.
package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// ErrNameTaken is the cause of the conflict when another stack has the wanted name.
var ErrNameTaken = errors.New("the name is taken")

// StackColumns are those that [StackFields] reads.
const StackColumns = `stacks.id, org, project, name, tool, tags, head, head_id, head_at, head_resources,
	head_encrypted, head_unclean, pins, complete_from, former_names, stacks.created_at, deleted_at, restrictions`

const selectStacks = `SELECT ` + StackColumns + ` FROM stacks `

// StackFields points into a row, for a query of [StackColumns].
func StackFields(r *stack.Row) []any {
	return []any{
		&r.ID, &r.Name.Org, &r.Name.Project, &r.Name.Stack, &r.Tool, catalog.JSON(&r.Tags),
		&r.Head.Number, &r.Head.ID, &r.Head.At, &r.Head.Resources, &r.Head.Encrypted, &r.Head.Unclean,
		catalog.JSON(&r.Pins), &r.CompleteFrom, catalog.JSON(&r.FormerNames), &r.CreatedAt, &r.DeletedAt,
		catalog.JSON(&r.Restrictions),
	}
}

// ByID returns a stack, deleted or not. One that has no row is [fault.Gone].
func ByID(ctx context.Context, q catalog.Querier, id uuid.UUID) (stack.Row, error) {
	row, found, err := catalog.One(ctx, q, StackFields, selectStacks+`WHERE id = $1`, id)
	if err == nil && !found {
		return row, ErrPurged(id)
	}
	return row, err
}

// ErrPurged returns the error for a stack whose row is gone.
func ErrPurged(id uuid.UUID) error { return fault.Gone.Errorf("stack %s has been purged", id) }

// Locking returns the step that reads a stack's row, or the zero row. Until the transaction ends, no other change to
// that stack runs on any server, and neither does a change that calls [ExcludeStackChanges].
func Locking(db *catalog.DB, row *stack.Row, id uuid.UUID) catalog.Step {
	return catalog.ReadingOne(row, StackFields, db.ForUpdate(catalog.NewStatement(selectStacks+`WHERE id = $1`, id)))
}

// ReadingRow returns the step that reads the selected stack's row, or the zero row.
func ReadingRow(row *stack.Row, selected catalog.Statement) catalog.Step {
	return catalog.ReadingOne(row, StackFields, selected.Within(selectStacks+`WHERE id = `, ""))
}

// Named selects the ID of the stack that has the name now.
func Named(name stack.Name) catalog.Statement {
	return catalog.NewStatement(
		`SELECT id FROM stacks WHERE org = $1 AND project = $2 AND name = $3 AND deleted_at IS NULL`,
		name.Org, name.Project, name.Stack)
}

// RowOf selects the ID from the row that [Locking] would hold.
func RowOf(id uuid.UUID) catalog.Statement {
	return catalog.NewStatement(`SELECT id FROM stacks WHERE id = $1`, id)
}

// ExcludeStackChanges waits for every change to a stack, and keeps more from starting until tx ends.
func ExcludeStackChanges(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.LockTable(ctx, "stacks")
}

// ByName returns the stack that has the name now, and whether there is one.
func ByName(ctx context.Context, q catalog.Querier, name stack.Name) (stack.Row, bool, error) {
	return catalog.One(ctx, q, StackFields,
		selectStacks+`WHERE org = $1 AND project = $2 AND name = $3 AND deleted_at IS NULL`,
		name.Org, name.Project, name.Stack)
}

// Deleted returns the stacks that had the name when they were deleted, the latest first.
func Deleted(ctx context.Context, q catalog.Querier, name stack.Name) ([]stack.Row, error) {
	return catalog.All(ctx, q, StackFields, selectStacks+`
		WHERE org = $1 AND project = $2 AND name = $3 AND deleted_at IS NOT NULL ORDER BY deleted_at DESC`,
		name.Org, name.Project, name.Stack)
}

// ByFormerName returns a stack that once had the name, and whether there is one.
func ByFormerName(ctx context.Context, q catalog.Querier, name stack.Name) (stack.Row, bool, error) {
	// LIKE takes an underscore for any character, and on SQLite ignores case, so it only narrows the search.
	candidates, err := catalog.All(ctx, q, StackFields,
		selectStacks+`WHERE former_names <> 'null' AND former_names LIKE $1`, `%"`+name.String()+`"%`)
	for _, row := range candidates {
		if slices.Contains(row.FormerNames, name.String()) {
			return row, true, nil
		}
	}
	return stack.Row{}, false, err
}

// Save inserts or replaces a stack's row. It fails with [ErrNameTaken] if another stack has the name.
func Save(ctx context.Context, tx *catalog.ChangeTx, r stack.Row) error {
	err := tx.Run(ctx, saving(r))
	if catalog.IsDuplicate(err) {
		// The Pulumi CLI looks for "already exists".
		return fault.Conflict.Wrap(ErrNameTaken, "stack %s already exists", r.Name)
	}
	if err != nil {
		return err
	}
	return restampDirectory(ctx, tx)
}

// SaveAsListed is [Save] for a row whose entry in the directory stays as it is. It spares a round trip, and touches no
// row that other stacks share.
func SaveAsListed(ctx context.Context, tx *catalog.ChangeTx, r stack.Row) error {
	return tx.Later(ctx, saving(r))
}

func saving(r stack.Row) catalog.Step {
	return catalog.Step{Statement: catalog.NewStatement(`
		INSERT INTO stacks (id, org, project, name, tool, tags, head, head_id, head_at, head_resources,
			head_encrypted, head_unclean, pins, complete_from, former_names, created_at, deleted_at, restrictions)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)
		ON CONFLICT (id) DO UPDATE SET org = $2, project = $3, name = $4, tool = $5, tags = $6, head = $7,
			head_id = $8, head_at = $9, head_resources = $10, head_encrypted = $11, head_unclean = $12, pins = $13,
			complete_from = $14, former_names = $15, created_at = $16, deleted_at = $17, restrictions = $18`,
		r.ID, r.Name.Org, r.Name.Project, r.Name.Stack, r.Tool, catalog.JSON(&r.Tags),
		r.Head.Number, r.Head.ID, r.Head.At, r.Head.Resources, r.Head.Encrypted, r.Head.Unclean,
		catalog.JSON(&r.Pins), r.CompleteFrom, catalog.JSON(&r.FormerNames), r.CreatedAt, r.DeletedAt,
		catalog.JSON(&r.Restrictions))}
}

// Purge removes a stack's row, and with it the rows that other packages keep for the stack.
func Purge(ctx context.Context, tx *catalog.ChangeTx, id uuid.UUID) error {
	if err := tx.Exec(ctx, `DELETE FROM stacks WHERE id = $1`, id); err != nil {
		return err
	}
	return restampDirectory(ctx, tx)
}

// FreeAllNames marks every stack deleted, so that a recovery can hand out the names again in any order.
func FreeAllNames(ctx context.Context, tx *catalog.ChangeTx) error {
	if err := tx.Exec(ctx, `UPDATE stacks SET deleted_at = $1 WHERE deleted_at IS NULL`, tx.Now); err != nil {
		return err
	}
	return restampDirectory(ctx, tx)
}
