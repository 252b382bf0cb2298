package failover_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

func TestAFailoverLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	r := withBucket(t)
	a, b := r.serve(), r.serve()
	admin := r.statekeep(a)
	for _, stack := range []string{"written", "bystander", "frozen", "moved"} {
		a.write(stack, 1).Is(http.StatusOK)
	}
	a.lock("bystander", "1").Is(http.StatusOK)
	a.Post("/api/stacks/acme/shop", `{"stackName":"old"}`).Is(http.StatusOK)
	a.Post("/api/stacks/acme/shop", `{"stackName":"held"}`).Is(http.StatusOK)
	revoked, narrowed := a.NewToken("revoked", auth.Reader, "*"), a.NewToken("narrowed", auth.Reader, "*")
	module := newModule(t, tools.Tofu, b.server.URL, "applied")

	r.Pause()
	a.write("written", 2).Is(http.StatusOK)
	b.write("new", 1).Is(http.StatusOK)
	apply, finishApply := module.StartSlowApply()
	a.Post("/api/stacks/acme/shop/old/rename", `{"newName":"renamed"}`).Is(http.StatusNoContent)
	admin.Run("freeze", "acme/net/frozen", "--reason", "audit")
	tripGuard(a, "/api/stacks/acme/shop/held")
	require.NotNil(t, a.History("acme/shop/held").Stack.Hold)
	created := b.NewToken("created", auth.Reader, "*")
	b.Revoke("revoked")
	admin.Run("grant", "remove", "--token", "narrowed", "--role", "reader", "--on", "*")
	admin.Run("migrate", "--stack", "acme/net/moved", "--to-data", t.TempDir(), "--to-key", storetest.NewKey(t))
	r.FailOver()
	promotedAt := time.Now()

	for _, replica := range []replica{b, a} {
		require.Equal(t, stateOf(2), replica.read("written").Body)
		require.Less(t, time.Since(promotedAt), resumesWithin)
	}
	for _, replica := range []replica{a, b} {
		require.Equal(t, stateOf(1), replica.read("new").Body)
		for _, stack := range []string{"bystander", "applied"} {
			replica.lock(stack, "second").Is(http.StatusConflict)
		}
		for _, stack := range []string{"frozen", "moved"} {
			replica.lock(stack, "second").Is(http.StatusLocked)
		}
		replica.Get("/api/stacks/acme/shop/renamed").Is(http.StatusOK)
		require.NotNil(t, replica.History("acme/shop/held").Stack.Hold)
		replica.WithPassword(created).Get(address("new")).Is(http.StatusOK)
		replica.WithPassword(revoked).Get(address("new")).Is(http.StatusUnauthorized)
		replica.WithPassword(narrowed).Get(address("new")).Is(http.StatusForbidden)
		require.Len(t, replica.Audit(audit.RevokeToken), 1)
	}
	finishApply()
	apply.Succeeds()
	requireUnlocked(t, a, "applied")
	admin.Run("verify")
}

// tripGuard has a refresh drop all of a Pulumi stack's resources.
func tripGuard(r replica, stack string) {
	const resources = `{"urn":"urn:pulumi:held::shop::t::a","type":"t","custom":true,"id":"a"},
		{"urn":"urn:pulumi:held::shop::t::b","type":"t","custom":true,"id":"b"},
		{"urn":"urn:pulumi:held::shop::t::c","type":"t","custom":true,"id":"c"},
		{"urn":"urn:pulumi:held::shop::t::d","type":"t","custom":true,"id":"d"},
		{"urn":"urn:pulumi:held::shop::t::e","type":"t","custom":true,"id":"e"}`
	r.Post(stack+"/import", `{"version":3,"deployment":{"resources":[`+resources+`]}}`).Is(http.StatusOK)
	refresh := servertest.Decode[struct{ UpdateID, Token string }](
		r.Post(stack+"/begin-update", `{"updateKind":"refresh"}`))
	lease, path := r.With("Authorization", "update-token "+refresh.Token), stack+"/update/"+refresh.UpdateID
	lease.Do(http.MethodPatch, path+"/checkpoint", `{"version":3,"deployment":{}}`).Is(http.StatusNoContent)
	lease.Post(path+"/complete", `{"status":"succeeded"}`)
}

