package identity

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/statekeep/statekeep/internal/fault"
)

// askForUserInfo must not let a failure pass for no claims: the address might be unverified, and without groups the
// person's tokens would all lose the groups' rights. Not even a 401 may, since a person can cause one by using a code
// twice.
func (i *issuer) askForUserInfo(
	ctx context.Context, subject string, tokens *oauth2.Token, now time.Time,
) (Claims, error) {
	known, err := i.current(ctx, now)
	if err != nil || known.provider.UserInfoEndpoint() == "" {
		return Claims{}, err
	}
	claims, err := known.fetchUserInfo(ctx, tokens)
	if err != nil {
		return Claims{}, fault.Unavailable.Wrap(err, "the identity provider did not give the claims that its ID token "+
			"lacks: try again. If it never gives user info, have the server run with --oidc-no-user-info")
	}
	if !slices.Equal(claims.Values("sub"), []string{subject}) {
		return Claims{}, fault.Unauthenticated.Errorf("the identity provider's user info is about someone else")
	}
	return claims, nil
}

// fetchUserInfo takes JSON or a signed JWT. The library's own call fails on a null in email_verified.
func (p published) fetchUserInfo(ctx context.Context, tokens *oauth2.Token) (Claims, error) {
	text, err := get(ctx, p.provider.UserInfoEndpoint(), tokens.SetAuthHeader)
	if err != nil {
		return Claims{}, err
	}
	if payload, err := p.keys.VerifySignature(ctx, string(text)); err == nil {
		text = payload
	}
	var claims Claims
	err = json.Unmarshal(text, &claims.all)
	return claims, err
}
