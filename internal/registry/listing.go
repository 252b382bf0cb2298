package registry

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
)

// All returns every stack of both tools, deleted ones too.
func All(ctx context.Context, q catalog.Querier) ([]stack.Row, error) {
	return catalog.All(ctx, q, StackFields, selectStacks+`ORDER BY org, project, name, created_at`)
}

// A Query selects a page of stacks. An empty Tool, Org or Project matches any.
type Query struct {
	Tool         stack.Tool
	Org, Project string
	After        stack.Name
	Limit        int
}

// List returns stacks that are not deleted, in the order of their names.
func List(ctx context.Context, q catalog.Querier, query Query) ([]stack.Row, error) {
	condition := `deleted_at IS NULL AND (org, project, name) > ($1, $2, $3)`
	args := []any{query.After.Org, query.After.Project, query.After.Stack, query.Limit}
	// A condition that a parameter can turn off is planned without its index, so unused ones are left out.
	equal := func(column, value string) {
		if value != "" {
			args = append(args, value)
			condition += fmt.Sprintf(" AND %s = $%d", column, len(args))
		}
	}
	equal("tool", string(query.Tool))
	equal("org", query.Org)
	equal("project", query.Project)
	statement := selectStacks + `WHERE ` + condition + ` ORDER BY org, project, name LIMIT $4`
	return catalog.All(ctx, q, StackFields, statement, args...)
}

// HasStacks reports whether there is a stack that is not deleted.
func HasStacks(ctx context.Context, q catalog.Querier) (bool, error) {
	_, found, err := catalog.Value[string](ctx, q, `SELECT org FROM stacks WHERE deleted_at IS NULL LIMIT 1`)
	return found, err
}

// Orgs returns every org that has a stack. It jumps from each org to the next, where DISTINCT would read every stack.
func Orgs(ctx context.Context, q catalog.Querier) ([]string, error) {
	return catalog.Values[string](ctx, q, `
		WITH RECURSIVE orgs (name) AS (
			SELECT MIN(org) FROM stacks WHERE deleted_at IS NULL
			UNION ALL
			SELECT (SELECT MIN(org) FROM stacks WHERE deleted_at IS NULL AND org > orgs.name)
			FROM orgs WHERE name IS NOT NULL
		) SELECT name FROM orgs WHERE name IS NOT NULL`)
}

// RestrictedOrUnclean returns the stacks that have a restriction or an unclean head, in no order.
func RestrictedOrUnclean(ctx context.Context, q catalog.Querier) ([]stack.Row, error) {
	return catalog.All(ctx, q, StackFields,
		selectStacks+`WHERE (head_unclean OR restrictions <> '{}') AND deleted_at IS NULL`)
}
