package console

import (
	"context"
	"math"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

const doubtPath = "doubt"

// doubtSteps has what is left of each of the three things that doubt does.
type doubtSteps struct {
	Stacks paged[lookup.Stack]

	Suspended    paged[access.Suspended]
	SuspensionID string

	Names    inspect.NameDoubt
	Accepted paged[stack.Pattern]

	// Paused has the names of webhooks. A restore pauses them, though doubt does not.
	Paused paged[string]
}

var doubtPage = newPage[doubtSteps]("doubt")

func (v *visit) doubt() error {
	inDoubt := inspect.Filter{Statuses: []inspect.Status{inspect.InDoubt}, Limit: math.MaxInt32}
	listing, err := v.Inspect.List(v.Context(), v.Caller, inDoubt)
	if err != nil {
		return err
	}
	var suspension access.Suspension
	if v.Caller.CanSomewhere(audit.ResumeToken) {
		suspension, err = v.Access.Suspension(v.Context(), v.Caller)
		if err != nil {
			return err
		}
	}
	paused, err := v.pausedWebhooks()
	if err != nil {
		return err
	}
	return doubtPage.show(v, "Doubt", doubtSteps{
		Stacks:       paging[lookup.Stack]{items: 20}.page(v, listing.Stacks),
		Suspended:    paging[access.Suspended]{parameter: "suspended", items: 50}.page(v, suspension.Suspended),
		SuspensionID: suspension.ID,
		Names:        listing.Doubt,
		Accepted:     paging[stack.Pattern]{parameter: "accepted", items: 50}.page(v, listing.Doubt.Accepted),
		Paused:       paging[string]{parameter: "paused", items: 50}.page(v, paused),
	})
}

func (v *visit) pausedWebhooks() ([]string, error) {
	if !v.Caller.CanSomewhere(audit.ListWebhooks) {
		return nil, nil
	}
	hooks, err := v.Access.Webhooks(v.Context(), v.Caller)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, hook := range hooks {
		if hook.Paused {
			names = append(names, hook.Name)
		}
	}
	return names, nil
}

func (v *visit) endDoubt() error {
	commit, done := v.resumeTokens, success("You resumed what you had ticked.")
	if v.form.Has("doubt") {
		commit, done = v.acceptNames, success("You accepted the names that the store does not know.")
	}
	if err := v.onceWithReason(commit); err != nil {
		return v.showAgain(err, (*visit).doubt)
	}
	return v.redirectWith(done, doubtPath)
}

func (v *visit) resumeTokens(ctx context.Context) error {
	names := v.form["name"]
	if len(names) == 0 { // That would resume all of them.
		return fault.Invalid.Errorf("tick the tokens and trust rules to resume")
	}
	resumed, err := v.Access.ResumeTokens(ctx, v.explained(), names, v.form.Get("seen"))
	if err == nil && len(resumed) == 0 {
		return fault.Conflict.Errorf("someone else has resumed those meanwhile")
	}
	return err
}

func (v *visit) acceptNames(ctx context.Context) error {
	seen, err := time.Parse(time.RFC3339Nano, v.form.Get("doubt"))
	if err != nil {
		return fault.Invalid.Errorf("this form is not whole: look at the page again")
	}
	accepted, _, err := v.Stacks.AcceptNames(ctx, v.explained(), stack.Pattern{}, seen)
	if err == nil && !accepted {
		return fault.Conflict.Errorf("someone else has accepted the names meanwhile")
	}
	return err
}
