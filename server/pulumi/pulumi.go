// Package pulumi serves the part of the Pulumi Cloud API that the CLI needs to keep its state.
//
// The wire types are declared here, beside their handlers, because importing Pulumi's own brings dozens of modules
// and global side effects. The test module runs Pulumi's own CLI against every one of them.
package pulumi

import (
	"net/http"

	"github.com/google/uuid"
	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/secrets"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/internal/undo"
	"github.com/statekeep/statekeep/internal/update"
	"github.com/statekeep/statekeep/server/internal/web"
)

// UseCases are those that the adapter calls.
type UseCases struct {
	Access  *access.Service
	Inspect *inspect.Service
	Secrets *secrets.Service
	Stacks  *stacks.Service
	Undo    *undo.Service
	Updates *update.Service
}

type adapter struct {
	*web.Backend
	UseCases
}

// Mount adds Pulumi's routes to router.
func Mount(router *mux.Router, backend *web.Backend, useCases UseCases) {
	const (
		projectPath = "/api/stacks/{org}/{project}"
		stackPath   = projectPath + "/{stack}"
		updatePath  = stackPath + "/update/{update}" // whatever the update's kind
	)
	a := adapter{backend, useCases}
	route := func(call web.Call, method, path string, serve func(*web.Exchange) error) {
		router.Handle(path, backend.Handler(web.Patiently(call, serve), web.FailWithJSON)).Methods(method)
	}
	// The CLI retries every call but those that go through once.
	user := func(method, path string, serve func(*web.Exchange) error) {
		route(web.Retried, method, path, web.WithToken(serve))
	}
	once := func(method, path string, serve func(*web.Exchange) error) {
		route(web.SentOnce, method, path, web.WithToken(serve))
	}
	lease := func(method, path string, serve func(*web.Exchange, *update.Lease) error) {
		route(web.Retried, method, updatePath+path, a.withLease(serve))
	}

	lease(http.MethodPatch, "/journalentries", a.save((*update.Lease).SaveJournal)) // first, as the commonest

	route(web.Retried, http.MethodGet, "/api/capabilities", capabilities)
	user(http.MethodGet, "/api/user", a.user)
	user(http.MethodGet, "/api/user/organizations/default", defaultOrg)
	user(http.MethodGet, "/api/user/stacks", a.listStacks)
	user(http.MethodGet, "/api/registry/templates", noTemplates)
	user(http.MethodGet, "/api/orgs/{org}/auditlogs/v2", a.auditLog)
	user(http.MethodGet, "/api/orgs/{org}/auditlogs/v2/export", a.exportAuditLog)
	exchange := backend.Handler(web.Patiently(web.Retried, a.exchange), web.FailWithOAuth)
	router.Handle("/api/oauth/token", exchange).Methods(http.MethodPost)

	once(http.MethodHead, projectPath, a.projectExists)
	once(http.MethodPost, projectPath, a.createStack)
	user(http.MethodGet, stackPath, a.getStack)
	once(http.MethodDelete, stackPath, a.deleteStack)
	once(http.MethodPost, stackPath+"/rename", a.renameStack)
	once(http.MethodPatch, stackPath+"/tags", a.setTags)

	user(http.MethodGet, stackPath+"/export", a.export)
	user(http.MethodGet, stackPath+"/export/{version}", a.export)
	user(http.MethodGet, stackPath+"/outputs", a.outputs)
	once(http.MethodPost, stackPath+"/import", a.importState)

	user(http.MethodGet, stackPath+"/updates", a.history)
	user(http.MethodGet, stackPath+"/updates/latest", a.latest)
	user(http.MethodGet, updatePath, a.result)
	user(http.MethodGet, updatePath+"/events", a.events)

	user(http.MethodPost, stackPath+"/encrypt", a.encrypt)
	user(http.MethodPost, stackPath+"/decrypt", a.decrypt)
	user(http.MethodPost, stackPath+"/batch-encrypt", a.batchEncrypt)
	user(http.MethodPost, stackPath+"/batch-decrypt", a.batchDecrypt)
	once(http.MethodPost, stackPath+"/decrypt/{notice:log-decryption|log-batch-decryption}", a.noteDecryption)

	once(http.MethodPost, stackPath+"/{kind:update|preview|refresh|destroy}", a.createUpdate)
	once(http.MethodPost, stackPath+"/begin-update", a.begin)
	once(http.MethodPost, updatePath, a.start)
	user(http.MethodPost, updatePath+"/cancel", a.cancel)
	lease(http.MethodPost, "/renew_lease", renew)
	lease(http.MethodPatch, "/checkpoint", a.save((*update.Lease).SaveCheckpoint))
	lease(http.MethodPost, "/events/batch", a.save((*update.Lease).SaveEvents))
	lease(http.MethodPost, "/complete", complete)
}

func (a adapter) withLease(serve func(*web.Exchange, *update.Lease) error) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		token, err := x.Credential("update-token")
		if err != nil {
			return err
		}
		id, err := updateID(x)
		if err != nil {
			return err
		}
		lease, err := a.Updates.OpenLease(x.Context(), x.From(), x.StackName(), id, token)
		if err != nil {
			return err
		}
		return serve(x, lease)
	}
}

func stackRef(x *web.Exchange) lookup.Ref { return lookup.Pulumi(x.StackName()) }

func updateID(x *web.Exchange) (uuid.UUID, error) {
	id, err := uuid.Parse(x.Var("update"))
	if err != nil {
		return id, fault.NotFound.Errorf("%.50q is not an update's ID", x.Var("update"))
	}
	return id, nil
}

// readLarge reads a body that the use case needs before it can authorise. One that would hold the server's memory
// is first tried against the least that the route takes.
func readLarge[T any](a adapter, x *web.Exchange, least audit.Action) (none T, _ error) {
	if x.MayQueue() {
		if err := a.Access.CheckUpload(x.Context(), x.Caller, least, x.StackName()); err != nil {
			return none, err
		}
	}
	return web.Read[T](x, a.StateLimit())
}

func (a adapter) stateBody(x *web.Exchange) states.Body {
	return func() ([]byte, error) { return x.Body(a.StateLimit()) }
}

// warn has the CLI print a warning, unless that is empty.
func warn(x *web.Exchange, warning string) {
	if warning != "" {
		x.Header().Set("X-Pulumi-Warning", warning)
	}
}
