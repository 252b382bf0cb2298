package identity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

const (
	issuerTimeout = 10 * time.Second
	largestAnswer = 1 << 20
)

// published is what an issuer tells everyone.
type published struct {
	provider *oidc.Provider
	keys     *oidc.StaticKeySet
	keyIDs   []string
}

func (p published) hasSigned(ctx context.Context, token string) bool {
	_, err := p.keys.VerifySignature(ctx, token)
	return err == nil
}

// lacksKeyOf reports whether a token is signed in a way that we take, and names a key that is not known.
func (p published) lacksKeyOf(token string) bool {
	accepted := make([]jose.SignatureAlgorithm, len(algorithms))
	for i, name := range algorithms {
		accepted[i] = jose.SignatureAlgorithm(name)
	}
	signed, err := jose.ParseSignedCompact(token, accepted)
	return err == nil && !slices.Contains(p.keyIDs, signed.Signatures[0].Header.KeyID)
}

// fetchPublished makes do with the last description, unless that is nil, if only the description is down.
func fetchPublished(ctx context.Context, issuer string, last *oidc.Provider) (published, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, issuerClient), issuer)
	if err != nil && last == nil {
		return published{}, err
	}
	if err != nil {
		provider = last
	}
	var described oidc.ProviderConfig
	if err := provider.Claims(&described); err != nil {
		return published{}, err
	}
	keys, err := fetchKeys(ctx, described.JWKSURL)
	if err != nil {
		return published{}, fmt.Errorf("fetching the keys: %w", err)
	}
	fetched := published{provider: provider, keys: &oidc.StaticKeySet{}}
	for _, key := range keys {
		fetched.keys.PublicKeys = append(fetched.keys.PublicKeys, key.Key)
		fetched.keyIDs = append(fetched.keyIDs, key.KeyID)
	}
	return fetched, nil
}

// fetchKeys leaves out the keys that are of an unknown kind, or not for signatures.
func fetchKeys(ctx context.Context, url string) ([]jose.JSONWebKey, error) {
	text, err := get(ctx, url, func(request *http.Request) { request.Header.Set("Cache-Control", "no-cache") })
	if err != nil {
		return nil, err
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(text, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, errors.New("the answer is no key set")
	}
	var keys []jose.JSONWebKey
	for _, member := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(member) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func get(ctx context.Context, url string, addHeader func(*http.Request)) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	addHeader(request)
	response, err := issuerClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

var issuerClient = &http.Client{Timeout: issuerTimeout, Transport: issuerTransport{}}

// issuerTransport holds every request to https, those after a redirect too, and bounds the answers.
type issuerTransport struct{}

func (issuerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isSecure(request.URL) {
		return nil, errors.New("the issuer points at a URL without https")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodGet && response.StatusCode >= http.StatusBadRequest {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(response.Body, largestAnswer), response.Body}
	return response, nil
}
