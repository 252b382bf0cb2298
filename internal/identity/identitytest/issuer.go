// Package identitytest runs an OpenID Connect provider on loopback, whose keys and people a test controls.
package identitytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"golang.org/x/oauth2"

	"github.com/statekeep/statekeep/internal/identity"
)

// Audience is that of a token which names no other, and the ID of the one client.
const Audience = "statekeep"

const (
	clientSecret = "client-secret"
	usualSubject = "job"
)

// Claims are a token's JSON.
type Claims = map[string]any

// Issuer is a running provider.
type Issuer struct {
	URL string

	t      testing.TB
	offset func() time.Duration

	mutex    sync.Mutex
	keys     []jose.JSONWebKey // the first signs
	person   Claims
	codes    map[string]url.Values
	userInfo Claims
	keysDown bool
	allDown  bool
	fetches  int
}

// New starts a provider whose clock is ahead by offset.
func New(t testing.TB, offset func() time.Duration) *Issuer {
	t.Helper()
	i := &Issuer{t: t, offset: offset, codes: map[string]url.Values{}}
	routes := http.NewServeMux()
	for path, serve := range map[string]http.HandlerFunc{
		"/.well-known/openid-configuration": i.describe,
		"/keys":                             i.publishKeys,
		"/authorize":                        i.authorize,
		"/token":                            i.redeem,
		"/userinfo":                         i.describePerson,
	} {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			i.mutex.Lock()
			defer i.mutex.Unlock()
			if r.Method == http.MethodGet {
				i.fetches++
			}
			if i.allDown {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			serve(w, r)
		})
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	i.URL = server.URL
	i.RollKeys(false)
	return i
}

func (i *Issuer) locked(do func()) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	do()
}

// Client returns the registration for a server that people sign in to.
func (i *Issuer) Client() identity.Client {
	return identity.Client{Issuer: i.URL, ID: Audience, Secret: clientSecret, UserClaim: "email", GroupsClaim: "groups"}
}

// RollKeys starts to sign with a new key.
func (i *Issuer) RollKeys(keepOld bool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	assert.NoError(i.t, err)
	i.locked(func() {
		if !keepOld {
			i.keys = nil
		}
		signing := jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"}
		i.keys = append([]jose.JSONWebKey{signing}, i.keys...)
	})
}

// FailKeys says whether fetching the keys fails.
func (i *Issuer) FailKeys(fail bool) { i.locked(func() { i.keysDown = fail }) }

// FailAll says whether every request fails.
func (i *Issuer) FailAll(fail bool) { i.locked(func() { i.allDown = fail }) }

// Fetches counts the GET requests so far.
func (i *Issuer) Fetches() (count int) {
	i.locked(func() { count = i.fetches })
	return count
}

// SignInAs sets who the next browser belongs to.
func (i *Issuer) SignInAs(person Claims) { i.locked(func() { i.person = person }) }

// SetUserInfo sets what the provider says of a person beyond their ID token. The claim "error" makes the request fail.
func (i *Issuer) SetUserInfo(claims Claims) { i.locked(func() { i.userInfo = claims }) }

// Token returns a JWT that is for the repository acme/shop and good for five minutes, unless claims say otherwise.
func (i *Issuer) Token(claims Claims) string {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return i.sign(claims)
}

func (i *Issuer) sign(claims Claims) string {
	now := time.Now().Add(i.offset())
	all := Claims{
		"iss":        i.URL,
		"aud":        Audience,
		"sub":        usualSubject,
		"repository": "acme/shop",
		"jti":        rand.Text(),
		"iat":        now.Unix(),
		"exp":        now.Add(5 * time.Minute).Unix(),
	}
	maps.Copy(all, claims)
	payload, err := json.Marshal(all)
	assert.NoError(i.t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.keys[0]}, nil)
	assert.NoError(i.t, err)
	signed, err := signer.Sign(payload)
	assert.NoError(i.t, err)
	token, err := signed.CompactSerialize()
	assert.NoError(i.t, err)
	return token
}

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // A failure shows at the client.
}

func (i *Issuer) describe(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, Claims{
		"issuer":                                i.URL,
		"jwks_uri":                              i.URL + "/keys",
		"authorization_endpoint":                i.URL + "/authorize",
		"token_endpoint":                        i.URL + "/token",
		"userinfo_endpoint":                     i.URL + "/userinfo",
		"id_token_signing_alg_values_supported": []jose.SignatureAlgorithm{jose.ES256},
	})
}

func (i *Issuer) describePerson(w http.ResponseWriter, _ *http.Request) {
	if i.userInfo["error"] != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	info := Claims{"sub": usualSubject}
	if subject, isSet := i.person["sub"]; isSet {
		info["sub"] = subject
	}
	maps.Copy(info, i.userInfo)
	reply(w, http.StatusOK, info)
}

func (i *Issuer) publishKeys(w http.ResponseWriter, _ *http.Request) {
	if i.keysDown {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	var set jose.JSONWebKeySet
	for _, key := range i.keys {
		set.Keys = append(set.Keys, key.Public())
	}
	reply(w, http.StatusOK, set)
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	request := r.URL.Query()
	code := rand.Text()
	i.codes[code] = request
	answer := url.Values{"code": {code}, "state": {request.Get("state")}}
	w.Header().Set("Location", request.Get("redirect_uri")+"?"+answer.Encode())
	w.WriteHeader(http.StatusFound)
}

// redeem insists on PKCE, the client's secret and the same callback, and takes each code once.
func (i *Issuer) redeem(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	request := i.codes[r.FormValue("code")]
	delete(i.codes, r.FormValue("code"))
	_, secret, _ := r.BasicAuth()
	sameCallback := request.Get("redirect_uri") == r.FormValue("redirect_uri")
	challenge := oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	passesPKCE := request.Get("code_challenge_method") == "S256" && request.Get("code_challenge") == challenge
	if secret != clientSecret || !sameCallback || !passesPKCE {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	claims := Claims{"nonce": request.Get("nonce")}
	maps.Copy(claims, i.person)
	reply(w, http.StatusOK, Claims{"access_token": "unused", "token_type": "Bearer", "id_token": i.sign(claims)})
}
