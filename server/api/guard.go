package api

import (
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) listGuardRules(x *web.Exchange) error {
	found, err := a.Inspect.GuardRules(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.GuardRuleList{Rules: convert(found.Rules, guardRuleOf), Default: string(found.Default)})
}

func (a adapter) setGuardRule(x *web.Exchange) error {
	request, err := web.Read[client.GuardRule](x, web.SmallLimit)
	if err != nil {
		return err
	}
	pattern, err := rulePattern(request.On)
	if err != nil {
		return err
	}
	mode, err := stack.ParseGuardMode(request.Mode)
	if err != nil {
		return err
	}
	rule, err := a.Stacks.SetGuardRule(x.Context(), x.Caller, pattern, mode)
	if err != nil {
		return err
	}
	return web.Reply(x, guardRuleOf(rule))
}

func (a adapter) unsetGuardRule(x *web.Exchange) error {
	pattern, err := rulePattern(x.Query("on"))
	if err != nil {
		return err
	}
	rule, err := a.Stacks.RemoveGuardRule(x.Context(), x.Caller, pattern)
	if err != nil {
		return err
	}
	return web.Reply(x, guardRuleOf(rule))
}

// rulePattern keeps a forgotten pattern from selecting every stack.
func rulePattern(on string) (stack.Pattern, error) {
	if on == "" {
		return stack.Pattern{}, fault.Invalid.Errorf(`say which stacks the rule is "on": a pattern, or * for all`)
	}
	return stack.ParsePattern(on)
}

func guardRuleOf(r stack.GuardRule) client.GuardRule {
	return client.GuardRule{On: r.Pattern.Shown(), Mode: string(r.Mode), CreatedBy: r.CreatedBy, CreatedAt: r.CreatedAt}
}

// alarmOf takes the method that explains the alarm.
func alarmOf(name stack.Name, alarm *stack.Alarm, explain func(stack.Alarm, stack.Name) string) *client.Alarm {
	if alarm == nil {
		return nil
	}
	return &client.Alarm{
		Good:    alarm.Good,
		Bad:     alarm.Bad,
		Dropped: alarm.Dropped,
		Of:      alarm.Of,
		From:    alarm.Sign.From,
		To:      alarm.Sign.To,
		Since:   alarm.Since,
		Message: explain(*alarm, name),
	}
}

func collisionOf(name stack.Name, c *stack.Collision) *client.Collision {
	if c == nil {
		return nil
	}
	return &client.Collision{Refused: c.Refused.String(), Since: c.Since, Message: c.Explain(name)}
}
