package failover_test

import (
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestAFailoverThatLostBlobsInTheDatabaseCausesDoubt(t *testing.T) {
	t.Parallel()
	r := withBlobsInDatabase(t)
	a, b := r.serve(), r.serve()
	a.write("prod", 1).Is(http.StatusOK)
	revoked, kept := a.NewToken("revoked", auth.Reader, "*"), a.NewToken("kept", auth.Reader, "*")
	module := newModule(t, tools.Terraform, b.server.URL, "prod")
	running := newModule(t, tools.Tofu, b.server.URL, "running")
	running.Env = append(running.Env, "TF_HTTP_PASSWORD="+a.NewToken("ci", auth.Writer, "*"))
	apply, finishApply := running.StartSlowApply()
	r.Pause()
	a.write("prod", 2).Is(http.StatusOK)
	a.write("lost", 1).Is(http.StatusOK)
	a.Revoke("revoked")
	r.FailOver()

	for _, replica := range []replica{b, a} {
		replica.read("lost").Fails(http.StatusPreconditionFailed, "statekeep accept")
		replica.lock("lost", "1").Is(http.StatusLocked, "statekeep accept")
		replica.lock("prod", "1").Is(http.StatusLocked, "statekeep accept")
		replica.WithPassword(revoked).Get(address("prod")).Fails(http.StatusForbidden, "statekeep token resume")
	}
	a.read("running").Is(http.StatusPreconditionFailed)
	finishApply()
	apply.Succeeds()
	a.read("running").Is(http.StatusOK, `"slow"`)
	require.Contains(t, module.Fail("apply", "-auto-approve"), "statekeep accept")
	admin := r.statekeep(b)
	require.Contains(t, admin.Run("stacks"), "doubt")
	browser := b.Browser().SignIn(servertest.Token)
	browser.Get("/").Is(http.StatusOK, "in doubt", `href="doubt"`)
	browser.Get("/doubt").Is(http.StatusOK, "failed over", "statekeep accept", `value="kept"`)
	beforeAnyDoubt := uuid.Nil.String()
	browser.Submit("/doubt", "seen", beforeAnyDoubt, "name", "revoked", "reason", "a").Is(http.StatusConflict)

	admin.Run("accept", "acme/net/prod")
	admin.Run("token", "resume", "kept")
	requireUnlocked(t, a, "prod")
	a.WithPassword(kept).Get(address("prod")).Is(http.StatusOK)
	a.WithPassword(revoked).Get(address("prod")).Is(http.StatusForbidden)
	a.read("lost").Is(http.StatusPreconditionFailed)
	admin.Run("accept", "*")
	a.read("lost").Is(http.StatusNotFound)
}

func TestAFailoverThatLostNothingCausesNoDoubt(t *testing.T) {
	t.Parallel()
	r := withBlobsInDatabase(t)
	a, b := r.serve(), r.serve()
	a.write("prod", 1).Is(http.StatusOK)
	token := b.NewToken("ci", auth.Reader, "*")
	r.Pause()
	r.FailOver()

	for _, replica := range []replica{a, b} {
		require.Equal(t, stateOf(1), replica.WithPassword(token).Get(address("prod")).Body)
		replica.read("unknown").Is(http.StatusNotFound)
	}
	requireUnlocked(t, a, "prod")
}

func TestAReplicaThatCannotSayWhatItAcknowledgedCausesDoubt(t *testing.T) {
	t.Parallel()
	r := withBlobsInDatabase(t)
	dying, surviving := r.serve(), r.serve()
	r.Pause()
	dying.write("lost", 1).Is(http.StatusOK)
	dying.server.Kill()
	r.FailOver()
	surviving.read("lost").Fails(http.StatusPreconditionFailed, "statekeep accept")
}
