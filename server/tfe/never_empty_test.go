package tfe_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const creation = `{"data":{"type":"workspaces","attributes":{"name":"network.prod"}}}`

// requireRefused tries all by which a client could come to an empty state, with an ID from before and by name.
func requireRefused(earlier servertest.Workspace, status int) {
	earlier.Get(byName).Is(status)
	earlier.Post(org+"/workspaces", creation).Is(status)
	earlier.Do(http.MethodDelete, byName, "").Is(status)
	earlier.Current().Is(status)
	earlier.Download().Is(status)
	earlier.Get(earlier.Path + "/current-state-version-outputs").Is(status)
	earlier.Lock().Is(status)
}

func TestOnlyAStackThatNeverHadAStateReadsAsEmpty(t *testing.T) {
	s := emptyServer(t)
	admin := s.AsCloudBackend(servertest.Token)
	admin.Get(byName).Is(http.StatusNotFound)
	admin.Post(org+"/workspaces", creation).Is(http.StatusCreated)
	admin.Post(org+"/workspaces", creation).Is(http.StatusCreated)
	run := newRun(s)
	require.Equal(t, "20", run.Current().Is(http.StatusNotFound).Header.Get("X-Terraform-Snapshot-Interval"))
	run.Download().Is(http.StatusGone)
	run.Get(run.Path+"/current-state-version-outputs").Is(http.StatusOK, `"data":[]`)

	admin.Do(http.MethodDelete, byName, "").Is(http.StatusNoContent)
	s.Post(api+"/purge", "{}").Is(http.StatusOK)
	run.Current().Is(http.StatusGone)
	run.Lock().Is(http.StatusGone)
	run.Write(state(1, 1)).Is(http.StatusGone)
	require.Zero(t, s.Count("stacks"))

	for _, path := range []string{"workspaces/ws-1/current-state-version", "workspaces/x/current-state-version", "runs", "", "ping/"} {
		admin.Get("/api/v2/" + path).Is(http.StatusBadRequest)
	}
	admin.Get(org + "/workspaces/a.b:c").Is(http.StatusBadRequest)
}

func TestAStackThatIsGoneOrForbiddenIsNeitherEmptyNorMadeAnew(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		run := newRun(s)
		for _, token := range []string{s.NewToken("guest", auth.Maintainer, "acme/other/*"), "mistyped"} {
			requireRefused(servertest.Workspace{Client: s.AsCloudBackend(token), Path: run.Path}, http.StatusForbidden)
		}
		run.Post(byName+"/actions/safe-delete", "").Is(http.StatusConflict)
		run.Do(http.MethodDelete, byName, "").Is(http.StatusNoContent)
		requireRefused(run, http.StatusGone)

		s.Post(api+"/undelete", `{"as":"acme/network/live"}`).Is(http.StatusOK)
		requireRefused(run, http.StatusGone)
		s.AsCloudBackend(servertest.Token).Do(http.MethodDelete, org+"/workspaces/network.live", "").Is(http.StatusNoContent)
		s.Post("/api/statekeep/v1/stacks/acme/network/live/purge", "{}").Is(http.StatusOK)
		requireRefused(run, http.StatusGone)
		require.Zero(t, s.Count("stacks"))

		s.Post("/api/stacks/acme/network", `{"stackName":"prod"}`).Is(http.StatusOK)
		requireRefused(run, http.StatusConflict)
	})
}

func TestDamageIsReportedAtOnce(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		run := newRun(s)
		storetest.Damage(t, s.Store.Blobs, s.StateKey(1), func(sealed []byte) []byte { return sealed[:len(sealed)/2] })
		run.Download().Is(http.StatusUnprocessableEntity)
		run.Get(run.Path + "/current-state-version-outputs").Is(http.StatusUnprocessableEntity)
		s.Exec(`UPDATE versions SET record = $1`, []byte("damage"))
		run.Current().Is(http.StatusUnprocessableEntity)
		s.Exec(`DELETE FROM versions`)
		run.Current().Is(http.StatusUnprocessableEntity)
	})
}

