package catalog

import (
	"context"
	"fmt"
)

// AllStacks returns every stack of both tools, deleted ones too.
func AllStacks(ctx context.Context, q Querier) ([]Stack, error) {
	return All(ctx, q, stackFields, selectStacks+`ORDER BY org, project, name, created_at`)
}

// StackQuery selects a page of stacks. An empty Tool, Org or Project matches any.
type StackQuery struct {
	Tool         Tool
	Org, Project string
	After        Name
	Limit        int
}

// ListStacks returns stacks that are not deleted, in the order of their names.
func ListStacks(ctx context.Context, q Querier, query StackQuery) ([]Stack, error) {
	conditions, args := "", []any{query.After.Org, query.After.Project, query.After.Stack, query.Limit}
	// Only those in use, since one that a parameter can turn off is planned without its index.
	equal := func(column, value string) {
		if value != "" {
			args = append(args, value)
			conditions += fmt.Sprintf(" AND %s = $%d", column, len(args))
		}
	}
	equal("tool", string(query.Tool))
	equal("org", query.Org)
	equal("project", query.Project)
	return All(ctx, q, stackFields, selectStacks+
		`WHERE deleted_at IS NULL AND (org, project, name) > ($1, $2, $3)`+conditions+` ORDER BY org, project, name LIMIT $4`, args...)
}

// CountStacks counts those that are not deleted.
func CountStacks(ctx context.Context, q Querier) (int, error) {
	count, _, err := Value[int](ctx, q, `SELECT (SELECT COUNT(*) FROM stacks) - (SELECT COUNT(*) FROM stacks WHERE deleted_at IS NOT NULL)`)
	return count, err
}

// Orgs returns every org that has a stack. It jumps from each to the next, where DISTINCT would read every stack.
func Orgs(ctx context.Context, q Querier) ([]string, error) {
	return Values[string](ctx, q, `
		WITH RECURSIVE orgs (name) AS (
			SELECT MIN(org) FROM stacks WHERE deleted_at IS NULL
			UNION ALL
			SELECT (SELECT MIN(org) FROM stacks WHERE deleted_at IS NULL AND org > orgs.name) FROM orgs WHERE name IS NOT NULL
		) SELECT name FROM orgs WHERE name IS NOT NULL`)
}

// MarkedStacks returns the stacks that have a restriction or an unclean head, in no order.
func MarkedStacks(ctx context.Context, q Querier) ([]Stack, error) {
	return All(ctx, q, stackFields, selectStacks+`WHERE (head_unclean OR restrictions <> '{}') AND deleted_at IS NULL`)
}
