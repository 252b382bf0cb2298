package api

import (
	"strings"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) listRules(x *web.Exchange) error {
	found, err := a.Inspect.Rules(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	list := client.RuleList{Rules: convert(found.Rules, ruleOf), DefaultGuardMode: string(found.DefaultGuardMode)}
	return web.Reply(x, list)
}

func (a adapter) setRule(x *web.Exchange) error {
	request, err := web.Read[client.Rule](x, web.SmallLimit)
	if err != nil {
		return err
	}
	pattern, err := rulePattern(request.On)
	if err != nil {
		return err
	}
	setting := stack.RuleSetting{Mode: stack.GuardMode(request.Mode), Reason: strings.TrimSpace(request.Reason)}
	if request.Keep != nil {
		setting.Keep = request.Keep.Decoded()
	}
	wanted := stack.StandingRule{Kind: stack.RuleKind(request.Kind), Pattern: pattern, RuleSetting: setting}
	rule, err := a.Stacks.SetRule(x.Context(), x.Caller, wanted)
	if err != nil {
		return err
	}
	return web.Reply(x, ruleOf(rule))
}

func (a adapter) removeRule(x *web.Exchange) error {
	pattern, err := rulePattern(x.Query("on"))
	if err != nil {
		return err
	}
	rule, err := a.Stacks.RemoveRule(x.Context(), x.Caller, stack.RuleKind(x.Query("kind")), pattern)
	if err != nil {
		return err
	}
	return web.Reply(x, ruleOf(rule))
}

func (a adapter) planRetention(x *web.Exchange) error {
	request, err := web.Read[client.RetentionRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	pattern, err := rulePattern(request.On)
	if err != nil {
		return err
	}
	var keep *stack.Retention
	if request.Keep != nil {
		keep = new(request.Keep.Decoded())
	}
	plans, err := a.Upkeep.PlanRetention(x.Context(), x.Caller, pattern, keep)
	if err != nil {
		return err
	}
	lossOf := func(plan upkeep.StackPlan) client.StackLoss { return client.StackLoss(plan) }
	return web.Reply(x, client.RetentionPlan{Stacks: convert(plans, lossOf)})
}

// rulePattern keeps a forgotten pattern from selecting every stack.
func rulePattern(on string) (stack.Pattern, error) {
	if on == "" {
		return stack.Pattern{}, fault.Invalid.Errorf(`say which stacks the rule is "on": a pattern, or * for all`)
	}
	return stack.ParsePattern(on)
}

func ruleOf(r stack.StandingRule) client.Rule {
	rule := client.Rule{
		Kind: string(r.Kind), On: r.Pattern.Shown(), Mode: string(r.Mode), Reason: r.Reason,
		CreatedBy: r.CreatedBy, CreatedAt: r.CreatedAt,
	}
	if r.Kind == stack.RetainRule {
		rule.Keep = new(client.RetentionOf(r.Keep))
	}
	return rule
}
