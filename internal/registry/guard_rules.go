package registry

import (
	"context"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
)

// GuardRules returns the guard's standing rules, in the order of their patterns.
func GuardRules(ctx context.Context, q catalog.Querier) ([]stack.GuardRule, error) {
	fields := func(r *stack.GuardRule) []any { return []any{&r.Pattern, &r.Mode, &r.CreatedBy, &r.CreatedAt} }
	return catalog.All(ctx, q, fields, `SELECT pattern, mode, created_by, created_at FROM guard_rules ORDER BY pattern`)
}

// A GuardRuleEdit changes the guard's standing rules. Its JSON is stored format.
type GuardRuleEdit struct {
	// Saved take the place of any rules with their patterns.
	Saved   []stack.GuardRule `json:"saved,omitempty"`
	Removed []stack.Pattern   `json:"removed,omitempty"`
}

// Apply carries out the edit.
func (e GuardRuleEdit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	var statements []catalog.Statement
	for _, pattern := range e.Removed {
		statements = append(statements, catalog.NewStatement(`DELETE FROM guard_rules WHERE pattern = $1`, pattern))
	}
	for _, rule := range e.Saved {
		statements = append(statements, catalog.NewStatement(`
			INSERT INTO guard_rules (pattern, mode, created_by, created_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (pattern) DO UPDATE SET mode = $2, created_by = $3, created_at = $4`,
			rule.Pattern, rule.Mode, rule.CreatedBy, rule.CreatedAt))
	}
	return tx.ExecAll(ctx, statements)
}
