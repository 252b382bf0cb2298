package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

// policy allows nothing inline and nothing from elsewhere. It ends with where forms may lead.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'self'; frame-ancestors 'none'; form-action 'self'"

// A visit is one request for a page.
type visit struct {
	*web.Exchange
	adapter

	// form is the body of a POST, and rejected why the form is shown again.
	form     url.Values
	rejected error
}

func (a adapter) handler(serve func(*visit) error) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	public, err := url.Parse(a.PublicURL)
	if err == nil && public.Host != "" {
		// This fails only without a scheme, which the settings refuse.
		_ = sameOrigin.AddTrustedOrigin(public.Scheme + "://" + public.Host)
	}
	pages := a.Handler(func(x *web.Exchange) (err error) {
		v := &visit{Exchange: x, adapter: a}
		if sameOrigin.Check(x.Request) != nil {
			return fault.Forbidden.Errorf("another site sent this request, so nothing was changed")
		}
		if x.Request.Method == http.MethodPost {
			v.form, err = x.Form()
			if err != nil {
				return err
			}
		}
		return web.Patiently(web.Watched, func(*web.Exchange) error { return serve(v) })(x)
	}, func(x *web.Exchange, status int, err error) {
		(&visit{Exchange: x, adapter: a}).fail(status, err)
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "same-origin")
		pages.ServeHTTP(w, r)
	})
}

// signedIn sends a browser without a session to sign in, and then back.
func signedIn(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		err := v.AuthenticateSession(v.cookie(sessionCookie))
		switch {
		case err == nil:
			return serve(v)
		case !errors.Is(err, fault.Unauthenticated):
			return err
		case v.Request.Method == http.MethodGet:
			return v.redirect(with(signInPath, "next", v.here()))
		default:
			return v.refuseLateForm(err)
		}
	}
}

// refuseLateForm answers a form whose session has ended. The same form may have ended that session a moment ago.
func (v *visit) refuseLateForm(ended error) error {
	err := v.once(func(context.Context) error { return ended })
	switch {
	case err == nil:
		done := success("That has been done, and your sign-in has ended.")
		return v.redirectWith(done.leaving(v.form.Get("aftermath")), signInPath)
	case web.StatusOf(err) >= http.StatusInternalServerError:
		return err
	}
	// Each form is sent to the address of the page that shows it.
	tooLate := warning("Your sign-in had ended, so nothing was changed. Sign in, and try again.")
	return v.redirectWith(tooLate, with(signInPath, "next", v.here()))
}

// allowFormsToLeadTo is for a form whose answer redirects, since browsers hold that to the policy too.
func (v *visit) allowFormsToLeadTo(origin string) {
	v.Header().Set("Content-Security-Policy", policy+" "+origin)
}

// here returns the link to this page.
func (v *visit) here() string { return strings.TrimLeft(v.Request.URL.RequestURI(), "/") }

// redirect never leaves this server, whatever link holds.
func (v *visit) redirect(link string) error {
	target, err := url.Parse(v.Root() + strings.TrimLeft(link, "/"))
	if err != nil || target.Host != "" {
		target = &url.URL{Path: v.Root()}
	}
	return v.leave(target.RequestURI())
}

func (v *visit) leave(location string) error {
	v.Header().Set("Location", location)
	v.WriteHeader(http.StatusSeeOther)
	return nil
}
