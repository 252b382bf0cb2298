package console_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	tokensPage = "/user/settings/tokens"
	cliNonce   = "0123456789abcdef"
	cliLogin   = "/cli-login?cliSessionPort=4000&cliSessionDescription=laptop&cliSessionNonce=" + cliNonce
)

func secretIn(page servertest.Response) string { return captures(page, `(stk_\w+)`)[0] }

// handedOver returns the token that a redirect takes to the waiting CLI.
func handedOver(t *testing.T, redirect servertest.Response) string {
	t.Helper()
	target, err := url.Parse(redirect.Is(http.StatusSeeOther).Header.Get("Location"))
	require.NoError(t, err)
	require.Equal(t, []string{"127.0.0.1:4000", cliNonce}, []string{target.Host, target.Query().Get("nonce")})
	return target.Query().Get("accessToken")
}

func TestTheCLIGetsATokenOnlyByAPostAndOnlyOnLoopback(t *testing.T) {
	s := newServer(t)
	browser := s.SignIn(s.NewToken("ana", auth.Reader, "*"))
	for _, query := range []string{"0&cliSessionNonce=" + cliNonce, "65536&cliSessionNonce=" + cliNonce,
		"1@evil.test&cliSessionNonce=" + cliNonce, "1&cliSessionNonce=a%26b", ""} {
		browser.Get("/cli-login?cliSessionPort="+query).Is(http.StatusBadRequest, "pulumi login")
		browser.Submit("/cli-login?cliSessionPort=" + query).Is(http.StatusBadRequest)
	}
	browser.Get(cliLogin).Is(http.StatusOK, `value="laptop"`)
	require.Zero(t, s.Count(`tokens WHERE note <> ''`))

	token := handedOver(t, browser.Submit(cliLogin))
	s.As(token).Get("/api/user").Is(http.StatusOK)
	s.As(token).Post("/api/stacks/acme/shop", `{"stackName":"dev"}`).Is(http.StatusForbidden)
	require.NotContains(t, s.Log(), token)
}

func TestATokenThatNoCLITakesLapses(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		browser := s.SignIn(servertest.Token)
		login := open(browser, cliLogin)
		taken := handedOver(t, login.send("note", "taken"))
		require.Equal(t, taken, handedOver(t, login.send("note", "taken")))
		abandoned := handedOver(t, open(browser, cliLogin).send("note", "abandoned"))
		s.As(taken).Get("/api/user").Is(http.StatusOK)

		s.Clock.Advance(auth.HandoverTime)
		s.As(taken).Get("/api/user").Is(http.StatusOK)
		s.As(abandoned).Get("/api/user").Is(http.StatusUnauthorized)
		require.NotContains(t, words(browser.Get(tokensPage).Is(http.StatusOK, "taken")), "abandoned")
	})
}

func TestACLILoginOutlastsItsSignInAndCanBeCancelled(t *testing.T) {
	s := newServer(t)
	login := open(s.SignIn(servertest.Token), cliLogin)
	s.Clock.Advance(13 * time.Hour)
	signIn := s.Browser().Follow(login.send("note", "laptop"))
	require.Equal(t, []string{"warn"}, notices(signIn))
	signedIn := formIn(s.Browser(), signIn).send("token", servertest.Token)
	browser := s.Browser().Keeping(signedIn)

	cancelled := formIn(browser, browser.Follow(signedIn)).send("cancel", "")
	s.As(handedOver(t, cancelled)).Get("/api/user").Is(http.StatusUnauthorized)
	require.Equal(t, []string{"warn"}, notices(browser.Keeping(cancelled).Get("/welcome/cli")))
	require.Empty(t, s.Audit(audit.CreateToken))
}

