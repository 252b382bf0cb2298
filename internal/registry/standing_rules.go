package registry

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stack"
)

// StandingRules returns all of the store's, in the order of their patterns.
func StandingRules(ctx context.Context, q catalog.Querier) (stack.StandingRules, error) {
	var rules stack.StandingRules
	err := q.Run(ctx, ReadingStandingRules(&rules))
	return rules, err
}

// ReadingStandingRules returns the step of [StandingRules].
func ReadingStandingRules(rules *stack.StandingRules) catalog.Step {
	fields := func(r *stack.StandingRule) []any {
		return []any{&r.Kind, &r.Pattern, catalog.JSON(&r.RuleSetting), &r.CreatedBy, &r.CreatedAt}
	}
	return catalog.Reading((*[]stack.StandingRule)(rules), fields, catalog.NewStatement(
		`SELECT kind, pattern, setting, created_by, created_at FROM standing_rules ORDER BY pattern, kind`))
}

// Under returns the stacks that are not deleted, and that any of the rules matches.
func Under(ctx context.Context, q catalog.Querier, rules stack.StandingRules) ([]stack.Row, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	rows, err := All(ctx, q)
	isUnruled := func(row stack.Row) bool { return row.Deleted() || len(rules.On(row.Name)) == 0 }
	return slices.DeleteFunc(rows, isUnruled), err
}

// A StandingRuleEdit changes the standing rules. Its JSON is stored format.
type StandingRuleEdit struct {
	// Saved take the place of any rules with their kinds and patterns.
	Saved   stack.StandingRules `json:"saved,omitempty"`
	Removed stack.StandingRules `json:"removed,omitempty"`
}

// Apply carries out the edit.
func (e StandingRuleEdit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	var statements []catalog.Statement
	for _, rule := range e.Removed {
		statements = append(statements, catalog.NewStatement(
			`DELETE FROM standing_rules WHERE kind = $1 AND pattern = $2`, rule.Kind, rule.Pattern))
	}
	for _, rule := range e.Saved {
		statements = append(statements, catalog.NewStatement(`
			INSERT INTO standing_rules (kind, pattern, setting, created_by, created_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (kind, pattern) DO UPDATE SET setting = $3, created_by = $4, created_at = $5`,
			rule.Kind, rule.Pattern, catalog.JSON(&rule.RuleSetting), rule.CreatedBy, rule.CreatedAt))
	}
	return tx.ExecAll(ctx, statements)
}
