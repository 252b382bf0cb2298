package identity

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/statekeep/statekeep/internal/fault"
)

// Client is this server's registration with the provider that people sign in at. Without an Issuer there is none.
type Client struct {
	Issuer, ID string
	// Secret is empty for a public client.
	Secret string
	// Scopes are asked for besides openid.
	Scopes                 []string
	UserClaim, GroupsClaim string
}

// An Attempt is what a browser keeps while its person is at the provider. So any server can finish the sign-in.
type Attempt struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// A Person is who the provider says has signed in.
type Person struct {
	Name   string
	Groups []string
}

// Begin starts the code flow with PKCE, and returns where to send the browser. It comes back to callback.
func (i *Issuers) Begin(ctx context.Context, client Client, callback string, now time.Time) (string, Attempt, error) {
	config, err := i.config(ctx, client, callback, now)
	if err != nil {
		return "", Attempt{}, err
	}
	attempt := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	challenge := oauth2.S256ChallengeOption(attempt.Verifier)
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), challenge), attempt, nil
}

// Finish takes the query with which the browser came back.
func (i *Issuers) Finish(
	ctx context.Context, client Client, callback string, attempt Attempt, answer url.Values, now time.Time,
) (Person, error) {
	if err := attempt.check(answer); err != nil {
		return Person{}, err
	}
	config, err := i.config(ctx, client, callback, now)
	if err != nil {
		return Person{}, err
	}
	tokens, err := attempt.redeem(ctx, config, answer.Get("code"))
	if err != nil {
		return Person{}, err
	}
	token, _ := tokens.Extra("id_token").(string)
	claims, err := i.Verify(ctx, client.Issuer, token, now)
	if err != nil {
		return Person{}, err
	}
	if !slices.Contains(claims.Audience, client.ID) || claims.Nonce != attempt.Nonce {
		return Person{}, fault.Unauthenticated.Errorf(
			"the identity provider's token is for another client, or another sign-in")
	}
	person, err := client.personOf(claims)
	if err != nil {
		return Person{}, err
	}
	if _, hasGroups := claims.all[client.GroupsClaim]; hasGroups || client.GroupsClaim == "" {
		return person, nil
	}
	person.Groups, err = i.askForGroups(ctx, client, claims.Subject, tokens, now)
	return person, err
}

// check refuses an answer that is for another attempt, or is the provider's refusal.
func (a Attempt) check(answer url.Values) error {
	if a.State == "" || subtle.ConstantTimeCompare([]byte(a.State), []byte(answer.Get("state"))) == 0 {
		return fault.Unauthenticated.Errorf(
			"this sign-in was not started in this browser, or took too long: start again")
	}
	if answer.Has("error") {
		return fault.Unauthenticated.Errorf("the identity provider refused: %.50s %.200s",
			answer.Get("error"), answer.Get("error_description"))
	}
	return nil
}

func (a Attempt) redeem(ctx context.Context, config *oauth2.Config, code string) (*oauth2.Token, error) {
	tokens, err := config.Exchange(oidc.ClientContext(ctx, issuerClient), code, oauth2.VerifierOption(a.Verifier))
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused && refusal.ErrorCode != "" {
		return nil, fault.Unauthenticated.Errorf(
			"the identity provider did not accept the code: %.50s", refusal.ErrorCode)
	}
	if err != nil {
		return nil, fault.Unavailable.Wrap(err, "the identity provider gave no token; the server's log has the cause")
	}
	return tokens, nil
}

// askForGroups is for providers that leave groups out of the ID token, as Okta does. A failure must not pass for no
// groups, which would take the groups' rights from all of the person's tokens.
func (i *Issuers) askForGroups(
	ctx context.Context, client Client, subject string, tokens *oauth2.Token, now time.Time,
) ([]string, error) {
	provider, err := i.provider(ctx, client.Issuer, now)
	if err != nil {
		return nil, err
	}
	if provider.UserInfoEndpoint() == "" {
		return nil, nil
	}
	info, err := provider.UserInfo(oidc.ClientContext(ctx, issuerClient), oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, groupsUnknown(err)
	}
	if info.Subject != subject {
		return nil, nil
	}
	var claims Claims
	if err := info.Claims(&claims.all); err != nil {
		return nil, groupsUnknown(err)
	}
	return claims.Values(client.GroupsClaim), nil
}

func groupsUnknown(cause error) error {
	return fault.Unavailable.Wrap(cause, `the identity provider did not say which groups you are in: try again, `+
		`or have the server run with --oidc-groups-claim="" if it needs none`)
}

func (i *Issuers) config(ctx context.Context, client Client, callback string, now time.Time) (*oauth2.Config, error) {
	if client.Issuer == "" {
		return nil, fault.Invalid.Errorf("this server has no single sign-on: that takes --oidc-issuer")
	}
	provider, err := i.provider(ctx, client.Issuer, now)
	if err != nil {
		return nil, err
	}
	isOpenID := func(scope string) bool { return scope == oidc.ScopeOpenID }
	scopes := slices.DeleteFunc(slices.Clone(client.Scopes), isOpenID)
	config := &oauth2.Config{
		ClientID: client.ID, ClientSecret: client.Secret, Endpoint: provider.Endpoint(), RedirectURL: callback,
		Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}
	if client.Secret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return config, nil
}

func (c Client) personOf(claims Claims) (Person, error) {
	names := claims.Values(c.UserClaim)
	switch {
	case len(names) != 1:
		return Person{}, fault.Unauthenticated.Errorf(
			"the identity provider's token has no claim %q to name you by: see --oidc-user-claim and --oidc-scopes",
			c.UserClaim)
	case c.UserClaim == "email" && claims.emailIsUnverified():
		return Person{}, fault.Unauthenticated.Errorf(
			"the identity provider has not verified the address %.200q", names[0])
	}
	return Person{Name: names[0], Groups: claims.Values(c.GroupsClaim)}, nil
}
