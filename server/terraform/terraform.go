// Package terraform serves the http backend of Terraform and OpenTofu at /tf/{org}/{project}/{stack}.
//
// These clients read 404, 204 and an empty 200 as "there is no state", and plan to create everything again. So a read
// gets 404 only for a well-formed address whose stack never had state, and nothing here redirects.
package terraform

import (
	"bytes"
	"crypto/md5" //nolint:gosec // the protocol's check against a damaged upload
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/stack"

	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

const (
	methodLock   = "LOCK"
	methodUnlock = "UNLOCK"
)

// UseCases are those that the adapter calls.
type UseCases struct {
	Inspect *inspect.Service
	Runs    *tfrun.Service
	Stacks  *stacks.Service
}

type adapter struct {
	*web.Backend
	UseCases
}

// Mount adds Terraform's routes to router.
func Mount(router *mux.Router, backend *web.Backend, useCases UseCases) {
	const (
		state   = "/tf/{org}/{project}/{stack}"
		lock    = state + "/lock"
		outputs = state + "/outputs"
	)
	a := adapter{backend, useCases}
	route := func(path string, serve func(*web.Exchange) error, methods ...string) {
		router.Handle(path, backend.Handler(web.Patiently(web.Retried, serve), fail)).Methods(methods...)
	}
	route(state, authenticated(a.read), http.MethodGet, http.MethodHead)
	route(state, authenticated(a.write), http.MethodPost, http.MethodPut)
	route(state, authenticated(a.delete), http.MethodDelete)
	route(state, asLock(authenticated(a.lock)), methodLock)
	route(state, authenticated(a.unlock), methodUnlock)
	route(lock, asLock(authenticated(a.lock)), methodLock, http.MethodPost)
	route(lock, authenticated(a.unlock), methodUnlock, http.MethodDelete)
	route(outputs, authenticated(a.outputs), http.MethodGet, http.MethodHead)

	for _, path := range []string{state, lock, outputs} {
		router.Handle(path, backend.Handler(func(x *web.Exchange) error {
			return fault.Invalid.Wrap(web.ErrMethod, "this address does not take %.20q", x.Request.Method)
		}, fail))
	}
	router.PathPrefix("/tf/").Handler(backend.Handler(refuseAddress, fail))
}

// refuseAddress names the address that `statekeep adopt` gives to a path that is too deep, such as terragrunt's.
func refuseAddress(x *web.Exchange) error {
	const rule = "this is not a state's address, which is /tf/{org}/{project}/{stack} with nothing after it"
	org, key, _ := strings.Cut(strings.TrimPrefix(x.Request.URL.Path, "/tf/"), "/")
	parts := strings.Split(strings.TrimSuffix(key, "/lock"), "/")
	meant := stack.NameOfPath(org, parts, "")
	if len(parts) < 3 || slices.Contains(parts, "") || meant.Validate() != nil {
		return fault.Invalid.Errorf(rule)
	}
	return fault.Invalid.Errorf("%s. For this path, write /tf/%s", rule, meant)
}

func authenticated(serve func(*web.Exchange) error) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		_, token, given := x.Request.BasicAuth()
		if !given {
			return fault.Unauthenticated.Errorf("give a token as the password, and any user name")
		}
		if err := x.Authenticate(token); err != nil {
			return err
		}
		return serve(x)
	}
}

// fail answers a conflict in the form of a lock, because a lock's Info is the only text of ours that the clients show.
func fail(x *web.Exchange, status int, err error) {
	if status == http.StatusUnauthorized {
		x.Header().Set("WWW-Authenticate", `Basic realm="statekeep"`)
	}
	holder := tfstate.LockInfo{Info: fault.Message(err)}
	if errors.Is(err, errLockRestricted) {
		// Older clients show only the ID, and with one, -lock-timeout waits for the freeze to end.
		status = http.StatusLocked
		holder.ID = "(none) " + holder.Info
	} else if status != http.StatusConflict {
		web.FailWithJSON(x, status, err)
		return
	}
	if locked, isLock := errors.AsType[*lookup.LockedError](err); isLock {
		holder = locked.Holder
	}
	x.Answer(status, rawjson.Encode(holder))
}

func (a adapter) read(x *web.Exchange) error {
	state, err := a.Inspect.Export(x.Context(), x.Caller, lookup.Terraform(x.StackName()), inspect.Which{}, x.Origin())
	if err != nil {
		return err
	}
	return x.Send(state)
}

func (a adapter) outputs(x *web.Exchange) error {
	state, err := a.Inspect.OutputsAsState(x.Context(), x.Caller, x.StackName())
	if err == nil {
		x.Answer(http.StatusOK, state)
	}
	return err
}

// The handlers below succeed with a bare 200, the only status that the clients accept for every one of them.

func (a adapter) write(x *web.Exchange) error {
	body := func() (tfrun.Payload, error) {
		state, err := checkedBody(x, a.StateLimit())
		return tfrun.Payload{State: state}, err
	}
	return a.Runs.Write(x.Context(), x.Caller, x.StackName(), x.Query("ID"), body)
}

func (a adapter) delete(x *web.Exchange) error {
	// Terraform's force-unlock has no body, but it does have the header.
	if x.Request.ContentLength != 0 || x.Request.Header.Get("Content-MD5") != "" {
		return fault.Invalid.Errorf(
			"a DELETE with a body looks like an unlock, and here it would delete the stack: send it to …/lock")
	}
	force, err := x.QueryFlag("force")
	if err != nil {
		return err
	}
	deletion := stacks.DeletionOf(force)
	deletion.LockID = x.Query("ID")
	_, err = a.Stacks.Delete(x.Context(), x.Caller, lookup.Terraform(x.StackName()), deletion)
	return err
}

func (a adapter) lock(x *web.Exchange) error {
	info, err := lockInfo(x)
	if err != nil {
		return err
	}
	return a.Runs.Lock(x.Context(), x.Caller, x.StackName(), info)
}

// asLock has the refusals that a person must end shown as a lock.
func asLock(serve func(*web.Exchange) error) func(*web.Exchange) error {
	return func(x *web.Exchange) error {
		err := serve(x)
		if errors.Is(err, fault.Restricted) || errors.Is(err, auth.ErrSuspended) {
			return errors.Join(err, errLockRestricted)
		}
		return err
	}
}

var errLockRestricted = errors.New("a restriction refused the lock")

func (a adapter) unlock(x *web.Exchange) error {
	info, err := lockInfo(x)
	if err != nil {
		return err
	}
	return a.Runs.Unlock(x.Context(), x.Caller, x.StackName(), info)
}

// lockInfo allows an empty body, which is what `terraform force-unlock` sends.
func lockInfo(x *web.Exchange) (tfstate.LockInfo, error) {
	text, err := checkedBody(x, web.SmallLimit)
	if err != nil || len(text) == 0 {
		return tfstate.LockInfo{}, err
	}
	return tfstate.ParseLockInfo(text)
}

func checkedBody(x *web.Exchange, limit web.Limit) ([]byte, error) {
	sent, err := x.SentBody(limit)
	if err != nil {
		return nil, err
	}
	if header := x.Request.Header.Get("Content-MD5"); header != "" {
		sum := md5.Sum(sent) //nolint:gosec // see the import
		claimed, err := base64.StdEncoding.DecodeString(header)
		if err != nil || !bytes.Equal(claimed, sum[:]) {
			return nil, fault.Invalid.Errorf("the body does not match its Content-MD5, so it was damaged on the way")
		}
	}
	return x.DecodeBody(sent, limit)
}
