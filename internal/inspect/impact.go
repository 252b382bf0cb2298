package inspect

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// An Impact is all that goes by a stack's name, and so would change with a rename or a deletion.
type Impact struct {
	Stack      lookup.Stack
	Dependents Dependents
	// Grants would stop matching. HiddenGrants counts those that the caller neither holds nor administers.
	Grants       []auth.Grant
	HiddenGrants int
	// LostRules would stop counting for the stack, and GainedRules would start to.
	LostRules, GainedRules stack.StandingRules
}

// Impact says what a rename would affect, or for the zero name, a deletion.
func (s *Service) Impact(ctx context.Context, caller auth.Caller, name, to stack.Name) (Impact, error) {
	found, err := s.finder.Find(ctx, caller, audit.ListDependents, lookup.Either(name))
	if err != nil {
		return Impact{}, err
	}
	impact := Impact{Stack: found}
	// A pattern with a * goes on to match the stacks that come after a deleted one.
	stopsMatching := func(pattern stack.Pattern) bool { return pattern == stack.Only(name) }
	if to != (stack.Name{}) {
		if err := auth.Authorize(ctx, s.db, caller, audit.ViewStack, to); err != nil {
			return Impact{}, err
		}
		stopsMatching = func(pattern stack.Pattern) bool { return pattern.Matches(name) && !pattern.Matches(to) }
		impact.LostRules = rulesOnlyOn(found.Rules, name, to)
		impact.GainedRules = rulesOnlyOn(found.Rules, to, name)
	}
	grants, err := auth.AllGrants(ctx, s.db)
	if err != nil {
		return Impact{}, err
	}
	for _, grant := range grants {
		switch {
		case !stopsMatching(grant.Pattern):
		case caller.CanOn(audit.ListGrants, grant.Pattern), slices.Contains(caller.Grants(), grant):
			impact.Grants = append(impact.Grants, grant)
		default:
			impact.HiddenGrants++
		}
	}
	impact.Dependents, err = s.Dependents(ctx, caller, name)
	return impact, err
}

func rulesOnlyOn(rules stack.StandingRules, name, other stack.Name) stack.StandingRules {
	onOther := rules.InForce(other)
	return slices.DeleteFunc(rules.InForce(name), func(rule stack.StandingRule) bool {
		return slices.Contains(onOther, rule)
	})
}
