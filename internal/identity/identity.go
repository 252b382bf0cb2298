// Package identity speaks OpenID Connect: it verifies the tokens of CI jobs, and takes people through a provider's
// sign-in. It says who someone is, and leaves what they may do to package access.
package identity

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/statekeep/statekeep/internal/fault"
)

// Issuers remembers the keys of the issuers that it has been asked about.
type Issuers struct {
	mutex sync.Mutex
	byURL map[string]*issuer
}

func (i *Issuers) at(url string) *issuer {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.byURL == nil {
		i.byURL = map[string]*issuer{}
	}
	if i.byURL[url] == nil {
		i.byURL[url] = newIssuer(url)
	}
	return i.byURL[url]
}

var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512,
	oidc.PS256, oidc.PS384, oidc.PS512,
	oidc.ES256, oidc.ES384, oidc.ES512,
	oidc.EdDSA,
}

// Verify returns the claims of a token that issuer has signed, and that is good now. It does not check the audience.
func (i *Issuers) Verify(ctx context.Context, issuer, token string, now time.Time) (Claims, error) {
	keys, err := i.at(issuer).keysFor(ctx, token, now)
	if err != nil {
		return Claims{}, err
	}
	config := &oidc.Config{
		SkipClientIDCheck:    true,
		SupportedSigningAlgs: algorithms,
		Now:                  func() time.Time { return now },
	}
	verified, err := oidc.NewVerifier(issuer, keys, config).Verify(ctx, token)
	if expired, is := errors.AsType[*oidc.TokenExpiredError](err); is {
		expiry := expired.Expiry.UTC().Format(time.RFC3339)
		return Claims{}, fault.Unauthenticated.Errorf("the OIDC token expired at %s", expiry)
	}
	if err != nil {
		return Claims{}, fault.Unauthenticated.Errorf("the OIDC token is not valid: %.200v", err)
	}
	claims := Claims{IDToken: verified}
	if err := verified.Claims(&claims.all); err != nil {
		return Claims{}, err
	}
	return claims, nil
}

// ValidateIssuer refuses a URL from which keys could not be fetched safely.
func ValidateIssuer(issuer string) error {
	const longest = 500
	parsed, err := url.Parse(issuer)
	if err != nil || len(issuer) > longest || !isSecure(parsed) || hasExtras(parsed) {
		return fault.Invalid.Errorf("the issuer must be an https URL, exactly as its tokens have it in the claim iss")
	}
	return nil
}

func hasExtras(address *url.URL) bool {
	return address.User != nil || address.RawQuery != "" || address.Fragment != ""
}

func isSecure(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	isLocal := ip.IsLoopback() || address.Hostname() == "localhost"
	return (address.Scheme == "https" && address.Hostname() != "") || (address.Scheme == "http" && isLocal)
}
