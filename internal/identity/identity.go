// Package identity speaks OpenID Connect: it verifies the tokens of CI jobs, and takes people through a provider's
// sign-in. It says who someone is, and leaves what they may do to package access.
package identity

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/statekeep/statekeep/internal/fault"
)

const (
	// keysLastFor bounds how long a key that its issuer has withdrawn is still believed. A new key is fetched at once.
	keysLastFor   = 5 * time.Minute
	issuerTimeout = 10 * time.Second
	largestAnswer = 1 << 20
)

// Issuers remembers the keys of the issuers that it has been asked about.
type Issuers struct {
	mutex sync.Mutex
	known map[string]discovery
}

type discovery struct {
	*oidc.Provider
	keys *oidc.RemoteKeySet
	at   time.Time
}

// watchedKeys keeps the error of a key set, of which the verifier passes on only the text.
type watchedKeys struct {
	oidc.KeySet
	err error
}

func (w *watchedKeys) VerifySignature(ctx context.Context, token string) (payload []byte, _ error) {
	payload, w.err = w.KeySet.VerifySignature(ctx, token)
	return payload, w.err
}

var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512,
	oidc.PS256, oidc.PS384, oidc.PS512,
	oidc.ES256, oidc.ES384, oidc.ES512,
	oidc.EdDSA,
}

// Verify returns the claims of a token that issuer has signed, and that is good now. It does not check the audience.
func (i *Issuers) Verify(ctx context.Context, issuer, token string, now time.Time) (Claims, error) {
	provider, err := i.provider(ctx, issuer, now)
	if err != nil {
		return Claims{}, err
	}
	keys := &watchedKeys{KeySet: provider.keys}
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
	switch {
	case errors.Is(keys.err, errNoAnswer):
		return Claims{}, fault.Unavailable.Wrap(err, "the keys of the issuer %s cannot be fetched", issuer)
	case err != nil:
		return Claims{}, fault.Unauthenticated.Errorf("the OIDC token is not valid: %.200v", err)
	}
	claims := Claims{IDToken: verified}
	if err := verified.Claims(&claims.all); err != nil {
		return Claims{}, err
	}
	return claims, nil
}

func (i *Issuers) provider(ctx context.Context, issuer string, now time.Time) (discovery, error) {
	i.mutex.Lock()
	found, known := i.known[issuer]
	i.mutex.Unlock()
	if known && now.Sub(found.at) < keysLastFor {
		return found, nil
	}
	found, err := discover(ctx, issuer, now)
	if err != nil {
		return discovery{}, fault.Unavailable.Wrap(err,
			"the issuer %s cannot be reached, or does not go by exactly that URL; the server's log has the cause",
			issuer)
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.known == nil {
		i.known = map[string]discovery{}
	}
	i.known[issuer] = found
	return found, nil
}

func discover(ctx context.Context, issuer string, now time.Time) (discovery, error) {
	ctx = oidc.ClientContext(ctx, issuerClient)
	provider, err := oidc.NewProvider(ctx, issuer)
	if err != nil {
		return discovery{}, err
	}
	var described oidc.ProviderConfig
	if err := provider.Claims(&described); err != nil {
		return discovery{}, err
	}
	return discovery{Provider: provider, keys: oidc.NewRemoteKeySet(ctx, described.JWKSURL), at: now}, nil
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

var (
	issuerClient = &http.Client{Timeout: issuerTimeout, Transport: issuerTransport{}}
	errNoAnswer  = errors.New("the issuer gave no answer")
)

// issuerTransport marks an issuer's failures, which must not pass for a forged token.
type issuerTransport struct{}

func (issuerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isSecure(request.URL) {
		return nil, errors.Join(errNoAnswer, errors.New("it points at a URL without https"))
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, errors.Join(errNoAnswer, err)
	}
	if request.Method == http.MethodGet && response.StatusCode >= http.StatusBadRequest {
		return nil, errors.Join(errNoAnswer, errors.New(response.Status), response.Body.Close())
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(response.Body, largestAnswer), response.Body}
	return response, nil
}
