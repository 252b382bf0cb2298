// Package api serves Statekeep's own API, which its commands use. It reads each request, calls one use case, and puts
// the result in the API's terms. openapi.yaml defines the routes and the types, which are generated in package client.
package api

import (
	_ "embed"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/export/adopt"
	"github.com/statekeep/statekeep/export/eject"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/undo"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/internal/web"
)

// UseCases are all that the API can reach of the store.
type UseCases struct {
	Access   *access.Service
	Doctor   *doctor.Doctor
	Inspect  *inspect.Service
	Stacks   *stacks.Service
	Undo     *undo.Service
	Upkeep   *upkeep.Service
	Importer *adopt.Importer
	Exporter *eject.Exporter
}

type adapter struct {
	*web.Backend
	UseCases
}

// Mount adds the API's routes to router.
func Mount(router *mux.Router, backend *web.Backend, useCases UseCases) {
	const stack = "/stacks/{org}/{project}/{stack}"
	a := adapter{Backend: backend, UseCases: useCases}
	public := func(method, path string, serve func(*web.Exchange) error) {
		router.Handle(client.Root+path, backend.Handler(serve, web.FailWithJSON)).Methods(method)
	}
	route := func(method, path string, serve func(*web.Exchange) error) {
		public(method, path, web.Patiently(web.SentOnce, web.WithToken(serve)))
	}

	public(http.MethodGet, "", identify)
	public(http.MethodGet, "/openapi.yaml", describe)

	route(http.MethodGet, "/stacks", a.listStacks)
	route(http.MethodGet, "/locks", a.listLocks)
	route(http.MethodGet, "/search", a.search)
	route(http.MethodGet, "/adoptions", a.listAdopted)
	route(http.MethodPost, "/names/accept", a.acceptNames)

	route(http.MethodGet, "/rules", a.listRules)
	route(http.MethodPut, "/rules", a.setRule)
	route(http.MethodDelete, "/rules", a.removeRule)
	route(http.MethodPost, "/retention/plan", a.planRetention)

	route(http.MethodPost, stack, a.createStack)
	route(http.MethodDelete, stack, a.deleteStack)
	route(http.MethodPost, stack+"/rename", a.renameStack)
	route(http.MethodGet, stack+"/dependents", a.dependents)
	route(http.MethodGet, stack+"/impact", a.impact)
	route(http.MethodGet, stack+"/lock", a.lockStatus)
	route(http.MethodGet, stack, a.getStack)
	route(http.MethodGet, stack+"/versions", a.versions)
	route(http.MethodGet, stack+"/diff", a.diff)
	route(http.MethodGet, stack+"/blame", a.blame)

	route(http.MethodGet, stack+"/state", a.export)
	route(http.MethodPost, stack+"/state", a.importFile)
	route(http.MethodGet, stack+"/history", a.exportHistory)
	route(http.MethodPost, stack+"/history", a.importHistory)
	route(http.MethodPost, stack+"/adoption/plan", a.planAdoption)
	route(http.MethodPost, stack+"/adoption", a.adopt)
	route(http.MethodGet, stack+"/rollback", a.planRollback)
	route(http.MethodPost, stack+"/rollback", a.rollback)

	route(http.MethodPost, stack+"/accept", a.accept)
	route(http.MethodPut, stack+"/freeze", a.freeze)
	route(http.MethodDelete, stack+"/freeze", a.unfreeze)
	route(http.MethodPatch, stack+"/tags", a.editTags)
	route(http.MethodPut, stack+"/protection", a.setProtected)
	route(http.MethodDelete, stack+"/protection", a.setProtected)
	route(http.MethodPut, stack+"/pins/{version}", a.setPin)
	route(http.MethodDelete, stack+"/pins/{version}", a.setPin)
	route(http.MethodPost, stack+"/unlock", a.unlock)
	route(http.MethodPost, stack+"/undelete", a.undelete)
	route(http.MethodPost, stack+"/purge", a.purge)

	route(http.MethodGet, "/tokens", a.listTokens)
	route(http.MethodPost, "/tokens", a.createToken)
	route(http.MethodDelete, "/tokens/{name}", a.revokeToken)
	route(http.MethodPost, "/tokens/{name}/rotate", a.rotateToken)
	route(http.MethodPost, "/resume", a.resumeTokens)
	route(http.MethodGet, "/grants", a.listGrants)
	route(http.MethodPost, "/grants", a.addGrant)
	route(http.MethodDelete, "/grants", a.removeGrant)
	route(http.MethodGet, "/trust", a.listTrust)
	route(http.MethodPost, "/trust", a.addTrust)
	route(http.MethodDelete, "/trust/{name}", a.removeTrust)
	route(http.MethodGet, "/webhooks", a.listWebhooks)
	route(http.MethodPost, "/webhooks", a.addWebhook)
	route(http.MethodDelete, "/webhooks/{name}", a.removeWebhook)
	route(http.MethodPut, "/webhooks/{name}/pause", a.setPaused)
	route(http.MethodDelete, "/webhooks/{name}/pause", a.setPaused)
	route(http.MethodPost, "/webhooks/{name}/test", a.testWebhook)
	route(http.MethodGet, "/doctor", a.examine)
	route(http.MethodGet, "/audit", a.auditLog)
}

// identify lets a command find out that it has reached a Statekeep before it sends a token.
func identify(x *web.Exchange) error { return web.Reply(x, client.Identity{Product: client.Product}) }

//go:embed openapi.yaml
var description []byte

func describe(x *web.Exchange) error {
	x.Header().Set("Content-Type", "application/yaml")
	_, _ = x.Write(description) // A client that has left needs no answer.
	return nil
}

// pageSize reads the parameter limit. A limit that is absent or too high means largest.
func pageSize(x *web.Exchange, largest int) (int, error) {
	limit, err := x.QueryNumber("limit")
	if err != nil {
		return 0, err
	}
	if limit == 0 {
		return largest, nil
	}
	return min(limit, largest), nil
}

func convert[From, To any](items []From, translate func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = translate(item)
	}
	return converted
}
