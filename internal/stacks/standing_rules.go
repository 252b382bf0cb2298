package stacks

import (
	"context"
	"strings"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// Whoever asks the audit log who froze or protected something must find the rules that did so too.
var (
	settingActions = map[stack.RuleKind]audit.Action{
		stack.FreezeRule: audit.Freeze, stack.ProtectRule: audit.Protect,
	}
	removingActions = map[stack.RuleKind]audit.Action{
		stack.FreezeRule: audit.Unfreeze, stack.ProtectRule: audit.Protect,
	}
)

// SetRule sets a standing rule, in the place of any that has its kind and pattern. No commit that the old rules let in
// ends after the answer.
func (s *Service) SetRule(
	ctx context.Context, caller auth.Caller, rule stack.StandingRule,
) (stack.StandingRule, error) {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckOn(actionOn(rule.Kind, audit.SetRule), rule.Pattern); err != nil {
			return change.StoreChange{}, err
		}
		if err := rule.Validate(); err != nil {
			return change.StoreChange{}, err
		}
		saved := rule
		saved.CreatedBy = caller.User
		saved.CreatedAt = store.Now
		return change.StoreChange{
			StandingRules: registry.StandingRuleEdit{Saved: stack.StandingRules{saved}},
			Action:        settingActions[rule.Kind],
			Detail:        strings.TrimSuffix(rule.String()+": "+rule.Setting(), ": "),
		}, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.SetRule, decide)
	if err != nil {
		return stack.StandingRule{}, err
	}
	return result.Change.StandingRules.Saved[0], nil
}

// actionOn asks for more where a rule can destroy versions, which no undelete brings back.
func actionOn(kind stack.RuleKind, usual audit.Action) audit.Action {
	if kind == stack.RetainRule {
		return audit.ChooseRetention
	}
	return usual
}

// RemoveRule removes the rule of a kind that has exactly that pattern, and returns it.
func (s *Service) RemoveRule(
	ctx context.Context, caller auth.Caller, kind stack.RuleKind, pattern stack.Pattern,
) (stack.StandingRule, error) {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckOn(actionOn(kind, audit.RemoveRule), pattern); err != nil {
			return change.StoreChange{}, err
		}
		if err := kind.Validate(); err != nil {
			return change.StoreChange{}, err
		}
		rules, err := registry.StandingRules(ctx, store.Catalog)
		if err != nil {
			return change.StoreChange{}, err
		}
		for _, rule := range rules.OfKind(kind) {
			if rule.Pattern == pattern {
				return change.StoreChange{
					StandingRules: registry.StandingRuleEdit{Removed: stack.StandingRules{rule}},
					Action:        removingActions[kind],
					Detail:        "removed the rule " + rule.String(),
				}, nil
			}
		}
		return change.StoreChange{}, fault.NotFound.Errorf(
			"there is no rule %s on exactly %s: `statekeep rules` lists them", kind, pattern.Shown())
	}
	result, err := s.committer.CommitStore(ctx, caller, change.RemoveRule, decide)
	if err != nil {
		return stack.StandingRule{}, err
	}
	return result.Change.StandingRules.Removed[0], nil
}
