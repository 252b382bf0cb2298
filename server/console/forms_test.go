package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestAFormThatIsSentAgainActsOnceAndSucceeds(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		hold(s, dev)
		hold(s, "acme/shop/meant")
		create(s, "acme/shop/busy")
		begin(s, "acme/shop/busy", "update")
		create(s, "acme/shop/gone")
		s.Do(http.MethodDelete, "/api/stacks/acme/shop/gone", "").Is(http.StatusNoContent)
		terraform(s).Do("LOCK", "/tf/"+net, `{"ID":"1"}`).Is(http.StatusOK)
		browser := s.SignIn(servertest.Token)

		for _, step := range []struct {
			link   string
			action audit.Action
		}{
			{devPage + "/rollback?to=1", audit.RollBack}, {devPage + "/freeze", audit.Freeze},
			{devPage + "/unfreeze", audit.Unfreeze}, {"/stacks/acme/shop/meant/accept", audit.Accept},
			{netPage + "/unlock", audit.BreakLock}, {"/stacks/acme/shop/busy/unlock", audit.CancelUpdate},
			{"/stacks/acme/shop/gone/undelete", audit.UndeleteStack},
		} {
			f := open(browser, step.link)
			answers := make([]servertest.Response, 3)
			var clicks sync.WaitGroup
			for i := range answers {
				clicks.Go(func() { answers[i] = f.send("reason", "a") })
			}
			clicks.Wait()
			for _, answer := range append(answers, f.send("reason", "a")) {
				require.Equal(t, []string{"good"}, notices(browser.Follow(answer)), step.link)
			}
			require.Len(t, s.Audit(step.action), 1, step.link)
		}
	})
}

func TestAFormThatIsSentAgainUndoesNobodysWork(t *testing.T) {
	s := newServer(t)
	create(s, dev)
	freezing := open(s.SignIn(servertest.Token), devPage+"/freeze")
	freezing.confirm()
	unfreeze(s, dev)
	require.Equal(t, []string{"warn"}, notices(freezing.confirm()))
	s.Clock.Advance(2 * time.Hour)
	require.Equal(t, []string{"warn"}, notices(freezing.confirm()))
	s.Exec(`DELETE FROM commits`) // as the server does after an hour
	again := freezing.send("reason", "a").Is(http.StatusConflict, `value="a"`)
	require.Nil(t, s.History(dev).Stack.Freeze)
	require.Equal(t, []string{"good"}, notices(formIn(freezing.browser, again).confirm()))
}

func TestAFormActsOnlyOnWhatItShowed(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		create(s, dev)
		browser := s.SignIn(servertest.Token)
		freezing := open(browser, devPage+"/freeze")
		freeze(s, dev, "release window")
		freezing.send("reason", "mine").Is(http.StatusConflict, "release window")

		unfreezing := open(browser, devPage+"/unfreeze")
		unfreeze(s, dev)
		freeze(s, dev, "INCIDENT")
		unfreezing.send("reason", "a").Is(http.StatusConflict, "INCIDENT")
		require.Equal(t, "INCIDENT", s.History(dev).Stack.Freeze.Reason)

		create(s, "acme/shop/twin")
		freezing = open(browser, "/stacks/acme/shop/twin/freeze")
		s.Do(http.MethodDelete, "/api/stacks/acme/shop/twin", "").Is(http.StatusNoContent)
		create(s, "acme/shop/twin")
		freezing.send("reason", "a").Is(http.StatusConflict)

		// A collision holds the stack without a new version.
		terraform(s).Post("/tf/"+net, terraformState(1, subnets(20))).Is(http.StatusOK)
		terraform(s).Post("/tf/"+net, terraformState(2, subnets(2))).Is(http.StatusOK)
		accepting := open(browser, netPage+"/accept")
		terraform(s).Post("/tf/"+net, terraformState(2, subnets(1))).Is(http.StatusPreconditionFailed)
		accepting.send("reason", "a").Is(http.StatusConflict, "kept aside")
		require.True(t, s.History(net).Stack.Held())
	})
}

