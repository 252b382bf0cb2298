package console

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
)

const (
	signInPath   = "sign-in"
	callbackPath = "/sign-in/callback"
	attemptTime  = 10 * time.Minute
)

type signInForm struct {
	// Provider is the identity provider's host, if there is one.
	Provider string
	Next     string
	// WasRefused is set if the provider's account did not get in.
	WasRefused bool
}

var signInPage = newPage[signInForm]("sign_in")

func (v *visit) offerSignIn() error { return v.showSignIn(signInForm{Next: v.field("next")}) }

func (v *visit) showSignIn(form signInForm) error {
	if issuer, err := url.Parse(v.SignOn.Issuer); err == nil {
		form.Provider = issuer.Host
	}
	return signInPage.show(v, "Sign in", form)
}

func (v *visit) signIn() error {
	token := strings.TrimSpace(v.form.Get("token")) // never from the query, which proxies log
	if token == "" {
		return v.showAgain(fault.Invalid.Errorf("paste a token"), (*visit).offerSignIn)
	}
	session, err := v.Access.SignIn(v.Context(), token, v.seed(token), v.From())
	if err != nil {
		return v.showAgain(err, (*visit).offerSignIn)
	}
	return v.enter(session, v.field("next"))
}

// enter also ends the session that another tab has begun, which nobody could sign out of any more.
func (v *visit) enter(session access.Minted, next string) error {
	if v.cookie(sessionCookie) != session.Secret {
		if err := v.endSession(); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, session.Secret, session.ExpiresAt.Sub(session.CreatedAt))
	return v.redirect(next)
}

// endSession succeeds if the browser has no session, or one that has ended.
func (v *visit) endSession() error {
	caller, err := v.Access.AuthenticateSession(v.Context(), v.cookie(sessionCookie), v.From())
	if err == nil {
		err = v.Access.SignOut(v.Context(), caller)
	}
	if errors.Is(err, fault.Unauthenticated) {
		return nil
	}
	return err
}

func (v *visit) signOut() error {
	if err := v.endSession(); err != nil {
		return err
	}
	v.dropCookie(sessionCookie)
	return v.redirectWith(success("You are signed out."), signInPath)
}

func (v *visit) callback() string { return v.Origin().URL + callbackPath }

func (v *visit) beginSignOn() error {
	prompt := identity.AsProviderLikes
	if v.Query("as") == "another" {
		prompt = identity.AskAgain
	}
	provider, attempt, err := v.Access.BeginSignOn(v.Context(), v.SignOn, v.callback(), prompt)
	if err != nil {
		return v.offerSignOnAgain(err, v.Query("next"))
	}
	kept := url.Values{"state": {attempt.State}, "nonce": {attempt.Nonce}, "verifier": {attempt.Verifier}}
	if next := v.Query("next"); len(next) < 1000 { // a cookie holds 4 kB
		kept.Set("next", next)
	}
	v.dropOldAttempts()
	v.setCookie(attemptCookie+attempt.State, kept.Encode(), attemptTime)
	return v.leave(provider)
}

func (v *visit) finishSignOn() error {
	cookie := attemptCookie + v.Query("state")
	kept, _ := url.ParseQuery(v.cookie(cookie)) // what is missing fails below
	if len(kept) > 0 {
		v.dropCookie(cookie)
	}
	session, err := v.Access.FinishSignOn(v.Context(), access.SignOn{
		Client: v.SignOn, Callback: v.callback(), Answer: v.Request.URL.Query(),
		Attempt: identity.Attempt{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")},
	}, v.From())
	if err != nil {
		return v.offerSignOnAgain(err, kept.Get("next"))
	}
	return v.enter(session, kept.Get("next"))
}

// offerSignOnAgain does so even if the provider is down, since a token may still work.
func (v *visit) offerSignOnAgain(err error, next string) error {
	if errors.Is(err, fault.Transient) {
		return err
	}
	v.NoteFailure(err)
	v.rejected = err
	return v.showSignIn(signInForm{Next: next, WasRefused: errors.Is(err, fault.Unauthenticated)})
}
