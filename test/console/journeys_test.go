package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

const (
	dev     = "organization/shop/dev"
	devPage = "/stacks/" + dev
)

func newServer(t *testing.T, options ...func(*servertest.Server)) *servertest.Server {
	t.Helper()
	t.Parallel()
	return servertest.New(t, storetest.SQLite(t), options...)
}

// withAna has ana@example.com, of the group platform, behind the server's single sign-on.
func withAna(t *testing.T) func(*servertest.Server) {
	t.Helper()
	return func(s *servertest.Server) {
		issuer := identitytest.New(t, s.Clock.Offset)
		issuer.SignInAs(identitytest.Claims{"email": "ana@example.com", "groups": []string{"platform"}})
		s.Config.SignOn = issuer.Client()
	}
}

func newProject(t *testing.T, s *servertest.Server) *pulumitest.Project {
	t.Helper()
	p := pulumitest.NewProject(t, s.URL, "PULUMI_CONSOLE_DOMAIN="+strings.TrimPrefix(s.URL, "http://"))
	p.Run("stack", "init", "dev")
	return p
}

func permalinkIn(t *testing.T, output string) string {
	t.Helper()
	link := regexp.MustCompile(`View Live: (\S+)`).FindStringSubmatch(output)
	require.NotNil(t, link, output)
	return link[1]
}

func TestABadRefreshIsUndoneByClicksWithoutScripts(t *testing.T) {
	const things = 200
	s := newServer(t, withAna(t))
	s.Grant("group:platform", auth.Maintainer, "shop/*")
	p := newProject(t, s)
	p.Up(fakecloud.Things(things))
	p.InAnotherAccount().Run("refresh", "--skip-preview")
	require.Contains(t, p.Fail("up", "--skip-preview"), "is held")

	b := newBrowser(t).withoutScripts()
	b.open(s.URL)
	b.click("Sign in with 127.0.0.1")
	b.sees("ana@example.com", "1 held")
	b.click(dev)
	b.sees("Held: version 2 dropped 200 of its 200 cloud resources", "−200")
	b.click("Version 2: refresh") // the foot of the cliff
	b.sees("200 removed", "not found r0")
	b.click("Roll back to version 1")
	b.sees("200 added", "The hold is lifted")
	b.click("Only what is missing")
	b.fill("reason", "CI ran in the wrong account")
	b.click("Put back what is missing")
	b.sees("You put back what was missing", "3 rollback current", "CI ran in the wrong account")
	require.NotContains(t, b.text(), "Held")
	b.leave(chromedp.Reload())
	require.NotContains(t, b.text(), "You put back")

	p.Run("up", "--skip-preview", "--expect-no-changes")
	require.Equal(t, p.Cloud.IDs(), p.State().IDs())
	require.Equal(t, things, p.Cloud.Creates())
	require.Equal(t, "ana@example.com", s.Audit(audit.RollBack)[0].User)
}

func TestTwoTabsSignInAndLeaveOneSession(t *testing.T) {
	s := newServer(t, withAna(t))
	s.Grant("group:platform", auth.Reader, "*")
	first := newBrowser(t)
	first.open(s.URL + "/search")
	second := first.newTab()
	second.open(s.URL + "/deleted")

	second.click("Sign in with 127.0.0.1")
	second.sees("Deleted stacks")
	first.comeToFront()
	first.click("Sign in with 127.0.0.1")
	first.sees("Find a resource")
	require.Equal(t, 1, s.Count(`tokens WHERE revoked_at IS NULL`))
}

// The browser holds the redirect after a form to the page's policy, which no other client does.
func TestTerraformsLoginReachesTheWaitingProgram(t *testing.T) {
	s := newServer(t)
	program := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("code") {
			fmt.Fprint(w, "The program got a code")
		}
	}))
	defer program.Close()
	login := oauth2.Config{RedirectURL: program.URL + "/login", Endpoint: oauth2.Endpoint{AuthURL: s.URL + "/terraform-login"}}

	b := newBrowser(t)
	b.signIn(login.AuthCodeURL("state", oauth2.S256ChallengeOption(oauth2.GenerateVerifier())), servertest.Token)
	b.sees("Go on only if you have just run terraform login")
	b.click("Log in the CLI")
	b.sees("The program got a code")
}

func TestTheBannersLineTurnsOnBrowserLoginAndPermalinks(t *testing.T) {
	t.Parallel()
	server := binarytest.Serve(t, pulumitest.Statekeep, "HOME="+t.TempDir())
	printed := func(pattern string) string { return regexp.MustCompile(pattern).FindString(server.Banner) }
	desktop := t.TempDir()
	for _, opener := range []string{"xdg-open", "open"} {
		require.NoError(t, os.WriteFile(filepath.Join(desktop, opener), []byte("#!/bin/sh\necho \"opened <$1>\"\n"), 0o700)) //nolint:gosec // a program
	}
	p := pulumitest.NewProject(t, server.URL, "PULUMI_BACKEND_URL=", "PULUMI_ACCESS_TOKEN=",
		printed(`PULUMI_CONSOLE_DOMAIN=\S+`), "PATH="+desktop+":"+os.Getenv("PATH"))

	startLogin := func() (*binarytest.Terminal, string) {
		login := p.StartOnTerminal("login", server.URL)
		login.Expect("paste an access token")
		login.Type("\r")
		return login, login.Expect(`opened <(\S+)>`)
	}
	b := newBrowser(t)
	login, link := startLogin()
	b.signIn(link, printed(`stk_\w+`))
	b.click("Cancel")
	b.sees("You cancelled the login")
	login.Expect("error:")

	login, link = startLogin()
	b.open(link)
	b.sees("Go on only if you have just run pulumi login")
	b.click("Log in the CLI")
	b.sees("The CLI has its token")
	login.Expect("as admin")
	login.Succeeds()

	p.Run("stack", "init", "dev")
	p.Declare(fakecloud.Things(2))
	b.open(permalinkIn(t, p.Run("preview")))
	b.sees("Preview", "create r1")
	for _, message := range []string{"first", "second"} {
		b.open(permalinkIn(t, p.Run("up", "--skip-preview", "--message", message)))
		b.sees("succeeded", "Message "+message)
	}

	b.click("Tokens")
	b.sees("Generated by pulumi login")
	b.click("Revoke personal-")
	p.Run("stack", "ls")
	b.click("Revoke the token")
	require.Contains(t, p.Fail("stack", "ls"), "login")
}

