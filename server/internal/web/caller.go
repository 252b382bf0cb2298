package web

import (
	"context"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/states"
)

// A Visit is where a request came from, and how its client reached this server, as far as trusted proxies say.
type Visit struct {
	RequestID, Address, Host string
	TLS                      bool
}

type visitKey struct{}

// WithVisit returns a context for the exchange of that visit.
func WithVisit(ctx context.Context, visit Visit) context.Context {
	return context.WithValue(ctx, visitKey{}, visit)
}

func (x *Exchange) visit() Visit {
	visit, _ := x.Context().Value(visitKey{}).(Visit)
	return visit
}

// From returns where the request came from, for the audit log.
func (x *Exchange) From() audit.Actor {
	return audit.Actor{Address: x.visit().Address, RequestID: x.visit().RequestID}
}

// Origin returns this server's URL as the client reached it.
func (x *Exchange) Origin() states.Origin {
	return states.OriginOf(x.visit().Host, x.visit().TLS, x.backend.PublicURL)
}

// Root returns the path of this server's URL, with a slash at its end.
func (x *Exchange) Root() string {
	origin, err := url.Parse(x.Origin().URL)
	if err != nil {
		return "/"
	}
	return origin.EscapedPath() + "/"
}

// Credential returns what follows the given scheme in the Authorization header.
func (x *Exchange) Credential(scheme string) (string, error) {
	given, credential, _ := strings.Cut(x.Request.Header.Get("Authorization"), " ")
	credential = strings.TrimSpace(credential)
	if !strings.EqualFold(given, scheme) || credential == "" {
		return "", fault.Unauthenticated.Errorf(`this route needs the header "Authorization: %s <token>"`, scheme)
	}
	return credential, nil
}

// Authenticate sets the caller from a token.
func (x *Exchange) Authenticate(token string) error {
	caller, err := x.backend.Authenticator.Authenticate(x.Context(), token, x.From())
	if err != nil {
		return err
	}
	x.setCaller(caller)
	return nil
}

// AuthenticateSession sets the caller from a browser's session.
func (x *Exchange) AuthenticateSession(session string) error {
	caller, err := x.backend.Authenticator.AuthenticateSession(x.Context(), session, x.From())
	if err != nil {
		return err
	}
	x.setCaller(caller)
	return nil
}

// WithToken authenticates by the header "Authorization: token <token>" before it calls serve.
func WithToken(serve func(*Exchange) error) func(*Exchange) error {
	return func(x *Exchange) error {
		token, err := x.Credential("token")
		if err != nil {
			return err
		}
		if err := x.Authenticate(token); err != nil {
			return err
		}
		return serve(x)
	}
}

func (x *Exchange) setCaller(caller auth.Caller) {
	x.Caller = caller
	zerolog.Ctx(x.Context()).UpdateContext(func(line zerolog.Context) zerolog.Context {
		return line.Str("user", caller.User)
	})
}