func TestAStoreInDoubtHasNoNewOrEmptyWorkspace(t *testing.T) {
	s := emptyServer(t)
	s.Post(api, "").Is(http.StatusOK)
	run := newRun(s)
	s.Exec(`UPDATE stacks SET restrictions = '{"restoredAsOf":"2026-01-01T00:00:00Z"}'`)
	run.Current().Is(http.StatusPreconditionFailed)
	run.Lock().Is(http.StatusLocked)
}

func TestAListThatMayLackWorkspacesIsNeverEmpty(t *testing.T) {
	const byPrefix = org + "/workspaces?search[name]=network."
	s := emptyServer(t)
	s.AsCloudBackend(servertest.Token).Get(byPrefix).Is(http.StatusOK, `"data":[]`)
	guest := s.AsCloudBackend(s.NewToken("guest", auth.Maintainer, "acme/other/*"))
	guest.With("User-Agent", "OpenTofu/1.11.5").Get(byPrefix).Is(http.StatusForbidden)
	guest.Get(byPrefix).Is(http.StatusOK, "network.cannot-be-listed")
	guest.Get(org + "/workspaces/network.cannot-be-listed").Is(http.StatusForbidden)

	s.Exec(`INSERT INTO doubt (singleton, cause, as_of, accepted) VALUES (1, $1, $2, 'null')`, stack.Recovered, time.Now())
	admin := s.AsCloudBackend(servertest.Token)
	admin.Get(byPrefix).Is(http.StatusOK, "network.cannot-be-listed")
	admin.Get(org + "/workspaces/network.cannot-be-listed").Is(http.StatusPreconditionFailed)
	admin.Post(org+"/workspaces", creation).Is(http.StatusPreconditionFailed)
}

func TestABadUploadLeavesTheLastState(t *testing.T) {
	s := emptyServer(t, func(s *servertest.Server) { s.Config.MaxStateSize = 2000 })
	s.Post(api, "").Is(http.StatusOK)
	run := newRun(s)
	send := func(body string) servertest.Response { return run.Post(run.Path+"/state-versions", body) }
	require.Equal(t, "20", run.Write(state(1, 1)).Is(http.StatusCreated).Header.Get("X-Terraform-Snapshot-Interval"))

	send(`{"data":{"attributes":{"serial":2}}}`).Is(http.StatusUnprocessableEntity)
	send(strings.Replace(servertest.NewVersion(state(2, 2), false), `"md5":"`, `"md5":"0`, 1)).Is(http.StatusBadRequest)
	send(`{"data":{"attributes":{"state":"not base64"}}}`).Is(http.StatusBadRequest)
	run.Write("<html>").Is(http.StatusBadRequest)
	run.Write(state(2, 30)).Is(http.StatusRequestEntityTooLarge)
	run.Write(state(2, 300)).Is(http.StatusRequestEntityTooLarge)
	require.Equal(t, state(1, 1), run.Download().Body)
}

func TestTheFirstCallsAnswerDuringAnOutageAndTheOthersWait(t *testing.T) {
	s := emptyServer(t, func(s *servertest.Server) { s.Config.Patience = time.Minute })
	s.WithPassword(servertest.Token).Post(address, state(1, 1)).Is(http.StatusOK)
	writer := s.AsCloudBackend(s.NewToken("writer", auth.Writer, name))
	s.AsCloudBackend("mistyped").Get(org + "/entitlement-set").Is(http.StatusForbidden)
	writer.Get("/api/v2/organizations/other/entitlement-set").Is(http.StatusForbidden)

	var failures atomic.Int64
	failures.Store(1 << 30)
	s.Faults.SetAll(func(string, string) error {
		if failures.Add(-1) < 0 {
			return nil
		}
		return fault.Transient.Errorf("an injected outage")
	})
	writer.Get("/.well-known/terraform.json").Is(http.StatusOK)
	writer.Get("/api/v2/ping").Is(http.StatusNoContent)
	writer.Get(org+"/entitlement-set").Is(http.StatusOK, `"operations":false`)
	failures.Store(3)
	writer.Get(byName).Is(http.StatusOK)
}
