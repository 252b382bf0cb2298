// Package api serves Statekeep's own API, which its commands use. Package client declares the types.
package api

import (
	"cmp"
	"math"
	"net/http"

	"github.com/google/uuid"
	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/updates"
	"github.com/statekeep/statekeep/server/internal/web"
)

type adapter struct{ *web.Backend }

// Mount adds the API's routes to router.
func Mount(router *mux.Router, backend *web.Backend) {
	a := adapter{backend}
	route := func(method, path string, serve func(*web.Exchange) error) {
		router.Handle(client.Root+"/stacks/{org}/{project}/{stack}"+path, backend.Handler(web.WithToken(serve), web.FailWithJSON)).Methods(method)
	}
	router.Handle(client.Root, backend.Handler(identify, web.FailWithJSON)).Methods(http.MethodGet)
	route(http.MethodGet, "/versions", a.versions)
	route(http.MethodGet, "/state", a.state)
	route(http.MethodPut, "/pins/{version}", a.setPin)
	route(http.MethodDelete, "/pins/{version}", a.setPin)
	route(http.MethodPost, "/unlock", a.unlock)
	route(http.MethodPost, "/undelete", a.undelete)
	route(http.MethodPost, "/purge", a.purge)
}

// identify lets a command find out that it has reached a Statekeep before it sends a token.
func identify(x *web.Exchange) error { return web.Reply(x, client.Identity{Product: client.Product}) }

func (a adapter) versions(x *web.Exchange) error {
	skip, err := x.QueryNumber("skip")
	if err != nil {
		return err
	}
	limit, err := x.QueryNumber("limit")
	if err != nil {
		return err
	}
	timeline, err := a.Stacks.Timeline(x.Context(), x.Caller, stacks.Ref{Name: x.StackName()}, skip, cmp.Or(limit, math.MaxInt32))
	if err != nil {
		return err
	}
	return web.Reply(x, historyOf(timeline))
}

func (a adapter) state(x *web.Exchange) (err error) {
	var which stacks.Which
	switch version, refused := x.Query("version"), x.Query("refused"); {
	case version != "" && refused != "":
		return fault.Invalid.Errorf("give either version or refused, not both")
	case version != "":
		which.Version, err = web.ParseVersion(version)
	case refused != "":
		which.Refused, err = parseID(refused)
	}
	if err != nil {
		return err
	}
	state, err := a.Stacks.Export(x.Context(), x.Caller, stacks.Ref{Name: x.StackName()}, which, x.Origin())
	if err != nil {
		return err
	}
	return x.Send(state)
}

func (a adapter) setPin(x *web.Exchange) error {
	number, err := web.ParseVersion(x.Var("version"))
	if err != nil {
		return err
	}
	stack, err := a.Stacks.SetPin(x.Context(), x.Caller, x.StackName(), number, x.Request.Method == http.MethodPut)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(stack))
}

func (a adapter) unlock(x *web.Exchange) error {
	request, err := web.Read[client.UnlockRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	broken, err := a.Updates.BreakLock(x.Context(), x.Caller, x.StackName(), request.SetAsideJournal)
	if err != nil {
		return err
	}
	return web.Reply(x, client.Unlocked{Broken: lockOf(broken)})
}

func (a adapter) undelete(x *web.Exchange) error {
	request, ref, err := readDeleted(x)
	if err != nil {
		return err
	}
	as := ref.Name
	if request.As != "" {
		if as, err = catalog.ParseName(request.As); err != nil {
			return err
		}
	}
	stack, err := a.Updates.Undelete(x.Context(), x.Caller, ref, as)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(stack))
}

func (a adapter) purge(x *web.Exchange) error {
	_, ref, err := readDeleted(x)
	if err != nil {
		return err
	}
	stack, err := a.Updates.Purge(x.Context(), x.Caller, ref)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(stack))
}

func readDeleted(x *web.Exchange) (client.DeletedRequest, updates.DeletedRef, error) {
	ref := updates.DeletedRef{Name: x.StackName()}
	request, err := web.Read[client.DeletedRequest](x, web.SmallLimit)
	if err == nil && request.ID != "" {
		ref.ID, err = parseID(request.ID)
	}
	return request, ref, err
}

func parseID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(text)
	if err != nil || id == uuid.Nil {
		return uuid.Nil, fault.Invalid.Errorf("%.50q is not an ID", text)
	}
	return id, nil
}
