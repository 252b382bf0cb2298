package stacks

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// SetGuardRule chooses the guard's mode for the stacks of a pattern. It ends no alarm.
func (s *Service) SetGuardRule(
	ctx context.Context, caller auth.Caller, pattern stack.Pattern, mode stack.GuardMode,
) (stack.GuardRule, error) {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckOn(audit.SetGuardRule, pattern); err != nil {
			return change.StoreChange{}, err
		}
		rule := stack.GuardRule{Pattern: pattern, Mode: mode, CreatedBy: caller.User, CreatedAt: store.Now}
		edit := registry.GuardRuleEdit{Saved: []stack.GuardRule{rule}}
		return change.StoreChange{GuardRules: edit, Detail: string(mode) + " on " + pattern.Shown()}, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.SetGuardRule, decide)
	if err != nil {
		return stack.GuardRule{}, err
	}
	return result.Change.GuardRules.Saved[0], nil
}

// RemoveGuardRule removes the rule with exactly that pattern, and returns it.
func (s *Service) RemoveGuardRule(
	ctx context.Context, caller auth.Caller, pattern stack.Pattern,
) (stack.GuardRule, error) {
	var removed stack.GuardRule
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckOn(audit.RemoveGuardRule, pattern); err != nil {
			return change.StoreChange{}, err
		}
		rules, err := registry.GuardRules(ctx, store.Catalog)
		if err != nil {
			return change.StoreChange{}, err
		}
		i := slices.IndexFunc(rules, func(rule stack.GuardRule) bool { return rule.Pattern == pattern })
		if i < 0 {
			return change.StoreChange{}, fault.NotFound.Errorf(
				"the guard has no rule on %s: `statekeep guard list` shows its rules", pattern.Shown())
		}
		removed = rules[i]
		edit := registry.GuardRuleEdit{Removed: []stack.Pattern{pattern}}
		return change.StoreChange{GuardRules: edit, Detail: pattern.Shown()}, nil
	}
	_, err := s.committer.CommitStore(ctx, caller, change.RemoveGuardRule, decide)
	return removed, err
}
