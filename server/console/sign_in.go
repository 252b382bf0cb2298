package console

import (
	"net/url"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
)

const (
	callbackPath = "/sign-in/callback"
	attemptTime  = 10 * time.Minute
)

type signInForm struct {
	// Provider is the identity provider's host, if there is one.
	Provider string
	Next     string
}

var signInPage = newPage[signInForm]("sign_in")

func (v *visit) offerSignIn() error {
	form := signInForm{Next: v.field("next")}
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
	session, err := v.Access.SignIn(v.Context(), token, v.From())
	if err != nil {
		return v.showAgain(err, (*visit).offerSignIn)
	}
	return v.enter(session, v.field("next"))
}

func (v *visit) enter(session access.Minted, next string) error {
	v.setCookie(sessionCookie, session.Secret, session.ExpiresAt.Sub(session.CreatedAt))
	return v.redirect(next)
}

func (v *visit) callback() string { return v.Origin().URL + callbackPath }

func (v *visit) beginSignOn() error {
	provider, attempt, err := v.Access.BeginSignOn(v.Context(), v.SignOn, v.callback())
	if err != nil {
		return err
	}
	kept := url.Values{"state": {attempt.State}, "nonce": {attempt.Nonce}, "verifier": {attempt.Verifier}}
	if next := v.Query("next"); len(next) < 1000 { // a cookie holds 4 kB
		kept.Set("next", next)
	}
	v.setCookie(attemptCookie, kept.Encode(), attemptTime)
	return v.leave(provider)
}

func (v *visit) finishSignOn() error {
	kept, _ := url.ParseQuery(v.cookie(attemptCookie)) // what is missing fails below
	v.dropCookie(attemptCookie)
	session, err := v.Access.FinishSignOn(v.Context(), access.SignOn{
		Client: v.SignOn, Callback: v.callback(), Answer: v.Request.URL.Query(),
		Attempt: identity.Attempt{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")},
	}, v.From())
	if err != nil {
		v.form = url.Values{"next": kept["next"]}
		return v.showAgain(err, (*visit).offerSignIn)
	}
	return v.enter(session, kept.Get("next"))
}

func (v *visit) signOut() error {
	if err := v.Access.SignOut(v.Context(), v.Caller); err != nil {
		return err
	}
	v.dropCookie(sessionCookie)
	return v.redirect(with("sign-in", "done", "sign-out"))
}
