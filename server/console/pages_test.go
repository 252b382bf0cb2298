package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func listed(r servertest.Response) string {
	return strings.Join(captures(r.Is(http.StatusOK), `class="plain" href="stacks/acme/([^"]+)"`), " ")
}

func TestWhatNeedsAttentionComesFirst(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, name := range []string{"a-fine", "b-busy", "c-failed", "d-pending", "e-silent", "g-frozen"} {
			create(s, "acme/p/"+name)
		}
		terraform(s).Do("LOCK", "/tf/acme/p/f-overdue", `{"ID":"1"}`).Is(http.StatusOK)
		s.Clock.Advance(55 * time.Minute)
		begin(s, "acme/p/e-silent", "update")
		s.Clock.Advance(6 * time.Minute)
		begin(s, "acme/p/a-fine", "update").end("failed")
		begin(s, "acme/p/a-fine", "update").end("succeeded")
		begin(s, "acme/p/b-busy", "update")
		begin(s, "acme/p/c-failed", "update").end("failed")
		begin(s, "acme/p/d-pending", "update").
			save(`{"version":3,"deployment":{"pending_operations":[{"type":"creating","resource":` + thing("db") +
				`}]}}`).end("failed")
		s.Do(http.MethodPut, client.Root+"/stacks/acme/p/g-frozen/freeze", `{"reason":"a"}`).Is(http.StatusOK)
		hold(s, "acme/p/h-held")
		s.Do(http.MethodPatch, "/api/stacks/acme/p/a-fine/tags", `{"team":"Payments"}`).Is(http.StatusNoContent)

		browser := s.SignIn(servertest.Token)
		require.Equal(t, "p/h-held p/g-frozen p/e-silent p/f-overdue p/d-pending p/c-failed p/a-fine p/b-busy",
			listed(browser.Get("/")))
		require.Contains(t, words(browser.Get("/")), "1 held 0 lost resources 0 needs repair 1 frozen 2 locked for "+
			"long 1 pending operations 2 last update failed")
		for query, want := range map[string]string{
			"only=last+update+failed": "p/d-pending p/c-failed", "q=TEAM%3Dpay+acme": "p/a-fine",
			"q=terraform": "p/f-overdue", "q=%25": "",
		} {
			require.Equal(t, want, listed(browser.Get("/?"+query)), query)
		}
		require.Contains(t, words(browser.Get("/stacks/acme/p/e-silent")), "silent for 6 minutes")
		require.NotContains(t, browser.Get("/stacks/acme/p/e-silent/updates/1").Is(http.StatusOK, "probably dead").Body,
			"live")
		require.Contains(t, words(browser.Get("/stacks/acme/p/b-busy/resources")), "the running update")
		require.Contains(t, words(browser.Get("/stacks/acme/p/d-pending/resources")), "creating "+urn+"db")

		guest := s.SignIn(s.NewToken("guest", auth.Reader, "acme/p/c-*"))
		require.Equal(t, "p/c-failed", listed(guest.Get("/")))
		require.Contains(t, words(guest.Get("/")), "0 held")
		require.Equal(t, "p/h-held", listed(browser.Get("/?q=held")))
	})
}

