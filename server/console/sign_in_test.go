package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestSigningInLeadsBackButNeverAway(t *testing.T) {
	s := newServer(t)
	s.With("Authorization", "").Get("/").LeadsTo("/sign-in")
	s.Browser().Get("/" + dev + "/updates/3?log=2").LeadsTo("/sign-in?next=" + url.QueryEscape(dev+"/updates/3?log=2"))
	for next, want := range map[string]string{
		"": "/", "audit?user=a": "/audit?user=a", "//evil.test": "/evil.test",
		"https://evil.test/": "/https://evil.test/",
		`\evil.test`:         "/%5Cevil.test", "\t/evil.test": "/evil.test", "/\t/evil.test": "/",
		"a\r\nSet-Cookie: b": "/",
	} {
		s.Browser().Submit("/sign-in", "token", " "+servertest.Token+"\n", "next", next).LeadsTo(want)
	}
	refused := s.Browser().Submit("/sign-in", "token", "stk_mistyped", "next", "audit").
		Is(http.StatusUnauthorized, "not valid on this server")
	require.Equal(t, "audit", hidden(refused, "next"))
	require.NotContains(t, refused.Body, "mistyped")
	s.Browser().Submit("/sign-in?token=" + servertest.Token).Is(http.StatusBadRequest)
	require.Len(t, s.Audit(audit.FailSignIn), 1)
}

func TestASessionWorksOnEveryReplicaUntilItEnds(t *testing.T) {
	servertest.Each(t, func(_ *testing.T, s *servertest.Server) {
		replica := s.Replica()
		for _, end := range []func(browser servertest.Client){
			func(servertest.Client) { s.Revoke("ana") },
			func(browser servertest.Client) {
				browser.Submit("/sign-out").LeadsTo("/sign-in?done=sign-out")
				s.Revoke("ana")
			},
			func(servertest.Client) { s.Clock.Advance(time.Hour) },
		} {
			here := s.SignIn(s.NewToken("ana", auth.Reader, "*"))
			there := here
			there.URL = replica.URL
			there.Get("/").Is(http.StatusOK, "token:ana")
			end(here)
			there.Get("/").LeadsTo("/sign-in")
			there.Submit(devPage+"/freeze", "reason", "a").LeadsTo("/sign-in?done=too-late")
		}
		browser := s.SignIn(servertest.Token)
		browser.Submit("/sign-out").Is(http.StatusSeeOther)
		browser.Get("/").LeadsTo("/sign-in")
	})
}

func TestBehindAProxyWithTLSAndAPrefix(t *testing.T) {
	s := newServer(t, func(s *servertest.Server) { s.Config.PublicURL = "https://ops.example.com/state" })
	plain := s.Browser().Submit("/sign-in", "token", servertest.Token).Header.Get("Set-Cookie")
	require.Regexp(t, `^statekeep-session=stk_\w+; Path=/; Max-Age=43200; HttpOnly; SameSite=Lax$`, plain)

	proxied := s.Browser().With("Host", "ops.example.com")
	proxied.Get("/audit").LeadsTo("/state/sign-in?next=audit")
	proxied.With("Origin", "https://evil.test").Submit("/sign-in", "token", servertest.Token).Is(http.StatusForbidden)
	answer := proxied.With("Origin", "https://ops.example.com").
		Submit("/sign-in", "token", servertest.Token, "next", "audit")
	answer.LeadsTo("/state/audit")
	require.Regexp(t, `^__Host-statekeep-session=\w+; Path=/; Max-Age=43200; HttpOnly; Secure; SameSite=Lax$`,
		answer.Header.Get("Set-Cookie"))
	page := proxied.Keeping(answer).Get("/").Is(http.StatusOK)
	require.Equal(t, []string{"/state/"}, captures(page, `(?:href|src|action)="(/[^"]*)"`),
		"only the base starts from the root")
}

