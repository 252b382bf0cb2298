package pulumi

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

const (
	tokenExchange = "urn:ietf:params:oauth:grant-type:token-exchange" //nolint:gosec // a name from RFC 8693
	orgAudience   = "urn:pulumi:org:"
)

// exchange serves `pulumi login --oidc-token`. The trust rules alone say what the token may do, so a scope
// changes nothing.
func (a adapter) exchange(x *web.Exchange) error {
	form, err := x.Form()
	if err != nil {
		return err
	}
	request, err := exchangeOf(form)
	if err != nil {
		return err
	}
	minted, err := a.Access.Exchange(x.Context(), request, x.From())
	if err != nil {
		return err
	}
	return web.Reply(x, struct {
		Token     string `json:"access_token"`
		Issued    string `json:"issued_token_type"`
		Type      string `json:"token_type"`
		ExpiresIn int64  `json:"expires_in"`
		Scope     string `json:"scope"`
	}{
		Token: minted.Secret, Issued: "urn:pulumi:token-type:access_token:organization", Type: "token",
		ExpiresIn: int64(minted.ExpiresAt.Sub(minted.CreatedAt).Seconds()),
	})
}

func exchangeOf(form url.Values) (access.Exchange, error) {
	request := access.Exchange{
		JWT: strings.TrimSpace(form.Get("subject_token")),
		Org: strings.TrimPrefix(form.Get("audience"), orgAudience),
	}
	if form.Get("grant_type") != tokenExchange {
		return request, fault.Invalid.Errorf("the only grant_type is %s", tokenExchange)
	}
	if text := form.Get("expiration"); text != "" {
		seconds, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return request, fault.Invalid.Errorf("the expiration must be a number of seconds, not %.50q", text)
		}
		request.Lifetime = time.Duration(seconds) * time.Second
	}
	return request, nil
}
