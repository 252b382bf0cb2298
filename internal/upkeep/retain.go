package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/duty"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// retainEvery is how often a server applies retention, unless the rules change.
const retainEvery = time.Hour

// ServerOperator is who the audit log names for a server's own chores.
var ServerOperator = Operator{Actor: audit.Server}

// A Retainer applies, for one server, the standing rules of retention and the retention of the audit log.
type Retainer struct {
	service    *Service
	collection Collection

	// These are of the last run.
	ranAt   time.Time
	rules   stack.StandingRules
	failure error
}

// NewRetainer returns a retainer. Only the collection's Grace and KeepReads count.
func (s *Service) NewRetainer(c Collection) *Retainer {
	return &Retainer{service: s, collection: Collection{Grace: c.Grace, KeepReads: c.KeepReads, byRulesOnly: true}}
}

// Tend applies retention if that is due. Between runs it returns the error of the last.
func (r *Retainer) Tend(ctx context.Context) error {
	var rules stack.StandingRules
	now, err := r.service.db.RunTimed(ctx, registry.ReadingStandingRules(&rules))
	if err != nil {
		return err
	}
	rules = rules.OfKind(stack.RetainRule)
	if len(rules) == 0 && r.collection.KeepReads == 0 {
		return nil
	}
	if now.Sub(r.ranAt) < retainEvery && slices.Equal(rules, r.rules) {
		return r.failure
	}
	err = duty.Do(ctx, r.service.db, duty.Retention, func(ctx context.Context) error { return r.run(ctx, rules) })
	if errors.Is(err, duty.ErrBusy) {
		return nil
	}
	r.ranAt = now
	r.rules = rules
	r.failure = err
	return err
}

func (r *Retainer) run(ctx context.Context, rules stack.StandingRules) error {
	var report CollectReport
	if len(rules) > 0 {
		if err := r.service.collectHistory(ctx, ServerOperator, r.collection, &report); err != nil {
			return err
		}
	}
	if err := r.service.collectReads(ctx, r.collection, &report); err != nil {
		return err
	}
	if report.Objects+report.AuditEntries == 0 {
		return nil // Each stack that lost something has an entry of its own.
	}
	return r.service.audit(ctx, ServerOperator, audit.Collect, report.summary())
}

// PlanRetention says what the stacks of a pattern would lose now, if its rule kept that much. A nil keep stands for the
// removal of the rule, which leaves its stacks to any wider one.
func (s *Service) PlanRetention(
	ctx context.Context, caller auth.Caller, pattern stack.Pattern, keep *stack.Retention,
) ([]StackPlan, error) {
	if err := auth.LogDenial(ctx, s.db, caller.CheckOn(audit.ChooseRetention, pattern)); err != nil {
		return nil, err
	}
	rules, err := registry.StandingRules(ctx, s.db)
	if err != nil {
		return nil, err
	}
	c := Collection{DryRun: true, byRulesOnly: true, only: pattern, rules: rules.Without(stack.RetainRule, pattern)}
	if keep != nil {
		setting := stack.RuleSetting{Keep: *keep}
		c.rules = append(c.rules, stack.StandingRule{Kind: stack.RetainRule, Pattern: pattern, RuleSetting: setting})
	}
	var report CollectReport
	err = s.collectStacks(ctx, Operator{Actor: caller.Actor}, c, &report)
	return report.Stacks, err
}