func TestANoticeShowsOnceAndOnlyToWhoeverActed(t *testing.T) {
	s := newServer(t)
	create(s, dev)
	browser := s.SignIn(servertest.Token)
	redirect := open(browser, devPage+"/freeze").send("reason", "a")
	redirect.LeadsTo(devPage)
	require.Empty(t, notices(s.SignIn(servertest.Token).Get(devPage+"?done=freeze")))
	browser = browser.Keeping(redirect)
	require.Empty(t, notices(browser.Get("/")), "another tab")
	shown := browser.Get(devPage)
	require.Equal(t, []string{"good"}, notices(shown))
	require.Empty(t, notices(browser.Keeping(shown).Get(devPage)))
}

func TestNobodyIsOfferedWhatTheyMayNotDo(t *testing.T) {
	s := newServer(t)
	hold(s, dev)
	freeze(s, dev, "a")
	create(s, "acme/shop/silent")
	begin(s, "acme/shop/silent", "update")
	create(s, "acme/shop/gone")
	s.Do(http.MethodDelete, "/api/stacks/acme/shop/gone", "").Is(http.StatusNoContent)
	terraform(s).Post("/tf/"+net, terraformState(1, subnets(2))).Is(http.StatusOK)
	terraform(s).Do("LOCK", "/tf/"+net, `{"ID":"1"}`).Is(http.StatusOK)
	s.Clock.Advance(6 * time.Minute)

	for _, role := range []auth.Role{auth.Viewer, auth.Reader, auth.Writer} {
		browser := s.SignIn(s.NewToken(string(role), role, "*"))
		// Each link to a change ends in an ellipsis, and crawl fails at any link that is refused.
		crawl(t, browser, func(link string, page servertest.Response) {
			if "/"+link != tokensPage && !strings.Contains(link, "/revoke") && page.Status == http.StatusOK {
				require.NotContains(t, page.Body, "…</a>", "%s for %s", link, role)
				require.False(t, offersForm(page), "%s for %s", link, role)
			}
		}, "", devPage[1:]+"/accept", devPage[1:]+"/unfreeze", netPage[1:]+"/freeze", netPage[1:]+"/unlock",
			"stacks/acme/shop/gone/undelete", "doubt")
		require.NotContains(t, browser.Get("/backups").Is(http.StatusForbidden, "the role admin").Body, audit.Examine)
	}
}

func TestARollbackToTheBadVersionWarns(t *testing.T) {
	s := newServer(t)
	hold(s, dev)
	browser := s.SignIn(servertest.Token)
	open(browser, devPage+"/rollback?to=1").confirm()
	require.Equal(t, "version 3, which has the state of version 1", s.Audit(audit.RollBack)[0].Detail)

	require.Equal(t, []string{"1", "1"}, captures(browser.Get(devPage), `rollback\?to=(\d)`), "the bad row leads back")
	require.Equal(t, []string{"1"}, captures(browser.Get(devPage+"/rollback?to=2"), `alert bad(?s:.*?)rollback\?to=(\d)`))
	plan, err := s.API().PlanRollback(t.Context(), dev, 2, false)
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(plan.Warnings), "version 1")
	require.False(t, offersForm(browser.Get(devPage+"/rollback?to=1")), "nothing would differ")
}

func TestARollbackToALaterVersionWithTheSameLossWarns(t *testing.T) {
	s := newServer(t)
	hold(s, dev)
	begin(s, dev, "refresh").end("succeeded")
	browser := s.SignIn(servertest.Token)
	require.NotContains(t, browser.Get(devPage+"/rollback?to=1").Body, "danger")
	open(browser, devPage+"/rollback?to=1").confirm()
	browser.Get(devPage+"/rollback?to=3").Is(http.StatusOK, "alert bad", `class="danger"`, "20 of its 20")

	begin(s, dev, "update")
	require.False(t, offersForm(browser.Get(devPage+"/rollback?to=3")), "while a run has the lock")
}
