package server_test

import (
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/server/servertest"
)

func trusted(t *testing.T, s *servertest.Server) *identitytest.Issuer {
	t.Helper()
	issuer := identitytest.New(t, s.Clock.Offset)
	s.Trust("ci", issuer, auth.Writer, "acme/*/*")
	return issuer
}

func exchange(c servertest.Client, jwt string, more ...string) servertest.Response {
	form := url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "subject_token": {jwt}}
	return c.With("Authorization", "").Post("/api/oauth/token", strings.Join(append(more, form.Encode()), "&"))
}

type exchanged struct {
	Token     string `json:"access_token"`
	ExpiresIn int    `json:"expires_in"`
}

func TestAJWTThatDoesNotMatchIsToldWhy(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		issuer, stranger := trusted(t, s), identitytest.New(t, s.Clock.Offset)
		payload := strings.Split(issuer.Token(nil), ".")[1]
		for reason, jwt := range map[string]string{
			"no trust rule has the issuer": stranger.Token(nil),
			"signature":                    stranger.Token(identitytest.Claims{"iss": issuer.URL}),
			"not valid": base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." +
				payload + ".",
			"audience":           issuer.Token(identitytest.Claims{"aud": "another"}),
			"expired":            issuer.Token(identitytest.Claims{"exp": time.Now().Unix() - 1}),
			"expired at 0001":    issuer.Token(identitytest.Claims{"exp": json.RawMessage("-62135596800")}),
			"not before":         issuer.Token(identitytest.Claims{"nbf": time.Now().Unix() + 3600}),
			"matches the claims": issuer.Token(identitytest.Claims{"repository": "acme/shop-fork"}),
			"whose subject":      issuer.Token(identitytest.Claims{"repository": nil, "sub": "a\x00b"}),
		} {
			exchange(s.Client, jwt).Is(http.StatusUnauthorized, "invalid_grant", reason)
			s.WithPassword(jwt).Get(netTF).Fails(http.StatusUnauthorized, reason)
			require.Contains(t, s.Audit(audit.FailSignIn)[0].Detail, reason)
		}
		exchange(s.Client, issuer.Token(nil), "audience=urn:pulumi:org:other").Is(http.StatusUnauthorized, "--oidc-org")
		require.Zero(t, s.Count("tokens"))
	})
}

func TestAnExchangedTokenHasItsOwnTime(t *testing.T) {
	s := newServer(t)
	issuer := trusted(t, s)
	jwt := issuer.Token(identitytest.Claims{"aud": []string{"other", identitytest.Audience},
		"sub": "repo:acme/shop:ref:refs/heads/main"})
	require.Equal(t, 12*3600, servertest.Decode[exchanged](exchange(s.Client, jwt, "expiration=999999")).ExpiresIn)
	token := servertest.Decode[exchanged](exchange(s.Client, jwt, "expiration=3600",
		"audience=urn:pulumi:org:acme")).Token
	s.Clock.Advance(59 * time.Minute)
	s.As(token).Get("/api/user").
		Is(http.StatusOK, `"githubLogin":"organization"`, "ci:repo:acme/shop:ref:refs/heads/main")
	s.Clock.Advance(time.Minute)
	s.As(token).Get("/api/user").Fails(http.StatusUnauthorized, "expired")
	require.Len(t, s.Audit(audit.SignIn), 2)
	require.Len(t, servertest.Decode[client.TokenList](s.Get(client.Root+"/tokens")).Tokens, 1)

	s.Clock.Advance(7*24*time.Hour + time.Hour)
	require.NoError(t, s.Store.Access.DropSpent(t.Context()))
	require.Equal(t, 1, s.Count("tokens"))
}

func TestKeysRollOverAndAnIssuersOutageIsNoRefusal(t *testing.T) {
	s := newServer(t)
	issuer := trusted(t, s)
	withOldKey := issuer.Token(identitytest.Claims{"exp": time.Now().Unix() + 3600})
	exchange(s.Client, withOldKey).Is(http.StatusOK)
	issuer.RollKeys(true)
	issuer.FailKeys(true)
	exchange(s.Client, issuer.Token(nil)).Is(http.StatusServiceUnavailable, "cannot be fetched")
	issuer.FailKeys(false)
	exchange(s.Client, issuer.Token(nil)).Is(http.StatusOK)
	exchange(s.Client, withOldKey).Is(http.StatusOK)

	issuer.RollKeys(false)
	s.Clock.Advance(6 * time.Minute)
	exchange(s.Client, withOldKey).Is(http.StatusUnauthorized, "signature")
}

func TestAJobHasTheRolesOfAllItsRulesUntilTheyGo(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		issuer := trusted(t, s)
		s.Trust("more", issuer, auth.Planner, "other/*/*")
		createStack(s.Client, dev)
		jwt := issuer.Token(nil)
		u := beginOn(s.As(servertest.Decode[exchanged](exchange(s.Client, jwt)).Token), dev)
		s.WithPassword(jwt).Do("LOCK", "/tf/other/a/b", planLock).Is(http.StatusOK)
		s.WithPassword(jwt).Do("LOCK", netTF, applyLock).Is(http.StatusOK)

		s.Do(http.MethodDelete, client.Root+"/trust/more", "").Is(http.StatusOK, `"tokens":[]`)
		s.WithPassword(jwt).Get("/tf/other/a/c").Fails(http.StatusForbidden)
		s.Do(http.MethodDelete, client.Root+"/trust/ci", "").Is(http.StatusOK, dev, net)
		s.Trust("ci", issuer, auth.Writer, "*")
		u.save(s.Client, emptyState).Fails(http.StatusForbidden, "revoked")
		s.WithPassword(jwt).Post(netTF+"?ID=1", tfBody).Fails(http.StatusUnauthorized, "revoked")
	})
}

