package console

import (
	"fmt"

	"github.com/statekeep/statekeep/internal/stack"
)

type ruleList struct {
	Rules            paged[stack.StandingRule]
	DefaultGuardMode stack.GuardMode
}

var (
	rulesPage  = newPage[ruleList]("rules")
	rulePaging = paging[stack.StandingRule]{parameter: "rules", items: 50}
)

func (v *visit) standingRules() error {
	found, err := v.Inspect.Rules(v.Context(), v.Caller)
	if err != nil {
		return err
	}
	list := ruleList{Rules: rulePaging.page(v, found.Rules), DefaultGuardMode: found.DefaultGuardMode}
	return rulesPage.show(v, "Standing rules", list)
}

func explainRule(rule stack.StandingRule) string {
	switch rule.Kind {
	case stack.GuardRule:
		return fmt.Sprintf("The guard's mode is %s.", rule.Mode)
	case stack.FreezeRule:
		return "Frozen: " + rule.Reason
	case stack.ProtectRule:
		return "Nobody may delete the stack, and only a maintainer may replace its state."
	case stack.RetainRule:
		return fmt.Sprintf("Of the versions, %s.", rule.Keep)
	case stack.RequireCreateRule:
		return "No client may make a new stack here. That takes the command create."
	}
	return rule.Setting()
}