func TestOnesOwnTokens(t *testing.T) {
	s := newServer(t)
	admin, ana := s.SignIn(servertest.Token), s.SignIn(s.NewToken("ana", auth.Reader, "*"))
	for _, days := range []string{"31", "0", "-1", "a", "99999999999"} {
		ana.Submit(tokensPage, "note", "laptop", "days", days).Is(http.StatusBadRequest, "days", `value="laptop"`)
	}
	ana.Submit(tokensPage, "note", "two\nlines", "days", "1").Is(http.StatusBadRequest, `value="1" selected`)
	secret := secretIn(open(ana, tokensPage).confirm("note", "laptop", "days", "1"))
	listed := ana.Get(tokensPage).Is(http.StatusOK, "laptop", "reader on *")
	require.NotContains(t, listed.Body, secret)
	require.NotContains(t, words(admin.Get(tokensPage)), "laptop")

	link := tokensPage + "/revoke?name=" + captures(listed, `name=(personal-\w+)"`)[0]
	bo := s.SignIn(s.NewToken("bo", auth.Reader, "*"))
	bo.Get(link).Is(http.StatusForbidden)
	bo.Submit(link).Is(http.StatusForbidden)
	revoke, inAnotherTab := open(ana, link), open(ana, link)
	s.As(secret).Get("/api/user").Is(http.StatusOK)
	for range 2 {
		require.Equal(t, []string{"good"}, notices(revoke.confirm()))
	}
	s.As(secret).Get("/api/user").Is(http.StatusUnauthorized)
	require.Equal(t, []string{"warn"}, notices(inAnotherTab.confirm()))
}

func TestOneFormMakesOneToken(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		create := open(s.SignIn(servertest.Token), tokensPage)
		secret := secretIn(create.confirm("note", "laptop"))
		require.Equal(t, secret, secretIn(create.confirm("note", "laptop")))
		require.Equal(t, 1, s.Count(`tokens WHERE kind = 'personal'`))
		s.As(secret).Get("/api/user").Is(http.StatusOK)

		require.NotEqual(t, secret, secretIn(create.confirm("note", "desktop")))
		create.browser = s.SignIn(servertest.Token)
		require.NotEqual(t, secret, secretIn(create.confirm("note", "laptop")), "the form alone gives no secret away")
	})
}

func TestRevokingSaysWhatEndsWithTheToken(t *testing.T) {
	s := newServer(t)
	first := secretIn(open(s.SignIn(servertest.Token), tokensPage).confirm("note", "first"))
	browser := s.SignIn(first)
	laptop := secretIn(open(browser, tokensPage).confirm("note", "my laptop"))
	create(s, dev)
	s.As(laptop).Post("/api/stacks/"+dev+"/begin-update", `{"updateKind":"update","program":{}}`).Is(http.StatusOK)

	name := captures(browser.Get(tokensPage), `signed in with it</span><div class="id">([^<]+)`)[0]
	question := browser.Get(tokensPage + "/revoke?name=" + name)
	require.Regexp(t, `signs you out .* end with it my laptop .* this browser .* save no more .* `+dev, words(question))
	s.As(laptop).Get("/api/user").Is(http.StatusOK)

	open(browser, tokensPage).confirm("note", "made since")
	revoke := formIn(browser, formIn(browser, question).send().Is(http.StatusConflict, "made since"))
	require.Regexp(t, `revoked `+name+`.* locked: `+dev+`.* signed you out.* Sign in`, words(revoke.confirm()))
	require.Regexp(t, `has been done.* locked: `+dev, words(revoke.confirm()), "a second click")
	s.As(laptop).Get("/api/user").Is(http.StatusUnauthorized)

	admin := s.SignIn(servertest.Token)
	admin.Get(devPage).Is(http.StatusOK, "has been revoked")
	require.NotContains(t, admin.Get(devPage+"/updates/1").Is(http.StatusOK, "has been revoked").Body, "live")
}

func TestANewSecretIsNotShownToTheNextSession(t *testing.T) {
	s := newServer(t)
	browser := s.SignIn(servertest.Token)
	browser = browser.Keeping(open(browser, tokensPage).send("note", "laptop"))
	browser = browser.Keeping(browser.Submit("/sign-in", "token", s.NewToken("guest", auth.Viewer, "*")))
	require.NotContains(t, browser.Get(tokensPage).Is(http.StatusOK).Body, auth.TokenPrefix)
}
