package pulumi

import (
	"context"
	"net/http"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/update"
	"github.com/statekeep/statekeep/server/internal/web"
)

type programRequest struct {
	Config  map[string]history.ConfigValue `json:"config"`
	Options struct {
		DryRun bool `json:"dryRun"`
	} `json:"options"`
	Metadata struct {
		Message     string            `json:"message"`
		Environment map[string]string `json:"environment"`
	} `json:"metadata"`
}

// plan reads both spellings of a preview: its own kind, and the dry run with which every other operation starts.
func (p programRequest) plan(x *web.Exchange, kind string) update.Plan {
	plan := update.Plan{
		Kind: history.Kind(kind), DryRun: p.Options.DryRun, Origin: x.Origin(),
		Program: history.Program{Message: p.Metadata.Message, Environment: p.Metadata.Environment, Config: p.Config},
	}
	if kind == "preview" {
		plan.Kind, plan.DryRun = history.KindUpdate, true
	}
	return plan
}

type startRequest struct {
	Tags           stack.Tags `json:"tags"`
	JournalVersion int        `json:"journalVersion"`
}

type beginRequest struct {
	startRequest

	Kind    string         `json:"updateKind"`
	Program programRequest `json:"program"`
}

type createdUpdate struct {
	UpdateID string `json:"updateID"`
}

type leaseGrant struct {
	Token   string `json:"token"`
	Expires int64  `json:"tokenExpiration"`
}

type startResponse struct {
	leaseGrant

	Version        int `json:"version"`
	JournalVersion int `json:"journalVersion"`
}

func responseTo(started update.Started) startResponse {
	grant := leaseGrant{started.Lease, started.LeaseExpires.Unix()}
	return startResponse{grant, started.Version, started.JournalVersion}
}

func (a adapter) createUpdate(x *web.Exchange) error {
	request, err := readLarge[programRequest](a, x, audit.CreateUpdate)
	if err != nil {
		return err
	}
	id, err := a.Updates.Create(x.Context(), x.Caller, x.StackName(), request.plan(x, x.Var("kind")))
	if err != nil {
		return err
	}
	return web.Reply(x, createdUpdate{id.String()})
}

func (a adapter) start(x *web.Exchange) error {
	id, err := updateID(x)
	if err != nil {
		return err
	}
	request, err := web.Read[startRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	started, err := a.Updates.Start(x.Context(), x.Caller, x.StackName(), id, update.StartOptions(request))
	if err != nil {
		return err
	}
	warn(x, started.Warning)
	return web.Reply(x, responseTo(started))
}

func (a adapter) begin(x *web.Exchange) error {
	request, err := readLarge[beginRequest](a, x, audit.CreateUpdate)
	if err != nil {
		return err
	}
	plan := request.Program.plan(x, request.Kind)
	options := update.StartOptions(request.startRequest)
	started, err := a.Updates.Begin(x.Context(), x.Caller, x.StackName(), plan, options)
	if err != nil {
		return err
	}
	response := rawjson.Members(rawjson.Encode(struct {
		createdUpdate
		startResponse

		Stack stackDetails `json:"stack"`
	}{createdUpdate{started.ID.String()}, responseTo(started), detailsOf(lookup.Stack{Row: started.Stack})}))
	if started.Base != nil {
		response.Set("deployment", started.Base.Text())
	}
	warn(x, started.Warning)
	x.Answer(http.StatusOK, response.Text())
	return nil
}

func (a adapter) cancel(x *web.Exchange) error {
	id, err := updateID(x)
	if err != nil {
		return err
	}
	return x.Done(a.Updates.Cancel(x.Context(), x.Caller, x.StackName(), id))
}

// renew hands back the same token, because requests that are being retried still carry it.
func renew(x *web.Exchange, lease *update.Lease) error {
	expires, err := lease.Renew(x.Context())
	if err != nil {
		return err
	}
	token, _ := x.Credential("update-token") // checked before
	return web.Reply(x, leaseGrant{token, expires.Unix()})
}

func (a adapter) save(
	into func(*update.Lease, context.Context, states.Body) error,
) func(*web.Exchange, *update.Lease) error {
	return func(x *web.Exchange, lease *update.Lease) error {
		return x.Done(into(lease, x.Context(), a.stateBody(x)))
	}
}

func complete(x *web.Exchange, lease *update.Lease) error {
	request, err := web.Read[struct {
		Status history.Result `json:"status"`
	}](x, web.SmallLimit)
	switch {
	case err != nil:
		return err
	case request.Status == history.Cancelled:
		request.Status = history.Failed // as after Ctrl-C
	case request.Status != history.Succeeded && request.Status != history.Failed:
		return fault.Invalid.Errorf(`the status must be "succeeded" or "failed", not %.50q`, request.Status)
	}
	warning, err := lease.Complete(x.Context(), request.Status)
	warn(x, warning)
	return x.Done(err)
}
