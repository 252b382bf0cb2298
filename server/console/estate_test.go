package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestTheListFollowsWhatAnotherReplicaChanges(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		browser := s.Replica().SignIn(s.NewToken("guest", auth.Reader, "acme/shop/*"))
		shown := func(query string) string { return listed(browser.Get("/?q=" + url.QueryEscape(query))) }
		require.Empty(t, shown(""))
		create(s, dev)
		create(s, "acme/shopping/dev")
		require.Equal(t, "shop/dev", shown("DEV"))
		s.Do(http.MethodPatch, "/api/stacks/"+dev+"/tags", `{"team":"pay"}`).Is(http.StatusNoContent)
		require.Equal(t, "shop/dev", listed(browser.Get("/"+captures(browser.Get(devPage), `badge" href="([^"]+)"`)[0])))
		s.Post("/api/stacks/"+dev+"/rename", `{"newName":"prod"}`).Is(http.StatusNoContent)
		require.Equal(t, []string{"", "shop/prod"}, []string{shown("dev"), shown("team=pay")})
		s.Do(http.MethodDelete, "/api/stacks/acme/shop/prod", "").Is(http.StatusNoContent)
		require.Empty(t, shown(""))
		open(s.SignIn(servertest.Token), "/stacks/acme/shop/prod/undelete").confirm()
		require.Equal(t, "shop/prod", shown(""))
	})
}

func TestASearchGoesOnPastWhatItCannotRead(t *testing.T) {
	s := newServer(t)
	terraform(s).Post("/tf/acme/a/sealed", `{"serial":9,"lineage":"l","encrypted_data":"AAAA"}`).Is(http.StatusOK)
	for i := range 110 {
		create(s, fmt.Sprintf("acme/m/s%03d", i))
	}
	terraform(s).Post("/tf/acme/m/s060a", terraformState(1, subnets(3))).Is(http.StatusOK)
	browser := s.SignIn(servertest.Token)
	first := browser.Get("/search?q=s-2")
	require.Equal(t, "m/s060a a/sealed", listed(first))
	require.Regexp(t, `s-2 .* Not searched`, words(first))
	require.Contains(t, words(browser.Get("/"+captures(first, `rel="next" href="([^"]+)"`)[0])),
		"Nothing more matches in the last 12 stacks")
}

func TestAuditFiltersTakeWhatPeopleType(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		hold(s, dev)
		s.Clock.Advance(48 * time.Hour)
		open(s.SignIn(s.NewToken("ci-Maint", auth.Maintainer, "*")), devPage+"/rollback?to=1").confirm()
		s.Post("/api/stacks/"+dev+"/rename", `{"newName":"quagga"}`).Is(http.StatusNoContent)
		browser := s.SignIn(servertest.Token)
		entry := s.Audit(audit.RollBack)[0]
		finds := func(query string) bool {
			return len(captures(browser.Get("/audit?"+query).Is(http.StatusOK), `<b>(state.rollback)`)) == 1
		}
		for _, query := range []string{
			"action=rollback", "action=Roll+back", "action=state.roll", "user=ci-maint", "user=TOKEN:ci-maint",
			"user=" + entry.Token, "stack=quagga", "stack=Shop", "stack=acme/shop/quagga", "stack=" + dev, "since=1h",
			"stack=Shop/Quagga", "stack=acme/shop", "stack=sh*p", "action=undo",
			"since=" + entry.At.Format(time.DateOnly), "since=" + entry.At.Format("2006-01-02+15:04"),
		} {
			require.True(t, finds(query), query)
		}
		for _, query := range []string{"action=unlock", "user=admin", "stack=zebra", "until=1h"} {
			require.False(t, finds(query), query)
		}
		for _, query := range []string{"action=dance", "since=soon"} {
			browser.Get("/audit?" + query).Is(http.StatusBadRequest)
		}
		require.Equal(t, []string{"acme/shop/quagga"},
			captures(browser.Get("/audit?action=rollback"), `href="stacks/([^"]+)"`))
	})
}

func TestTheAuditLogFindsARuleByTheCommandThatSetIt(t *testing.T) {
	s := newServer(t)
	for _, rule := range []client.Rule{{Kind: "freeze", On: "a/f/*", Reason: "a"}, {Kind: "protect", On: "a/p/*"}} {
		_, err := s.API().SetRule(t.Context(), rule)
		require.NoError(t, err)
		_, err = s.API().RemoveRule(t.Context(), client.RemoveRuleParams{Kind: rule.Kind, On: rule.On})
		require.NoError(t, err)
	}
	browser := s.SignIn(servertest.Token)
	for action, want := range map[string][]string{
		"freeze": {"a/f/*"}, "unfreeze": {"a/f/*"}, "protect": {"a/p/*", "a/p/*"},
	} {
		require.Equal(t, want, captures(browser.Get("/audit?action="+action), `(a/\w/\*)`), action)
	}
	protections := s.Audit(audit.Protect)
	require.NotEqual(t, protections[0].Detail, protections[1].Detail, "setting and removing")
}

