package tfe

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

// services has the API under each name that a backend or the tfe provider looks for.
type services struct {
	Login    loginService `json:"login.v1"`
	Cloud    string       `json:"tfe.v2"`
	Remote   string       `json:"tfe.v2.1"`
	Provider string       `json:"tfe.v2.2"`
	State    string       `json:"state.v2"`
}

// discover names no host, since the clients would send their token to whichever it was.
func discover(x *web.Exchange) error {
	api := x.Root() + base
	return web.Reply(x, services{Login: loginAt(x.Root()), Cloud: api, Remote: api, Provider: api, State: api})
}

func ping(x *web.Exchange) error {
	x.Header().Set("TFP-API-Version", "2.5") // The cloud backend takes no older one.
	return x.Done(nil)
}

type entitlementSet struct {
	// Operations is false, so that runs stay on the client.
	Operations   bool `json:"operations"`
	StateStorage bool `json:"state-storage"`
}

func (a adapter) entitlements(x *web.Exchange) error {
	if err := a.checkUnlessOutage(x); err != nil {
		return err
	}
	set := resource[entitlementSet]{Type: "entitlement-sets", ID: x.Var("org")}
	set.Attributes.StateStorage = true
	return reply(x, http.StatusOK, set)
}

// checkUnlessOutage refuses a client whose list of workspaces would be refused: Terraform 1.15 takes a failed list for
// an empty one. During an outage, it leaves the decision to the calls that follow, which wait.
func (a adapter) checkUnlessOutage(x *web.Exchange) error {
	const longestWait = 5 * time.Second
	request := x.Request
	defer func() { x.Request = request }()
	ctx, cancel := context.WithTimeout(x.Context(), longestWait)
	defer cancel()
	x.Request = request.WithContext(ctx)

	err := authenticate(x)
	isOutage := errors.Is(err, fault.Unavailable)
	if err == nil {
		err = a.Inspect.CheckOrg(ctx, x.Caller, x.Var("org"))
		isOutage = errors.Is(err, fault.Transient)
	}
	if isOutage || ctx.Err() != nil {
		return nil
	}
	return err
}