func TestEachStackIsOnOnePageOfTheList(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		names := each(125, func(i int) string { return fmt.Sprintf("p/s%03d", i) })
		for _, name := range names {
			create(s, "acme/"+name)
		}
		// One is troubled twice over and sorts first, one sorts last, and a third is deleted.
		for _, i := range []int{0, 123, 124} {
			begin(s, "acme/"+names[i], "update").end("failed")
		}
		begin(s, "acme/"+names[0], "update")
		s.Do(http.MethodDelete, "/api/stacks/acme/"+names[124], "").Is(http.StatusNoContent)
		s.Clock.Advance(6 * time.Minute)
		want := slices.Concat(names[:1], names[123:124], names[1:123])

		admin, guest := s.SignIn(servertest.Token), s.SignIn(s.NewToken("guest", auth.Reader, "acme/p/*"))
		for query, browser := range map[string]servertest.Client{"/?page=": admin, "/?q=acme&page=": admin,
			"/?q=&page=": guest} {
			for number, from := range map[string]int{"": 0, "-1": 0, "2": 50, "3": 100, "9223372036854775807": 100} {
				page := browser.Get(query + number)
				require.Equal(t, want[from:min(from+50, len(want))], strings.Fields(listed(page)), query+number)
				require.Regexp(t, `124 stacks .* of 3`, words(page), query+number)
			}
		}
		create(s, "zeta/p/unseen")
		require.Contains(t, words(s.SignIn(s.NewToken("staff", auth.Reader, "acme/*/*")).Get("/")), "124 stacks")
		require.Contains(t, words(admin.Get("/?only=last+update+failed")), "2 stacks")
	})
}