func queues(account, name string) string {
	instances := each(3, func(i int) string {
		return fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"%s-%[1]d","arn":"arn:aws:sqs:eu-west-1:%[3]s:q%[1]d",`+
			`"url":"a\u0026b"}}`, i, name, account)
	})
	return `"resources":[{"mode":"managed","type":"aws_sqs_queue","name":"q","provider":"provider.aws","instances":[` +
		strings.Join(instances, ",") + `]}]`
}

func TestATerraformHoldNamesBothAccounts(t *testing.T) {
	s := newServer(t)
	terraform(s).Post("/tf/"+net, terraformState(1, queues("111111111111", "a"))).Is(http.StatusOK)
	terraform(s).Post("/tf/"+net, terraformState(2, queues("222222222222", "b"))).Is(http.StatusOK)
	browser := s.SignIn(servertest.Token)
	for _, page := range []string{"/", netPage, netPage + "/accept", netPage + "/updates/2"} {
		require.Regexp(t, `111111111111 .*222222222222`, words(browser.Get(page)), page)
	}
}

func TestADiffShowsTextWithoutEscapes(t *testing.T) {
	s := newServer(t)
	terraform(s).Post("/tf/"+net, terraformState(1, `"outputs":{"url":{"value":"a\u0026b"}}`)).Is(http.StatusOK)
	require.Contains(t, words(s.SignIn(servertest.Token).Get(netPage+"/updates/1")), `"a&b"`)
}

func TestARefusedWriteShowsWhatItHasAndTheNextStep(t *testing.T) {
	s := newServer(t)
	terraform(s).Post("/tf/"+net, terraformState(1, subnets(2))).Is(http.StatusOK)
	terraform(s).Post("/tf/"+net+"?ID=lost", terraformState(2, subnets(3))).Is(http.StatusConflict)
	browser := s.SignIn(servertest.Token)
	id := captures(browser.Get(netPage), `download\?refused=([^"]+)`)[0]
	require.Regexp(t, `statekeep export `+net+` --refused `+id+` .* 1 added .* s-2`, words(browser.Get(netPage+"/updates/"+id)))
	require.Regexp(t, `a refused write .* s-0 .* s-2`, words(browser.Get(netPage+"/resources?refused="+id)))
	terraform(s).Post("/tf/"+net, terraformState(3, subnets(4))).Is(http.StatusOK)
	require.NotContains(t, words(browser.Get(netPage+"/updates/"+id)), "statekeep import", "the state has all of it")
}

func TestRulesAndDependentsAreOnTheStacksPages(t *testing.T) {
	s := newServer(t)
	terraform(s).Post("/tf/"+net, terraformState(1, subnets(1))).Is(http.StatusOK)
	for _, name := range []string{"acme/app/prod", "other/app/prod"} {
		terraform(s).Post("/tf/"+name, terraformState(1, `"resources":[{"mode":"data","type":"terraform_remote_state",`+
			`"name":"net","instances":[{"attributes":{"backend":"http","config":{"value":{"address":"`+s.URL+`/tf/`+net+`"}}}}]}]`)).
			Is(http.StatusOK)
	}
	for _, pattern := range []string{"acme/*/prod", "other/*/*"} {
		s.Do(http.MethodPut, client.Root+"/rules", `{"kind":"protect","on":"`+pattern+`"}`).Is(http.StatusOK)
	}
	browser := s.SignIn(s.NewToken("guest", auth.Viewer, "acme/*/*"))
	dependents := browser.Get(netPage + "/dependents")
	require.Equal(t, "app/prod", listed(dependents))
	require.Contains(t, words(dependents), "1 stack that you may not see")
	for _, page := range []string{netPage, "/rules"} {
		require.Equal(t, []string{"acme/*/prod"}, captures(browser.Get(page), `who"><code>([^<]+)`), page)
	}
}

func TestAdminsSeeTheDoctorAndEachKeptBackup(t *testing.T) {
	folder := t.TempDir()
	s := newServer(t, func(s *servertest.Server) { s.Config.Backups.To = folder })
	create(s, dev)
	browser := s.SignIn(servertest.Token)
	browser.Get("/").Is(http.StatusOK, `"doctor">`)
	require.Subset(t, captures(browser.Get("/doctor"), `data-check="([^"]+)"`), []string{"backup", "drill"})

	file := backUp(t, s, folder)
	require.Contains(t, words(browser.Get("/backups")), file+" not drilled 1")
	require.NotContains(t, captures(browser.Get("/doctor"), `data-check="([^"]+)"`), "backup")

	lead := s.SignIn(s.NewToken("lead", auth.Admin, "acme/*/*"))
	require.NotContains(t, lead.Get("/").Body, `"doctor"`)
	require.NotContains(t, words(lead.Get("/backups")), file)
}

func TestDoubtHasAWayOut(t *testing.T) {
	original := newServer(t)
	terraform(original).Post("/tf/"+net, terraformState(1, subnets(2))).Is(http.StatusOK)
	used, forgotten := original.NewToken("used", auth.Writer, "*"), original.NewToken("forgotten", auth.Writer, "*")
	s := exporttest.Restored(t, original, backUp(t, original, t.TempDir()))
	browser := s.SignIn(servertest.Token)
	for _, page := range []string{"/", netPage, "/doctor"} {
		browser.Get(page).Is(http.StatusOK, `href="doubt"`)
	}

	page := browser.Get("/doubt")
	require.Equal(t, []string{"forgotten", "used"}, captures(page, `name="name" value="([^"]+)"`))
	open(browser, "/"+captures(page, `href="([^"]+/accept)"`)[0]).confirm()
	names := formIn(browser, page)
	browser.Submit("/doubt", "doubt", "2020-01-01T00:00:00Z", "reason", "a").Is(http.StatusConflict)
	terraform(s).Get("/tf/acme/net/new").Is(http.StatusPreconditionFailed)
	names.confirm()
	tokens := formIn(browser, names.confirm())
	terraform(s).Get("/tf/acme/net/new").Is(http.StatusNotFound)
	browser.Get("/").Is(http.StatusOK, `href="doubt"`) // for the tokens

	tokens.send("reason", "a").Is(http.StatusBadRequest)
	for range 2 {
		require.Equal(t, []string{"good"}, notices(tokens.confirm("name", "used")))
	}
	s.WithPassword(used).Do("LOCK", "/tf/"+net, `{"ID":"1","Operation":"OperationTypeApply"}`).Is(http.StatusOK)
	require.NotEqual(t, http.StatusOK, s.WithPassword(forgotten).Get("/tf/"+net).Status)
}

func TestTheDoubtPageShowsAcceptedNamesAndPausedWebhooksToThoseWhoMayKnow(t *testing.T) {
	original := newServer(t)
	create(original, dev)
	original.NewReceiver(client.WebhookRequest{Name: "pager-duty"})
	s := exporttest.Restored(t, original, backUp(t, original, t.TempDir()))
	_, err := s.API().AcceptNames(t.Context(), client.AcceptNamesParams{Pattern: "acme/pay/*"})
	require.NoError(t, err)

	s.SignIn(servertest.Token).Get("/doubt").Is(http.StatusOK, "acme/pay/*", "pager-duty")
	guest := s.SignIn(s.NewToken("guest", auth.Maintainer, "acme/shop/*")).Get("/doubt").Is(http.StatusOK)
	require.NotRegexp(t, `acme/pay|pager-duty`, guest.Body)
}

func TestAStalePageDoesNotEndANewerSuspension(t *testing.T) {
	original := newServer(t)
	create(original, dev)
	token := original.NewToken("ci", auth.Writer, "*")
	first := exporttest.Restored(t, original, backUp(t, original, t.TempDir()))
	stale := first.SignIn(servertest.Token).Get("/doubt")
	second := exporttest.Restored(t, first, backUp(t, first, t.TempDir()))
	_, err := second.API().AcceptNames(t.Context(), client.AcceptNamesParams{Pattern: "*"})
	require.NoError(t, err)

	browser := second.SignIn(servertest.Token)
	seen := captures(stale, `name="seen" value="([^"]+)"`)[0]
	refusal := browser.Submit("/doubt", "seen", seen, "name", "ci", "reason", "a").Is(http.StatusConflict)
	second.WithPassword(token).Get("/tf/" + net).Is(http.StatusForbidden)
	formIn(browser, refusal).confirm("name", "ci")
	second.WithPassword(token).Get("/tf/" + net).Is(http.StatusNotFound)
}

func backUp(t *testing.T, s *servertest.Server, folder string) (file string) {
	t.Helper()
	_, err := backup.Create(t.Context(), export.Options{}, s.Store, folder, backup.Retention{})
	require.NoError(t, err)
	listing, err := backup.List(t.Context(), folder)
	require.NoError(t, err)
	return listing.Backups[0].File
}

func TestAStandingFreezeShowsInALongListAndInAShortOne(t *testing.T) {
	s := newServer(t)
	for i := range 60 {
		create(s, fmt.Sprintf("acme/p/s%02d", i))
	}
	s.Do(http.MethodPut, client.Root+"/rules", `{"kind":"freeze","on":"acme/*/s5*","reason":"a"}`).Is(http.StatusOK)
	browser := s.SignIn(servertest.Token)
	for query, want := range map[string]int{"": 10, "s55": 1, "s4": 0} {
		require.Len(t, strings.Fields(listed(browser.Get("/?only=frozen&q="+query))), want, query)
	}
}

func TestALongLogOpensAtItsEnd(t *testing.T) {
	s := newServer(t)
	create(s, dev)
	browser := s.SignIn(servertest.Token)
	for version, lines := range []int{301, 400} {
		begin(s, dev, "update").
			log(each(lines, func(i int) string { return fmt.Sprintf(`"stdoutEvent":{"message":"line %d"}`, i+1) })...).
			end("succeeded")
		shown := captures(browser.Get(fmt.Sprint(devPage, "/updates/", version+1)), `line (\d+)`)
		require.Equal(t, fmt.Sprint(lines), shown[len(shown)-1])
		require.GreaterOrEqual(t, len(shown), 75)
	}
}
