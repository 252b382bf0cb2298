package api

import (
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) dependents(x *web.Exchange) error {
	found, err := a.Inspect.Dependents(x.Context(), x.Caller, x.StackName())
	if err != nil {
		return err
	}
	return web.Reply(x, dependentsOf(found))
}

func (a adapter) impact(x *web.Exchange) error {
	to, err := optionalName(x, "to")
	if err != nil {
		return err
	}
	impact, err := a.Inspect.Impact(x.Context(), x.Caller, x.StackName(), to)
	if err != nil {
		return err
	}
	return web.Reply(x, client.Impact{
		Stack:        stackOf(impact.Stack),
		References:   dependentsOf(impact.Dependents),
		Grants:       convert(impact.Grants, grantOf),
		HiddenGrants: impact.HiddenGrants,
		LostRules:    convert(impact.LostRules, ruleOf),
		GainedRules:  convert(impact.GainedRules, ruleOf),
	})
}

func dependentsOf(found inspect.Dependents) client.Dependents {
	return client.Dependents{
		Dependents: convert(found.Stacks, func(d inspect.Dependent) client.Dependent {
			return client.Dependent{Stack: d.Stack.Name.String(), Tool: string(d.Stack.Tool), Resources: d.Resources}
		}),
		Skipped: convert(found.Unread, func(u inspect.Unread) client.Skipped {
			return client.Skipped{Stack: u.Stack.String(), Reason: u.Reason, Damaged: u.Damaged}
		}),
		Hidden: found.Hidden,
	}
}