func TestARevokedJWTStaysRevokedHoweverItIsSpelled(t *testing.T) {
	s := newServer(t)
	jwt := trusted(t, s).Token(nil)
	s.WithPassword(jwt).Get(netTF).Is(http.StatusNotFound)
	s.Revoke(s.Audit(audit.SignIn)[0].Token)

	// An ECDSA signature (r, s) has a twin (r, n-s) that anyone can work out.
	at := strings.LastIndex(jwt, ".") + 1
	signature, err := base64.RawURLEncoding.DecodeString(jwt[at:])
	require.NoError(t, err)
	new(big.Int).Sub(elliptic.P256().Params().N, new(big.Int).SetBytes(signature[32:])).FillBytes(signature[32:])
	for _, spelling := range []string{jwt, jwt[:at] + base64.RawURLEncoding.EncodeToString(signature)} {
		s.WithPassword(spelling).Get(netTF).Fails(http.StatusUnauthorized, "revoked")
		exchange(s.Client, spelling).Is(http.StatusUnauthorized, "revoked")
	}
}

func TestRevokingAnExchangedTokenEndsAllThatCameOfItsJWT(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		issuer := trusted(t, s)
		for i, alsoAsToken := range []bool{false, true} {
			jwt := issuer.Token(identitytest.Claims{"jti": i})
			first := servertest.Decode[exchanged](exchange(s.Client, jwt)).Token
			name := s.Audit(audit.SignIn)[0].Token
			second := servertest.Decode[exchanged](exchange(s.Client, jwt)).Token
			if alsoAsToken {
				s.As(jwt).Get("/api/user").Is(http.StatusOK)
			}
			s.Revoke(name)
			for _, token := range []string{first, second, jwt} {
				s.As(token).Get("/api/user").Fails(http.StatusUnauthorized, "revoked")
			}
			require.Contains(t, exchange(s.Client, jwt).Body, "revoked")
		}
		s.As(issuer.Token(nil)).Get("/api/user").Is(http.StatusOK)
	})
}

func TestARuleMustSayWhoseJobsItMeans(t *testing.T) {
	const github, gitlab, own = "https://token.actions.githubusercontent.com", "https://gitlab.com",
		"https://git.example.com"
	s := newServer(t)
	add := func(issuer, claims string) error {
		request := client.TrustRequest{Name: "r" + strings.ToLower(rand.Text()), Issuer: issuer, Audience: "a",
			Role: "reader", On: "*", Claims: map[string]string{}}
		for claim := range strings.FieldsSeq(claims) {
			name, value, _ := strings.Cut(claim, "=")
			request.Claims[name] = value
		}
		_, err := s.API().AddTrust(t.Context(), request)
		return err
	}
	for issuer, rules := range map[string][]string{
		github: {
			"", "ref=refs/heads/main environment=prod", "repository=*", "repository=*/shop", "repository=acme*",
			"repository_owner=a*", "sub=repo:*",
			"sub=repo:acme*", "sub=*:ref:refs/heads/main", "workflow=deploy", "job_workflow_ref=acme/shared/x.yml@main",
			"repo=acme/shop", "actor=ana",
			"sub=ref:refs/heads/main", "sub=environment:production:*",
		},
		gitlab:                   {"ref_protected=true", "project_path=*/shop", "repository=acme/shop"},
		"https://GitLab.com:443": {"pipeline_id=1"},
		own:                      {"", "ref=main", "sub=*", "team=**", "sub=spiffe://*", "aud=a"},
	} {
		for _, claims := range rules {
			require.ErrorContains(t, add(issuer, claims), "would match anyone", "%s %s", issuer, claims)
		}
	}
	for _, missesNewerRepositories := range []string{"sub=repo:acme/*", "sub=repo:acme/shop-*:ref:refs/heads/main"} {
		require.ErrorContains(t, add(github, missesNewerRepositories), "repository=OWNER/*")
	}
	for issuer, rules := range map[string][]string{
		github: {"repository=acme/shop ref=*", "repository=acme/*", "repository_owner_id=17", "sub=repo:acme/shop:*", "sub=repo:acme@17/*"},
		gitlab: {"project_path=acme/infra/*", "namespace_id=3"},
		own:    {"team=platform", "sub=system:serviceaccount:ci:*"},
	} {
		for _, claims := range rules {
			require.NoError(t, add(issuer, claims), "%s %s", issuer, claims)
		}
	}
	for _, issuer := range []string{"http://git.example.com", "git.example.com", "https://", "https://a:b@example.com",
		""} {
		require.ErrorContains(t, add(issuer, "sub=a"), "must be an https URL", issuer)
	}
}