func subnets(count int) string {
	instances := each(count, func(i int) string {
		return fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"s-%[1]d"}}`, i)
	})
	return `"resources":[{"mode":"managed","type":"t","name":"n","provider":"provider.t","instances":[` +
		strings.Join(instances, ",") + `]}]`
}

func TestTroubleThatHoldsNothingIsShownToo(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		browser := s.SignIn(servertest.Token)
		terraform(s).Post("/tf/"+net, terraformState(1, subnets(20))).Is(http.StatusOK)
		require.Contains(t, words(browser.Get(netPage+"/updates/1")), "20 added")
		terraform(s).Post("/tf/"+net, terraformState(2, subnets(2))).Is(http.StatusOK)
		terraform(s).Post("/tf/"+net+"?ID=lost", terraformState(3, subnets(3))).Is(http.StatusConflict)
		terraform(s).Post("/tf/acme/net/sealed", `{"serial":9,"lineage":"l","encrypted_data":"AAAA"}`).Is(http.StatusOK)
		create(s, "acme/shop/unsound")
		begin(s, "acme/shop/unsound", "update").save(state(thing("a", `"parent":"absent"`))).end("succeeded")

		create(s, dev)
		stuck := begin(s, dev, "update").save(state(things(3)...))
		s.Exec(`DELETE FROM update_requests WHERE update_id = $1`, stuck.UpdateID)
		stuck.lease.Post(stuck.path+"/complete", `{"status":"succeeded"}`).Is(http.StatusPreconditionFailed)
		s.Clock.Advance(2 * time.Minute)

		for concern, want := range map[string]string{"lost+resources": "net/prod", "refused+write": "net/prod",
			"needs+repair": "shop/dev shop/unsound"} {
			require.Equal(t, want, listed(browser.Get("/?only="+concern)), concern)
		}
		require.Regexp(t, `dropped 18 of its 20 .* Roll back to version 1… ?Accept… A write was refused`,
			words(browser.Get(netPage)))
		require.Contains(t, words(browser.Get("/stacks/acme/shop/unsound")), "would refuse to load")
		for _, page := range []string{devPage, devPage + "/updates/1"} {
			require.NotContains(t, words(browser.Get(page).Is(http.StatusOK, "not saved yet", "--set-aside-journal")),
				"succeeded")
		}
		require.Contains(t, words(browser.Get("/?q=sealed")), "Terraform encrypted")
		require.NotContains(t, words(browser.Get("/stacks/acme/net/sealed")), "0 resources")
		offer := browser.Get(netPage + "/accept")
		browser.Submit(netPage+"/accept", "reason", "meant", "head", hidden(offer, "head")).Is(http.StatusSeeOther)
		require.Empty(t, listed(browser.Get("/?only=lost+resources")))
	})
}

func TestNoVersionIsBlamedForThoseThatAreGone(t *testing.T) {
	s := newServer(t)
	for i, count := range []int{8, 2, 3} {
		terraform(s).Post("/tf/"+net, terraformState(i+1, subnets(count))).Is(http.StatusOK)
	}
	s.Exec(`DELETE FROM versions WHERE number = 2`)
	browser := s.SignIn(servertest.Token)
	require.NotRegexp(t, `cliff|−5`, browser.Get(netPage).Is(http.StatusOK, "1 earlier version no longer kept").Body)
	require.Contains(t, words(browser.Get(netPage+"/diff")), "From version 1 to version 3")
}

func TestTheChartHasALinkForEachVersionAndShowsTheCliff(t *testing.T) {
	s := newServer(t)
	hold(s, dev)
	page := s.SignIn(servertest.Token).Get(devPage)
	require.Equal(t, []string{devPage[1:] + "/updates/1", devPage[1:] + "/updates/2"},
		captures(page, `href="([^"]+)" class="point`))
	require.Equal(t, []string{"Version 2: refresh succeeded, 0 resources"},
		captures(page, `point cliff" aria-label="([^"]+)"`))
	require.Equal(t, []string{"24", "184"}, captures(page, `<circle cx="[\d.]+%" cy="(\d+)"`),
		"from the top to the floor")
	require.Equal(t, []string{"−20"}, captures(page, `class="caption"[^>]*>([^<]+)`))
}

func TestAnUpdateSaysWhoDidWhat(t *testing.T) {
	s := newServer(t)
	create(s, dev)
	browser := s.SignIn(servertest.Token)
	step := `{"metadata":{"op":"create","type":"t","urn":"` + urn + `r0"}}`
	u := begin(s, dev, "update", `"config":{"shop:size":{"string":"large"}}`,
		`"metadata":{"message":"Add a thing","environment":{"git.head":"0123456789abcdef",`+
			`"git.headName":"refs/heads/main","git.dirty":"true"}}`)
	u.log(`"resourcePreEvent":`+step,
		`"diagnosticEvent":{"severity":"error","message":"<{%fg 1%}>no \u001b[1mquota<{%reset%}>\n"}`)
	browser.Get("/" + dev + "/updates/1").LeadsTo(devPage + "/updates/1")
	running := browser.Get(devPage+"/updates/1").Is(http.StatusOK, "live.js", `http-equiv="refresh"`)
	for _, phrase := range []string{"running", "Add a thing", "By admin", "0123456789ab on main uncommitted",
		"create r0 t in progress", "error: no quota", "shop:size large"} {
		require.Contains(t, words(running), phrase)
	}

	u.save(state(things(1)...)).end("failed")
	ended := browser.Get(devPage + "/updates/" + u.UpdateID)
	require.NotContains(t, ended.Body, "live.js")
	for _, phrase := range []string{"Version 1 update failed", "1 added added r0 t id-r0", "create r0 t no result"} {
		require.Contains(t, words(ended), phrase)
	}
	for _, absent := range []string{"2", "-1", "x"} {
		browser.Get(devPage + "/updates/" + absent).Is(http.StatusNotFound)
	}
}

func TestAnyVersionDownloadsAsItIsStored(t *testing.T) {
	s := newServer(t)
	first := terraformState(1, `"outputs":{"a":{"value":9223372036854775807}}`)
	terraform(s).Post("/tf/"+net, first).Is(http.StatusOK)
	terraform(s).Post("/tf/"+net, terraformState(2, `"outputs":{}`)).Is(http.StatusOK)
	file := s.SignIn(servertest.Token).Get(netPage + "/download?version=1").Is(http.StatusOK)
	require.Equal(t, first, file.Body)
	require.Equal(t, "attachment; filename=net-prod-version-1.json", file.Header.Get("Content-Disposition"))
	require.Equal(t, "version 1", s.Audit(audit.ReadState)[0].Detail)
}

func TestADamagedStateIsNeverShownAsEmptyAndCanBeRolledBack(t *testing.T) {
	s := newServer(t)
	hold(s, dev)
	storetest.Damage(t, s.Store.Blobs, s.StateKey(2), func(stored []byte) []byte { return stored[1:] })
	browser := s.SignIn(servertest.Token)
	for _, page := range []string{"/resources", "/outputs", "/diff", "/download"} {
		require.Empty(t, browser.Get(devPage+page).
			Is(http.StatusInternalServerError, "ersion 2").Header.Get("Content-Disposition"))
	}
	browser.Get(devPage+"/diff").Is(http.StatusInternalServerError, `name="from"`)
	require.NotContains(t, words(browser.Get(devPage+"/updates/2")), "No resource or output differs")
	require.Contains(t, words(browser.Get("/search?q=r1")), "Not searched")
	plan := browser.Get(devPage+"/rollback?to=1").Is(http.StatusOK, "cannot be compared")
	browser.Submit(devPage+"/rollback?to=1", "head", hidden(plan, "head"), "reason", "repair").Is(http.StatusSeeOther)
	require.Contains(t, words(browser.Get(devPage+"/resources")), "r19")
}

func TestARollbackIsOfTheDiffThatWasShown(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		hold(s, dev)
		browser, link := s.SignIn(servertest.Token), devPage+"/rollback?to=1&only=missing"
		stale := hidden(browser.Get(link), "head")
		browser.Submit(link, "head", stale, "reason", " ").Is(http.StatusBadRequest, "Give a reason")
		s.Post("/api/stacks/"+dev+"/import", state(thing("later"))).Is(http.StatusOK)
		require.Contains(t, words(browser.Get(devPage+"/rollback?to=1")), "1 resource would be left unmanaged")
		browser.Submit(link, "reason", "a").Is(http.StatusConflict)
		again := browser.Submit(link, "head", stale, "reason", "wrong account").
			Is(http.StatusConflict, "is now at version", `value="wrong account"`)

		browser.Submit(link, "head", hidden(again, "head"), "reason", "wrong account").
			LeadsTo(devPage)
		newest := s.History(dev).Versions[0]
		require.Equal(t, "21 Put back what was missing from version 1: wrong account",
			fmt.Sprint(newest.Resources, " ", newest.Message))
		require.NotContains(t, s.SignIn(s.NewToken("reader", auth.Reader, "*")).Get(devPage+"/rollback?to=2").
			Is(http.StatusOK).Body, `name="reason"`)
	})
}

func TestEachRemedyTakesAReasonAndIsForWhatWasShown(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		hold(s, dev)
		browser := s.SignIn(servertest.Token)
		apply := func(page, remedy string, fields ...string) {
			browser.Submit(page+"/"+remedy, fields...).Is(http.StatusBadRequest, "Give a reason")
			browser.Submit(page+"/"+remedy, append(fields, "reason", "two\nlines")...).
				Is(http.StatusBadRequest, "one line")
			browser.Submit(page+"/"+remedy, append(fields, "reason", "to "+remedy)...).Is(http.StatusSeeOther)
		}

		seen := hidden(browser.Get(devPage+"/accept"), "head")
		begin(s, dev, "refresh").end("succeeded")
		again := browser.Submit(devPage+"/accept", "head", seen, "reason", "a").
			Is(http.StatusConflict, "is now at version 3")
		apply(devPage, "accept", "head", hidden(again, "head"))
		require.Nil(t, s.History(dev).Stack.Hold)
		require.Equal(t, "version 3; reason: to accept", s.Audit(audit.Accept)[0].Detail)

		apply(devPage, "freeze")
		require.Contains(t, words(browser.Get(devPage)), "Frozen by admin, just now to freeze")
		require.Empty(t, s.Audit(audit.Freeze)[0].Detail, "that reason is sealed")
		apply(devPage, "unfreeze")
		require.Equal(t, "reason: to unfreeze", s.Audit(audit.Unfreeze)[0].Detail)

		terraform(s).Do("LOCK", "/tf/"+net, `{"ID":"second","Who":"ci@runner","Operation":"OperationTypeApply"}`).
			Is(http.StatusOK)
		require.Regexp(t, `admin \(ci@runner\) has held the lock for \d seconds?, from 127.0.0.1, to run apply`,
			words(browser.Get(netPage)))
		again = browser.Submit(netPage+"/unlock", "lock", "first", "reason", "a").
			Is(http.StatusConflict, "nothing was unlocked")
		apply(netPage, "unlock", "lock", hidden(again, "lock"))
		require.Equal(t, "second; reason: to unlock", s.Audit(audit.BreakLock)[0].Detail)

		s.Do(http.MethodDelete, "/api/stacks/"+dev, "").Is(http.StatusNoContent)
		browser.Get(devPage).Is(http.StatusGone, "Deleted stacks")
		create(s, dev)
		id := captures(browser.Get("/deleted"), `/undelete\?id=([^"]+)"`)[0]
		browser.Submit(devPage+"/undelete", "id", id, "reason", "a").Is(http.StatusConflict, "another name below")
		apply(devPage, "undelete", "id", id, "as", "acme/shop/old")
		require.Len(t, s.History("acme/shop/old").Versions, 3)
		require.Equal(t, "reason: to undelete", s.Audit(audit.UndeleteStack)[0].Detail)
	})
}

func TestOneResourcesHistoryShowsWhereLongValuesDiffer(t *testing.T) {
	s := newServer(t)
	create(s, dev)
	for _, resources := range [][]string{{"old"}, {"old"}, {"new"}, nil} {
		s.Post("/api/stacks/"+dev+"/import", state(each(len(resources), func(i int) string {
			return thing("db", `"inputs":{"policy":"`+strings.Repeat("é", 5000)+resources[i]+`"}`)
		})...)).Is(http.StatusOK)
	}
	page := s.SignIn(servertest.Token).Get(devPage + "/resource?address=" + urn + "db")
	require.Equal(t, []string{"4", "3", "1"}, captures(page, `<b>(\d)</b>`))
	require.Regexp(t, `removed db .* inputs.policy …é+old" …é+new" .* added db`, words(page))
}

func TestAdminsSeeTheLogAndTheLastBackup(t *testing.T) {
	s := newServer(t)
	for i := range 60 {
		create(s, "acme/shop/s"+strconv.Itoa(i))
	}
	browser := s.SignIn(servertest.Token)
	first := browser.Get("/audit?action=stack.create")
	older := browser.Get("/" + captures(first, `rel="next" href="([^"]+)"`)[0])
	require.Len(t, append(captures(first, `stacks/(acme/shop/s\d+)"`), captures(older, `stacks/(acme/shop/s\d+)"`)...), 60)
	browser.Get("/audit?stack=a/b/c/d").Is(http.StatusBadRequest, "not a pattern", `value="a/b/c/d"`)

	for _, run := range []outcome.Outcome{
		{Action: audit.BackUp, Verdict: outcome.Passed, File: "/shelf/a"},
		{Action: audit.Drill, Verdict: outcome.Passed, File: "/shelf/a"},
		{Action: audit.Drill, Verdict: outcome.Failed, File: "/shelf/a", Detail: "other/a/b is damaged"},
		{Action: audit.Drill, Verdict: outcome.Unproven, Detail: "of a copy"},
	} {
		s.Clock.Advance(3 * time.Hour)
		require.NoError(t, s.Store.Upkeep.SaveOutcome(t.Context(), upkeep.Operator{}, run, true))
	}
	browser = s.SignIn(servertest.Token)
	require.Regexp(t, `backup Passed 9 hours ago .* drill Failed 3 hours ago .* /shelf/a other/a/b is damaged `+
		`The last good one was 6 hours ago .* no proof.* verify Never`, words(browser.Get("/backups")))
	require.Equal(t, []string{"drill"}, captures(browser.Get("/backups"), `data-check="([^"]+)"`))
	require.NotContains(t, words(s.SignIn(s.NewToken("lead", auth.Admin, "acme/*/*")).Get("/backups")), "other/a/b")
}