func TestAnUpdateGoesOnAcrossAFailover(t *testing.T) {
	t.Parallel()
	r := withFolder(t)
	url := balance(t, r.serve(), r.serve())
	var updates []update
	for mode, env := range modes {
		updates = append(updates, startUpdate(t, url, mode, env...))
	}
	r.Pause()
	updates = append(updates, startUpdate(t, url, "unknown-to-the-standby"))
	for _, u := range updates {
		u.goOnToSecondStop()
	}
	r.FailOver()
	for _, u := range updates {
		u.second.Release()
	}
	for _, u := range updates {
		u.requireWholeState(t)
	}
}

func TestAStackIsHeldIfTheServerWithItsLastBatchesDiedToo(t *testing.T) {
	t.Parallel()
	r := withFolder(t)
	dying, surviving := r.serve(), r.serve()
	u := startUpdate(t, prefer(t, dying, surviving), "dev")
	r.Pause()
	u.goOnToSecondStop()
	dying.server.Kill()
	r.FailOver()
	u.second.Release()
	_ = u.Wait() // Whether the CLI is told of the hold is no part of the promise.

	interrupted := surviving.History("organization/shop/dev").Stack.Interrupted
	require.NotNil(t, interrupted)
	require.Contains(t, u.project.Fail("up", "--skip-preview"), "statekeep accept")
	require.Equal(t, chainLength, u.project.Cloud.Creates())
}

func TestAReplicaOnALiveOldPrimaryServesAndAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	r := withBucket(t)
	oldPrimary, standby := r.Primary, r.Standby
	switching := r.serve()
	stuck := r.serveOn(oldPrimary.URL, "STATEKEEP_PATIENCE=0")
	stuck.write("prod", 1).Is(http.StatusOK)
	u := servertest.Decode[struct{ UpdateID, Token string }](beginUpdate(stuck))
	r.Pause()
	stuck.write("prod", 2).Is(http.StatusOK)
	r.Promote()

	current := r.serveOn(standby.URL)
	current.write("prod", 3).Is(http.StatusOK)
	for _, refused := range []servertest.Response{
		stuck.read("prod"), stuck.read("unknown"), stuck.write("prod", 4), stuck.lock("prod", "1"), stuck.Get("/readyz"),
		stuck.With("Authorization", "update-token "+u.Token).Do(http.MethodPatch,
			"/api/stacks/acme/shop/dev/update/"+u.UpdateID+"/journalentries", `{"entries":[]}`),
	} {
		refused.Is(http.StatusServiceUnavailable)
	}
	require.Equal(t, stateOf(3), switching.read("prod").Body, "a replica with both hosts leaves the old one")
	switching.write("prod", 4).Is(http.StatusOK)
	require.Len(t, current.History("acme/net/prod").Versions, 4)
}

func beginUpdate(r replica) servertest.Response {
	r.Post("/api/stacks/acme/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	return r.Post("/api/stacks/acme/shop/dev/begin-update", `{"updateKind":"update","journalVersion":1}`)
}

func TestServiceResumesWhenABusyPrimaryFallsSilent(t *testing.T) {
	t.Parallel()
	r := withFolder(t)
	link := services.NewLink(t, r.Primary.Address)
	a := r.serveOn(services.PostgresURL(link.Address, r.Standby.Address))
	r.Pause()
	a.write("prod", 1).Is(http.StatusOK)
	link.Silence()

	// There are more requests than connections, so that each connection hangs.
	answers := make([]servertest.Response, 40)
	var asking sync.WaitGroup
	for i := range answers {
		asking.Go(func() { answers[i] = a.read("prod") })
	}
	r.FailOver()
	promotedAt := time.Now()
	asking.Wait()
	require.Less(t, time.Since(promotedAt), resumesWithin)
	for _, answer := range answers {
		require.Equal(t, stateOf(1), answer.Body)
	}
}
