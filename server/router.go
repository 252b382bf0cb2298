package server

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/export/adopt"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/eject"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/api"
	"github.com/statekeep/statekeep/server/console"
	"github.com/statekeep/statekeep/server/internal/web"
	"github.com/statekeep/statekeep/server/pulumi"
	"github.com/statekeep/statekeep/server/terraform"
	"github.com/statekeep/statekeep/server/tfe"
)

// newRouter gives each adapter the use cases that it calls. No adapter sees the store.
func newRouter(s *store.Store, backend *web.Backend, ready *readiness, backupsTo string) *mux.Router {
	// Cleaning a path redirects. Terraform would follow with a GET, and take its 200 for a saved state.
	router := mux.NewRouter().SkipClean(true).UseEncodedPath()
	plain := func(serve func(*web.Exchange) error) http.Handler { return backend.Handler(serve, web.FailWithJSON) }

	router.Handle("/healthz", plain(sayOK)).Methods(http.MethodGet, http.MethodHead)
	router.Handle("/readyz", plain(ready.serve)).Methods(http.MethodGet, http.MethodHead)

	// Routes are tried in order, and the Pulumi CLI waits for each batch of its journal.
	pulumi.Mount(router, backend, pulumi.UseCases{
		Access: s.Access, Inspect: s.Inspect, Secrets: s.Secrets, Stacks: s.Stacks, Undo: s.Undo, Updates: s.Updates,
	})
	api.Mount(router, backend, api.UseCases{
		Access: s.Access, Doctor: s.Doctor, Inspect: s.Inspect, Stacks: s.Stacks, Undo: s.Undo, Upkeep: s.Upkeep,
		Importer: adopt.NewImporter(s), Exporter: eject.NewExporter(s),
	})
	terraform.Mount(router, backend, terraform.UseCases{Inspect: s.Inspect, Runs: s.TFRuns, Stacks: s.Stacks})
	tfe.Mount(router, backend, tfe.UseCases{Access: s.Access, Inspect: s.Inspect, Runs: s.TFRuns, Stacks: s.Stacks})
	console.Mount(router, backend, console.UseCases{
		Access: s.Access, Doctor: s.Doctor, Inspect: s.Inspect, Stacks: s.Stacks, Undo: s.Undo,
		Backups: backup.NewLister(s.Catalog, backupsTo), Commits: s.Committer,
	})
	router.NotFoundHandler = plain(noRoute)
	router.MethodNotAllowedHandler = plain(func(x *web.Exchange) error {
		return fault.Invalid.Wrap(web.ErrMethod, "this path does not take %.20q", x.Request.Method)
	})
	return router
}

func sayOK(x *web.Exchange) error {
	x.Header().Set("Content-Type", "text/plain")
	_, _ = x.Write([]byte("ok\n"))
	return nil
}

// noRoute answers 404 only to a client that is surely not Terraform, which would read it as an empty state.
func noRoute(x *web.Exchange) error {
	const signposts = "Pulumi logs in to the server's own URL, and Terraform's address is /tf/{org}/{project}/{stack}"
	if _, err := x.Credential("token"); err == nil {
		return fault.NotFound.Errorf("Statekeep does not serve this path")
	}
	return fault.Invalid.Errorf("Statekeep does not serve this path. %s", signposts)
}