func TestSingleSignOnBeginsOnOneReplicaAndEndsOnAnother(t *testing.T) {
	s := newServer(t, func(s *servertest.Server) { s.Config.SignOn = issuerOf(t, s).Client() })
	replica := servertest.New(t, s.Location, func(r *servertest.Server) {
		r.Clock, r.Config.SignOn = s.Clock, s.Config.SignOn
	})
	s.Grant("group:platform", auth.Reader, "*")
	create(s, dev)

	begun := s.Browser().Get("/sign-in/provider?next=stacks/" + dev).Is(http.StatusSeeOther)
	callback := strings.TrimPrefix(servertest.NewClient(t, "").Browser().
		Get(begun.Header.Get("Location")).Header.Get("Location"), s.URL)
	browser := replica.Browser().With("Host", strings.TrimPrefix(s.URL, "http://"))
	browser.Get(callback).Is(http.StatusUnauthorized, "not started in this browser")
	finished := browser.Keeping(begun).Get(callback)
	finished.LeadsTo(devPage)
	browser.Keeping(finished).Get(devPage).Is(http.StatusOK, "ana@example.com")
}

func issuerOf(t *testing.T, s *servertest.Server) *identitytest.Issuer {
	t.Helper()
	issuer := identitytest.New(t, s.Clock.Offset)
	issuer.SignInAs(identitytest.Claims{"email": "ana@example.com", "groups": []string{"platform"}})
	return issuer
}

func TestTheCLIGetsATokenOnlyByAPostAndOnlyOnLoopback(t *testing.T) {
	const nonce = "0123456789abcdef"
	s := newServer(t)
	browser := s.SignIn(s.NewToken("ana", auth.Reader, "*"))
	for _, query := range []string{"0&cliSessionNonce=" + nonce, "65536&cliSessionNonce=" + nonce,
		"1@evil.test&cliSessionNonce=" + nonce, "1&cliSessionNonce=a%26b", ""} {
		browser.Get("/cli-login?cliSessionPort="+query).Is(http.StatusBadRequest, "pulumi login")
		browser.Submit("/cli-login?cliSessionPort=" + query).Is(http.StatusBadRequest)
	}
	link := "/cli-login?cliSessionPort=4000&cliSessionDescription=laptop&cliSessionNonce=" + nonce
	browser.Get(link).Is(http.StatusOK, `value="laptop"`)
	require.Zero(t, s.Count(`tokens WHERE note <> ''`))

	target, err := url.Parse(browser.Submit(link).Is(http.StatusSeeOther).Header.Get("Location"))
	require.NoError(t, err)
	require.Equal(t, []string{"127.0.0.1:4000", nonce}, []string{target.Host, target.Query().Get("nonce")})
	cli := s.As(target.Query().Get("accessToken"))
	cli.Get("/api/user").Is(http.StatusOK)
	cli.Post("/api/stacks/acme/shop", `{"stackName":"dev"}`).Is(http.StatusForbidden)
	require.NotContains(t, s.Log(), target.Query().Get("accessToken"))
}

func TestOnesOwnTokens(t *testing.T) {
	const page = "/user/settings/tokens"
	s := newServer(t)
	admin, ana := s.SignIn(servertest.Token), s.SignIn(s.NewToken("ana", auth.Reader, "*"))
	for _, days := range []string{"31", "0", "-1", "a", "99999999999"} {
		ana.Submit(page, "note", "laptop", "days", days).Is(http.StatusBadRequest, "days", `value="laptop"`)
	}
	secret := captures(ana.Submit(page, "note", "laptop", "days", "1"), `(stk_\w+)`)[0]
	listed := ana.Get(page).Is(http.StatusOK, "laptop", "reader on *")
	require.NotContains(t, listed.Body, secret)
	require.NotContains(t, words(admin.Get(page)), "laptop")

	name := captures(listed, `value="(personal-\w+)"`)[0]
	s.SignIn(s.NewToken("bo", auth.Reader, "*")).Submit(page+"/revoke", "name", name).Is(http.StatusForbidden)
	s.As(secret).Get("/api/user").Is(http.StatusOK)
	ana.Submit(page+"/revoke", "name", name).LeadsTo(page + "?done=revoke")
	s.As(secret).Get("/api/user").Is(http.StatusUnauthorized)
}

func TestTerraformNeverGetsAPageOrA404(t *testing.T) {
	s := newServer(t)
	for _, path := range []string{"/", "/" + net, netPage, "/sign-in", "/assets/absent", "/a/b", "/a/b/c/d/e/f"} {
		terraform(s).Get(path).Fails(http.StatusBadRequest, "Terraform's address")
		require.Contains(t, []int{http.StatusOK, http.StatusSeeOther, http.StatusBadRequest},
			s.With("Authorization", "").Get(path).Status, path)
	}
	s.SignIn(servertest.Token).With("Authorization", servertest.BasicAuth("for a proxy")).Get("/").Is(http.StatusOK)
}
