package tfe_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

// A login is one run of `terraform login`, played by the library that it uses.
type login struct {
	oauth2.Config
	verifier string
}

func newLogin(s *servertest.Server) login {
	discovered := servertest.Decode[struct {
		Login struct{ Client, Authz, Token string } `json:"login.v1"`
	}](s.Get("/.well-known/terraform.json")).Login
	return login{verifier: oauth2.GenerateVerifier(), Config: oauth2.Config{
		ClientID: discovered.Client, RedirectURL: "http://localhost:10000/login",
		Endpoint: oauth2.Endpoint{AuthURL: discovered.Authz, TokenURL: s.URL + discovered.Token, AuthStyle: oauth2.AuthStyleInParams},
	}}
}

func (l login) link() string {
	return l.AuthCodeURL("the state", oauth2.S256ChallengeOption(l.verifier))
}

// approve returns the code that the browser is sent back with.
func (l login) approve(t *testing.T, browser servertest.Client) string {
	t.Helper()
	back, err := url.Parse(browser.Submit(l.link(), "days", "1").Is(http.StatusSeeOther).Header.Get("Location"))
	require.NoError(t, err)
	require.Equal(t, "localhost:10000/login?the state", back.Host+back.Path+"?"+back.Query().Get("state"))
	return back.Query().Get("code")
}

func (l login) redeem(t *testing.T, code string) (*oauth2.Token, error) {
	t.Helper()
	return l.Exchange(t.Context(), code, oauth2.VerifierOption(l.verifier))
}

func TestACodeGivesOneTokenWithItsPersonsRights(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		for _, signedInWith := range []string{servertest.Token, s.NewToken("reader", auth.Reader, name)} {
			l := newLogin(s.Replica())
			code := l.approve(t, s.SignIn(signedInWith))
			for _, misused := range []string{code, code + " " + oauth2.S256ChallengeFromVerifier(l.verifier)} {
				s.AsCloudBackend(misused).Get(byName).Is(http.StatusForbidden)
			}
			_, err := newLogin(s).redeem(t, code)
			require.Error(t, err, "another verifier")
			_, err = l.redeem(t, strings.Replace(code, "-24h", "-720h", 1))
			require.Error(t, err, "a longer life")

			token, err := l.redeem(t, code)
			require.NoError(t, err)
			_, err = l.redeem(t, code)
			require.Error(t, err, "a second time")
			run := s.Workspace(token.AccessToken, name)
			require.Equal(t, signedInWith == servertest.Token, run.Lock().Status == http.StatusOK)
			newRun(s).ForceUnlock().Is(http.StatusOK)
		}
	})
}

func TestACodeAndItsTokenEndInTime(t *testing.T) {
	s := emptyServer(t)
	l, browser := newLogin(s), s.SignIn(servertest.Token)
	late := l.approve(t, browser)
	s.Clock.Advance(6 * time.Minute)
	_, err := l.redeem(t, late)
	require.Error(t, err)

	token, err := l.redeem(t, l.approve(t, browser))
	require.NoError(t, err)
	s.Clock.Advance(23 * time.Hour)
	s.AsCloudBackend(token.AccessToken).Get(byName).Is(http.StatusNotFound)
	s.Clock.Advance(2 * time.Hour)
	s.AsCloudBackend(token.AccessToken).Get(byName).Is(http.StatusForbidden)
}

func TestACancelledLoginEndsTheWaitAndLeavesNoToken(t *testing.T) {
	s := emptyServer(t)
	l, browser := newLogin(s), s.SignIn(servertest.Token)
	before := s.Count("tokens")
	back, err := url.Parse(browser.Submit(l.link(), "cancel", "").Is(http.StatusSeeOther).Header.Get("Location"))
	require.NoError(t, err)
	require.Equal(t, "the state", back.Query().Get("state"))
	require.NotEmpty(t, back.Query().Get("code"), "the CLI waits until it gets one")

	_, err = l.redeem(t, back.Query().Get("code"))
	var refusal *oauth2.RetrieveError
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, "invalid_grant", refusal.ErrorCode)
	require.Equal(t, before, s.Count("tokens"))
}

func TestACodeGoesOnlyToTheBrowsersOwnMachine(t *testing.T) {
	s := emptyServer(t)
	l, browser := newLogin(s), s.SignIn(servertest.Token)
	browser.Get(l.link()).Is(http.StatusOK, "port 10000")
	browser.Submit(l.AuthCodeURL("a state without a challenge")).Is(http.StatusBadRequest)
	for _, elsewhere := range []string{"http://localhost.example.com:1/login", "http://localhost:1@example.com/login", ""} {
		l.RedirectURL = elsewhere
		browser.Submit(l.link()).Is(http.StatusBadRequest)
	}
}

func TestDiscoveryKeepsAProxysPathPrefix(t *testing.T) {
	s := emptyServer(t, func(s *servertest.Server) { s.Config.PublicURL = s.URL + "/state" })
	s.Get("/.well-known/terraform.json").Is(http.StatusOK, `"tfe.v2":"/state/api/v2/"`, `"/state/terraform-login"`)
}