func TestALogIsLive(t *testing.T) {
	s := newServer(t)
	p := newProject(t, s)
	p.Declare(fakecloud.Chain(3))
	first, second := p.Cloud.Hold("r0"), p.Cloud.Hold("r2")
	up := p.Start("up", "--skip-preview")
	up.Await(first.Reached)

	scripted, plain := newBrowser(t), newBrowser(t).withoutScripts()
	for _, b := range []*browser{scripted, plain} {
		b.signIn(s.URL+devPage, servertest.Token)
		b.click("Watch the update")
		b.sees("running")
	}
	run(scripted, chromedp.Evaluate[bool](`window.sameLoad = true`))
	scripted.awaits("create r0 " + fakecloud.ThingType + " in progress")
	run(scripted, chromedp.Evaluate[bool](`!getSelection().selectAllChildren(document.querySelector(".log li b"))`))
	first.Release()
	scripted.awaits("create r2 " + fakecloud.ThingType + " in progress")
	require.False(t, run(scripted, chromedp.Evaluate[bool](`getSelection().isCollapsed`)), "the selection has stayed")
	require.True(t, run(scripted, chromedp.Evaluate[bool](`window.sameLoad === true`)), "the page was not loaded again")
	s.Stop()
	scripted.awaits("The server does not answer")
	s.Start()
	plain.open(s.URL + devPage + "/updates/1")
	second.Release()
	up.Succeeds()
	scripted.awaits("succeeded")
	plain.awaits("succeeded")
}

func TestTheKeyboardIsEnough(t *testing.T) {
	s := newServer(t)
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	b := newBrowser(t).withoutScripts()
	enter := func(text string) { b.leave(chromedp.KeyEvent(text + kb.Enter)) }
	b.open(s.URL)
	b.tabTo("token")
	b.tabTo("Skip to the content")
	run(b, chromedp.KeyEvent(kb.Enter))
	require.Equal(t, "main", run(b, chromedp.Evaluate[string](`document.activeElement.id`)))
	b.tabTo("token")
	enter(servertest.Token)
	for _, link := range []string{dev, "Freeze"} {
		b.tabTo(link)
		enter("")
	}
	b.tabTo("reason")
	enter("moving accounts")
	b.sees("Frozen by admin", "moving accounts")
}

func TestAnotherSiteCannotChangeAnything(t *testing.T) {
	s := newServer(t)
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	// Another port is the same site, so the browser sends the cookie.
	other := servertest.Proxy(t, func(w http.ResponseWriter, _ *http.Request) string {
		w.Header().Set("Content-Type", "text/html")
		_, _ = w.Write([]byte(`<form method="post" action="` + s.URL + devPage +
			`/freeze"><button name="reason" value="a">Win</button></form>`))
		return ""
	})
	b := newBrowser(t)
	b.signIn(s.URL, servertest.Token)
	require.Empty(t, run(b, chromedp.Evaluate[string](`document.cookie`)))
	b.open(other)
	b.click("Win")
	b.sees("Another site sent this request")
	require.Nil(t, s.History(dev).Stack.Freeze)
}

// sendTwice sends the page's form in the background, and then clicks its button, as a double click on a slow link does.
func (b *browser) sendTwice(button string) {
	b.t.Helper()
	run(b, chromedp.Evaluate[bool](`(form => !!fetch(form.action, {
		method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual", keepalive: true,
	}))(document.querySelector("main form[method=post]"))`))
	b.click(button)
}

func TestFormsSurviveADoubleClickAReloadAndAnotherPerson(t *testing.T) {
	s := newServer(t)
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	b := newBrowser(t)
	b.signIn(s.URL+devPage, servertest.Token)
	b.click("Freeze")
	b.fill("reason", "release window")
	b.sendTwice("Freeze the stack")
	b.sees("You froze the stack.")
	require.Len(t, s.Audit(audit.Freeze), 1)

	b.click("Unfreeze")
	_, err := s.API().Freeze(t.Context(), dev, "INCIDENT")
	require.NoError(t, err)
	b.fill("reason", "released")
	b.click("End the freeze")
	b.sees("nothing was changed", "INCIDENT")

	b.click("Tokens")
	b.fill("note", "my laptop")
	b.sendTwice("Create token")
	secret := regexp.MustCompile(`stk_\w+`).FindString(b.text())
	s.As(secret).Get("/api/user").Is(http.StatusOK)
	b.leave(chromedp.Reload())
	require.NotContains(t, b.text(), secret)
	require.Equal(t, 1, s.Count(`tokens WHERE kind = 'personal'`))
}
