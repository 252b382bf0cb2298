// Package console serves the pages that people use in a browser. Like the other adapters it only translates: each page
// calls the use cases, which decide access and audit.
//
// Every link is relative to the page's <base>, so that the console works below a proxy's path prefix.
package console

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/undo"
	"github.com/statekeep/statekeep/server/internal/web"
)

// UseCases are those that the pages call.
type UseCases struct {
	Access  *access.Service
	Backups backup.Lister
	Doctor  *doctor.Doctor
	Inspect *inspect.Service
	Stacks  *stacks.Service
	Undo    *undo.Service
	Commits Deduplicator
}

// A Deduplicator lets only the first request with a key make its change, and reports success to the others.
type Deduplicator interface {
	Once(ctx context.Context, key uuid.UUID, issuedAt time.Time, request func(context.Context) error) error
}

type adapter struct {
	*web.Backend
	UseCases
}

// Mount adds the console's routes to router. They match almost any path, so they must come last.
func Mount(router *mux.Router, backend *web.Backend, useCases UseCases) {
	a := adapter{backend, useCases}
	const (
		permalink = "/{org}/{project}/{stack}"
		stack     = "/stacks" + permalink
		tokens    = "/" + tokensPath
	)
	public := func(method, path string, serve func(*visit) error) {
		router.MatcherFunc(isNoClient).Path(path).Methods(method).Handler(a.handler(serve))
	}
	get := func(path string, serve func(*visit) error) { public(http.MethodGet, path, signedIn(serve)) }
	post := func(path string, serve func(*visit) error) { public(http.MethodPost, path, signedIn(serve)) }

	public(http.MethodGet, "/assets/{name}", (*visit).asset)
	public(http.MethodGet, "/sign-in", (*visit).offerSignIn)
	public(http.MethodPost, "/sign-in", (*visit).signIn)
	public(http.MethodGet, "/sign-in/provider", (*visit).beginSignOn)
	public(http.MethodGet, callbackPath, (*visit).finishSignOn)
	public(http.MethodPost, "/sign-out", (*visit).signOut)
	get("/cli-login", (*visit).offerCLILogin)
	post("/cli-login", (*visit).logInCLI)
	get(terraformLoginPath, (*visit).offerTerraformLogin)
	post(terraformLoginPath, (*visit).logInTerraform)
	get("/"+welcomePath, (*visit).welcomeCLI)

	get("/", (*visit).stacks)
	get("/search", (*visit).search)
	get("/deleted", (*visit).deleted)
	get(tokens, (*visit).tokens)
	post(tokens, (*visit).createToken)
	get(tokens+"/revoke", (*visit).offerRevocation)
	post(tokens+"/revoke", (*visit).revokeToken)
	get("/audit", (*visit).auditLog)
	get("/backups", (*visit).backups)
	get("/doctor", (*visit).doctor)
	get("/rules", (*visit).standingRules)
	get("/"+doubtPath, (*visit).doubt)
	post("/"+doubtPath, (*visit).endDoubt)

	get(stack, (*visit).timeline)
	get(stack+"/resources", (*visit).resources)
	get(stack+"/outputs", (*visit).outputs)
	get(stack+"/updates/{update}", (*visit).run)
	get(stack+"/previews/{update}", (*visit).run)
	get(stack+"/diff", (*visit).diff)
	get(stack+"/resource", (*visit).blame)
	get(stack+"/dependents", (*visit).dependents)
	get(stack+"/download", (*visit).download)
	get(stack+"/rollback", (*visit).offerRollback)
	post(stack+"/rollback", (*visit).rollBack)
	for _, remedy := range remedies {
		get(stack+"/"+remedy.Path, remedy.offer)
		post(stack+"/"+remedy.Path, remedy.apply)
	}

	// The Pulumi CLI prints these. Our own links have a prefix, because an org may have the name of another route.
	for _, path := range []string{permalink, permalink + "/updates/{update}", permalink + "/previews/{update}"} {
		get(path, func(v *visit) error { return v.redirect("stacks" + v.Request.URL.EscapedPath()) })
	}
	noPage := signedIn(func(*visit) error { return fault.NotFound.Errorf("there is no such page") })
	router.MatcherFunc(isBrowser).Path("/{rest:.+}").Methods(http.MethodGet).Handler(a.handler(noPage))
}

func isBrowser(r *http.Request, _ *mux.RouteMatch) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html")
}

// isNoClient keeps Terraform with a mistyped address away from pages and redirects, and gets it an error that says so.
// A browser can have credentials too, for a proxy.
func isNoClient(r *http.Request, match *mux.RouteMatch) bool {
	return isBrowser(r, match) || (r.Header.Get("Authorization") == "" && !strings.HasPrefix(r.URL.Path, "/api/"))
}
