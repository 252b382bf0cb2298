package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestAViewerSeesHistoryAndGetsNoStateOrSecret(t *testing.T) {
	t.Parallel()
	const password = "correct-horse-battery"
	_, s := populated(t, storetest.SQLite(t))
	terraformAt(s).Post("/tf/"+network, `{"version":4,"serial":4,"lineage":"l",
		"outputs":{"p":{"value":"`+password+`","type":"string","sensitive":true}},
		"resources":[{"mode":"managed","type":"t","name":"n","provider":"provider.t","instances":[
		{"attributes":{"id":"id-4","password":"`+password+`"}}]}]}`).Is(http.StatusOK)
	token := s.NewToken("viewer", auth.Viewer, "*")
	viewer, browser := as(s, token), s.SignIn(token)

	require.Equal(t, []string{network, dev}, viewer.namesOf(t))
	seen := viewer.succeeds(t, "search", "id-4", "--json") + s.As(token).Get("/api/stacks/"+dev+"/updates").Is(http.StatusOK).Body
	for name, last := range map[string]string{dev: "3", network: "4"} {
		seen += viewer.succeeds(t, "history", name, "--json") + viewer.succeeds(t, "diff", name, "1", "--json")
		for _, page := range []string{"", "/updates/" + last, "/diff?from=1&to=" + last} {
			seen += browser.Get("/stacks/" + name + page).Is(http.StatusOK).Body
		}
		viewer.fails(t, exitFailed, "role reader", "export", name)
		viewer.fails(t, exitFailed, "role reader", "export", name, "--version", "1")
	}
	require.Contains(t, seen, "id-4")
	require.NotRegexp(t, password+"|hush-|AQAAAA|Download", seen)
	s.WithPassword(token).Get("/tf/" + network).Is(http.StatusForbidden)
	s.WithPassword(token).Get("/tf/" + network + "/outputs").Is(http.StatusForbidden)
}

func TestARotatedTokenKeepsItsNameAndGrantsAndOverlaps(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := emptyAt(t, location)
		replica := s.Replica()
		first := strings.TrimSpace(env.succeeds(t, "token", "create", "ci", "--role", "writer", "--on", "acme/a/*", "--expires", "30d"))
		s.Grant("token:ci", auth.Writer, network)
		serial := 0
		write := func(secret string) servertest.Response {
			serial++
			return replica.WithPassword(secret).Post("/tf/"+network, exporttest.TerraformState(serial))
		}
		rotate := func(args ...string) string {
			return strings.TrimSpace(env.succeeds(t, append([]string{"token", "rotate", "ci"}, args...)...))
		}
		write(first).Is(http.StatusOK)
		as(s, s.NewToken("lead", auth.Admin, "acme/a/*")).fails(t, exitFailed, "all that it reaches", "token", "rotate", "ci")

		s.Clock.Advance(29 * period.Day)
		second := rotate("--overlap", "2h")
		for _, secret := range []string{first, second} {
			write(secret).Is(http.StatusOK)
			require.Equal(t, "token:ci", s.History(network).Versions[0].Author)
		}
		s.Clock.Advance(2 * time.Hour)
		write(first).Is(http.StatusUnauthorized)
		s.Clock.Advance(29 * period.Day)
		write(second).Is(http.StatusOK)

		third := rotate("--overlap", "0")
		write(second).Is(http.StatusUnauthorized)
		fourth := rotate()
		write(third).Is(http.StatusOK)
		env.succeeds(t, "token", "revoke", "ci")
		write(third).Is(http.StatusUnauthorized)
		write(fourth).Is(http.StatusUnauthorized)
	})
}

func TestAnOldSecretCanBeRevokedAlone(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	leaked := s.NewToken("ci", auth.Reader, "*")
	fresh := strings.TrimSpace(env.succeeds(t, "token", "rotate", "ci"))
	for _, token := range decode[client.TokenList](t, env.succeeds(t, "token", "list", "--json")).Tokens {
		if token.Kind == string(auth.Former) {
			env.succeeds(t, "token", "revoke", token.Name)
		}
	}
	require.NotZero(t, as(s, leaked).run(t, "stacks").status)
	as(s, fresh).succeeds(t, "stacks")
}

func (e environment) actionsOn(t *testing.T, pattern string) (actions []string) {
	t.Helper()
	for _, entry := range decode[client.AuditPage](t, e.succeeds(t, "audit", pattern, "--json")).Entries {
		actions = append(actions, entry.Action+" "+entry.Stack)
	}
	return actions
}

func TestAStacksAuditLogFollowsItAcrossRenames(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := emptyAt(t, location)
		exporttest.Apply(s.Client, "acme/a/first", 1).Is(http.StatusOK)
		env.succeeds(t, "rename", "acme/a/first", "acme/a/second")
		env.succeeds(t, "rename", "acme/a/second", "acme/b/third")
		env.succeeds(t, "create", "acme/a/first")
		env.succeeds(t, "freeze", "acme/a/first", "--reason", "another stack")

		actions := env.actionsOn(t, "acme/b/third")
		require.Subset(t, actions, []string{"state.write acme/a/first", "stack.rename acme/a/second", "stack.rename acme/b/third"})
		require.NotContains(t, actions, "stack.freeze acme/a/first")
		require.Contains(t, env.actionsOn(t, "acme/a/first"), "stack.freeze acme/a/first")
	})
}

func TestOnlyTheAuditEntriesOfReadsExpire(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := emptyAt(t, location)
		use := func(serial int) {
			exporttest.Apply(s.Client, network, serial).Is(http.StatusOK)
			terraformAt(s).Get("/tf/" + network).Is(http.StatusOK)
			s.As("stk_wrong").Get("/api/user").Is(http.StatusUnauthorized)
		}
		use(1)
		env.succeeds(t, "gc", "--audit-keep-reads", "1s", "--dry-run")
		s.Clock.Advance(31 * period.Day)
		use(2)
		require.NoError(t, s.Store.Upkeep.NewRetainer(upkeep.Collection{}).Tend(t.Context()))
		require.Len(t, s.Audit(audit.ReadState), 2)

		require.NoError(t, s.Store.Upkeep.NewRetainer(upkeep.Collection{KeepReads: 30 * period.Day}).Tend(t.Context()))
		require.Len(t, s.Audit(audit.ReadState), 1)
		require.Len(t, s.Audit(audit.WriteState), 2)
		require.Len(t, s.Audit(audit.FailSignIn), 2)
	})
}

func TestAnOldSecretCannotRotateItsWayBackIn(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	leaked := as(s, s.NewToken("lead", auth.Admin, "acme/*/*"))
	fresh := as(s, strings.TrimSpace(env.succeeds(t, "token", "rotate", "lead")))
	leaked.fails(t, exitFailed, "use the new one", "token", "rotate", "lead")
	fresh.succeeds(t, "token", "rotate", "lead")
}
