// Package web holds what the protocol adapters share: reading requests, and answering with data or an error.
package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
	"github.com/statekeep/statekeep/internal/memory"
)

// TerraformLoginPage is the console's page for `terraform login`, below the server's root.
const TerraformLoginPage = "terraform-login"

// Backend is what all adapters share: the server's settings, its memory, and the way to tell who is asking. Each
// adapter is given its own use cases besides.
type Backend struct {
	Authenticator Authenticator
	PublicURL     string
	SignOn        identity.Client
	MaxStateSize  int64
	Gate          *Gate
	Patience      *Patience
}

// An Authenticator turns credentials into callers. from gives the request's address and ID.
type Authenticator interface {
	Authenticate(ctx context.Context, token string, from audit.Actor) (auth.Caller, error)
	AuthenticateSession(ctx context.Context, session string, from audit.Actor) (auth.Caller, error)
}

// An Exchange is one request and its answer.
type Exchange struct {
	http.ResponseWriter
	Request *http.Request
	// Caller is set once the adapter has authenticated the request.
	Caller auth.Caller

	backend      *Backend
	body         keptBody
	reservations []*reservation
	// loading guards reservations while states are loaded. largest is the one that they are for.
	loading   sync.Mutex
	largest   int64
	answering bool
}

// Handler adapts serve to net/http. An error is logged and goes to fail with its status.
func (b *Backend) Handler(serve func(*Exchange) error, fail func(x *Exchange, status int, err error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &Exchange{ResponseWriter: w, backend: b}
		x.Request = r.WithContext(memory.WithTurn(r.Context(), x.awaitStored))
		defer x.release()
		// Query would drop a pair that it cannot read, such as the ID of a lock.
		_, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			err = fault.Invalid.Errorf("the query cannot be read: %v", err)
		} else {
			err = serve(x)
		}
		if err != nil {
			x.NoteFailure(err)
			if errors.Is(err, fault.TooMany) {
				x.Header().Set("Retry-After", strconv.Itoa(int(access.FailureInterval.Seconds())))
			}
			fail(x, StatusOf(err), err)
		}
	})
}

// Context returns the request's context.
func (x *Exchange) Context() context.Context { return x.Request.Context() }
