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
	// NoUserInfo is for a provider that has all claims in the ID token, and refuses to give user info.
	NoUserInfo bool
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

// A Prompt says what the provider does with a person who is signed in there already.
type Prompt string

// Every provider has to know the prompt "login". Some refuse "select_account".
const (
	AsProviderLikes Prompt = ""
	AskAgain        Prompt = "login"
)

// Begin starts the code flow with PKCE, and returns where to send the browser. It comes back to callback.
func (i *Issuers) Begin(
	ctx context.Context, client Client, callback string, prompt Prompt, now time.Time,
) (string, Attempt, error) {
	config, err := i.config(ctx, client, callback, now)
	if err != nil {
		return "", Attempt{}, err
	}
	attempt := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)}
	if prompt != AsProviderLikes {
		options = append(options, oauth2.SetAuthURLParam("prompt", string(prompt)))
	}
	return config.AuthCodeURL(attempt.State, options...), attempt, nil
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
	account := account{client: client, token: claims}
	if client.NoUserInfo || !account.isIncomplete() {
		return account.person()
	}
	account.userInfo, err = i.at(client.Issuer).askForUserInfo(ctx, claims.Subject, tokens, now)
	if err == nil {
		return account.person()
	}
	if overage := account.checkNoOverage(); overage != nil {
		return Person{}, overage // Trying again would not help this person.
	}
	return Person{}, err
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

func (i *Issuers) config(ctx context.Context, client Client, callback string, now time.Time) (*oauth2.Config, error) {
	if client.Issuer == "" {
		return nil, fault.Invalid.Errorf("this server has no single sign-on: that takes --oidc-issuer")
	}
	provider, err := i.at(client.Issuer).provider(ctx, now)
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
