// Package tfe serves the cloud and remote backends of Terraform and OpenTofu, for state only. Its API is the part of
// Terraform Enterprise's that they call while their runs stay on the client.
//
// These clients read a 404 as "there is no such workspace" and create one, or as "there is no state" and plan to create
// everything again. So a handler has to ask for that status, with [absent], and nothing here redirects.
package tfe

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

// base is the API's path below the server's root.
const base = "api/v2/"

// UseCases are those that the adapter calls.
type UseCases struct {
	Access  *access.Service
	Inspect *inspect.Service
	Runs    *tfrun.Service
	Stacks  *stacks.Service
}

type adapter struct {
	*web.Backend
	UseCases
}

// Mount adds the routes to router.
func Mount(router *mux.Router, backend *web.Backend, useCases UseCases) {
	const (
		org   = "organizations/{org}"
		named = org + "/workspaces/{workspace}"
	)
	a := adapter{backend, useCases}
	public := func(method, path string, serve func(*web.Exchange) error) {
		router.Handle("/"+base+path, backend.Handler(withHeaders(serve), fail)).Methods(method)
	}
	route := func(method, path string, serve func(*web.Exchange) error) {
		public(method, path, web.Patiently(web.Retried, authenticated(serve)))
	}
	byID := func(method, path string, serve func(*web.Exchange, tfrun.Handle) error) {
		route(method, "workspaces/{id}"+path, withHandle(serve))
	}

	// The clients do not retry these three, so they answer during an outage.
	router.Handle("/.well-known/terraform.json", backend.Handler(discover, fail)).Methods(http.MethodGet)
	public(http.MethodGet, "ping", ping)
	public(http.MethodGet, org+"/entitlement-set", a.entitlements)

	redeem := backend.Handler(web.Patiently(web.SentOnce, a.redeemCode), web.FailWithOAuth)
	router.Handle("/"+base+tokenPath, redeem).Methods(http.MethodPost)

	route(http.MethodGet, org+"/projects", findProjects)
	route(http.MethodGet, org+"/workspaces", a.list)
	route(http.MethodPost, org+"/workspaces", a.create)
	route(http.MethodGet, named, a.readByName)
	route(http.MethodDelete, named, a.delete(stacks.Deletion{Despite: stacks.CloudResources}))
	route(http.MethodPost, named+"/actions/safe-delete", a.delete(stacks.Deletion{Despite: stacks.Outputs}))
	byID(http.MethodPatch, "", a.update)

	byID(http.MethodGet, "/tag-bindings", a.listTagBindings)
	byID(http.MethodPatch, "/tag-bindings", a.addTagBindings)
	byID(http.MethodPost, "/relationships/tags", a.addTags)

	byID(http.MethodPost, "/actions/lock", a.lock)
	byID(http.MethodPost, "/actions/unlock", a.unlock)
	byID(http.MethodPost, "/actions/force-unlock", a.forceUnlock)

	byID(http.MethodGet, "/current-state-version", a.currentVersion)
	byID(http.MethodGet, downloadPath, a.download)
	byID(http.MethodPost, "/state-versions", a.write)
	byID(http.MethodGet, "/current-state-version-outputs", a.listOutputs)
	route(http.MethodGet, "state-version-outputs/{output}", a.readOutput)

	router.PathPrefix("/" + base).Handler(backend.Handler(func(*web.Exchange) error {
		return fault.Invalid.Errorf("Statekeep keeps only state, and does not serve this part of the API")
	}, fail))
}

// withHeaders turns on the cloud backend's saves in the middle of an apply. Any answer about state versions that
// lacked the header would turn them off again.
func withHeaders(serve func(*web.Exchange) error) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		x.Header().Set("X-Terraform-Snapshot-Interval", "20")
		return serve(x)
	}
}

func authenticated(serve func(*web.Exchange) error) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		if err := authenticate(x); err != nil {
			return err
		}
		return serve(x)
	}
}

func authenticate(x *web.Exchange) error {
	token, err := x.Credential("Bearer")
	if err != nil {
		return err
	}
	return x.Authenticate(token)
}
