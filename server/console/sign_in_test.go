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
				browser.Submit("/sign-out").LeadsTo("/sign-in")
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
			there.Submit(devPage+"/freeze", "reason", "a").LeadsTo("/sign-in?next=" + url.QueryEscape(devPage[1:]+"/freeze"))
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

func TestSingleSignOnWorksInTwoTabs(t *testing.T) {
	s := newServer(t, func(s *servertest.Server) { s.Config.SignOn = issuerOf(t, s).Client() })
	browser := s.Browser()
	var callbacks []string
	for _, next := range []string{"search", "deleted"} {
		begun := browser.Get("/sign-in/provider?next=" + next)
		browser = browser.Keeping(begun)
		returned := servertest.NewClient(t, "").Browser().Get(begun.Header.Get("Location"))
		callbacks = append(callbacks, strings.TrimPrefix(returned.Header.Get("Location"), s.URL))
	}
	for i, next := range []string{"/search", "/deleted"} {
		finished := browser.Get(callbacks[i])
		finished.LeadsTo(next)
		browser = browser.Keeping(finished)
	}
	browser.Submit("/sign-out").LeadsTo("/sign-in")
	require.Zero(t, s.Count(`tokens WHERE revoked_at IS NULL`), "the first tab's session has ended too")
}

func TestAbandonedSignOnsDoNotPileUp(t *testing.T) {
	s := newServer(t, func(s *servertest.Server) { s.Config.SignOn = issuerOf(t, s).Client() })
	browser := s.Browser()
	dropped := 0
	for range 8 {
		begun := browser.Get("/sign-in/provider")
		browser = browser.Keeping(begun)
		dropped += strings.Count(strings.Join(begun.Header.Values("Set-Cookie"), " "), "Max-Age=0")
	}
	require.Equal(t, 3, dropped)
}

func TestAFailedSignOnCanBeTriedAgain(t *testing.T) {
	var issuer *identitytest.Issuer
	s := newServer(t, func(s *servertest.Server) {
		issuer = issuerOf(t, s)
		s.Config.SignOn = issuer.Client()
	})
	issuer.SignInAs(identitytest.Claims{"email": "ana@example.com", "email_verified": false, "groups": []string{}})
	begun := s.Browser().Get("/sign-in/provider?next=audit")
	returned := servertest.NewClient(t, "").Browser().Get(begun.Header.Get("Location"))
	refused := s.Browser().Keeping(begun).Get(strings.TrimPrefix(returned.Header.Get("Location"), s.URL))
	links := captures(refused.Is(http.StatusUnauthorized), `wide" href="(sign-in/provider[^"]*)"`)
	require.Equal(t, []string{"sign-in/provider?next=audit", "sign-in/provider?as=another&next=audit"}, links)
	require.Contains(t, s.Browser().Get("/"+links[1]).Header.Get("Location"), "prompt=login")

	s.Stop()
	s.Config.SignOn.Issuer = "http://" + servertest.FreeAddress(t)
	s.Start()
	down := s.Browser().Get("/sign-in/provider?next=audit").Is(http.StatusServiceUnavailable)
	require.Equal(t, links[:1], captures(down, `wide" href="(sign-in/provider[^"]*)"`))
	require.Equal(t, "audit", hidden(down, "next"))
}

func TestSigningInTwiceLeavesOneSession(t *testing.T) {
	s := newServer(t)
	const sessions = `tokens WHERE kind = 'session' AND revoked_at IS NULL`
	first, second := open(s.Browser(), "/sign-in"), open(s.Browser(), "/sign-in")
	first.send("token", servertest.Token)
	first.browser = first.browser.Keeping(first.send("token", servertest.Token))
	first.browser.Follow(first.send("token", servertest.Token)).Is(http.StatusOK)
	require.Equal(t, 1, s.Count(`tokens WHERE kind = 'session'`))

	second.browser = first.browser
	browser := second.browser.Keeping(second.send("token", servertest.Token))
	require.Equal(t, 1, s.Count(sessions))
	for range 2 {
		require.Equal(t, []string{"good"}, notices(browser.Follow(browser.Submit("/sign-out"))))
	}
	require.Zero(t, s.Count(sessions))
	second.send("token", servertest.Token).Is(http.StatusConflict)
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
