package main

import (
	"context"
	"encoding/json"
	stdnet "net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

const teamState = "/tf/organization/net/prod"

func writeTeamState(s *servertest.Server, token string) servertest.Response {
	return s.WithPassword(token).Post(teamState, `{"version":4,"serial":1,"lineage":"`+auth.NewSecret()+`"}`)
}

func TestFromATokensCreationToItsRevocation(t *testing.T) {
	env, s := remote(t)
	printed := env.succeeds(t, "token", "create", "ci", "--role", "reader", "--on", "net/*", "--expires", "30d")
	require.Regexp(t, `^stk_[a-z2-7]{26}\n$`, printed)
	token := strings.TrimSpace(printed)
	env.fails(t, exitFailed, "called ci already", "token", "create", "ci", "--role", "admin", "--on", "*")
	require.Regexp(t, `\nci +machine +token:ci +reader on organization/net/\* +20\S+ \S+ +never`,
		env.succeeds(t, "token", "list"))

	writeTeamState(s, token).Is(http.StatusForbidden)
	grant := []string{"--token", "ci", "--role", "writer", "--on", "net/prod"}
	require.Equal(t, "token:ci is writer on organization/net/prod.\n",
		env.succeeds(t, append([]string{"grant", "add"}, grant...)...))
	writeTeamState(s, token).Is(http.StatusOK)
	s.WithPassword(token).Do("LOCK", teamState, `{"ID":"1"}`).Is(http.StatusOK)
	require.Regexp(t, `\ntoken:ci +writer +organization/net/prod +admin`, env.succeeds(t, "grant", "list"))
	env.succeeds(t, append([]string{"grant", "remove"}, grant...)...)
	env.fails(t, exitFailed, "there is no grant", append([]string{"grant", "remove"}, grant...)...)
	require.NotRegexp(t, "never|"+token, env.succeeds(t, "token", "list")+env.succeeds(t, "token", "list", "--json"))

	require.Regexp(t, `(?s)^Revoked:\n  ci\n.*still locked.*\n  organization/net/prod\n$`,
		env.succeeds(t, "token", "revoke", "ci"))
	env.fails(t, exitFailed, "no token called ci", "token", "revoke", "ci")
	env.fails(t, exitFailed, "unset STATEKEEP_ADMIN_TOKEN", "token", "revoke", "environment")
	require.Regexp(t, `^WHEN .*\n.* access.deny +token:ci +ci +127.0.0.1 +\w+ +organization/net/prod +state.write\n$`,
		env.succeeds(t, "audit", "net/*", "--token", "ci", "--action", "access", "--since", "1h"))
	require.Regexp(t, `(?s)grant.remove.*token.revoke.*older entries`, env.succeeds(t, "audit", "--limit", "2"))
}

func TestTeamCommandsRefuseWrongUsage(t *testing.T) {
	env, _ := remote(t)
	trust := "trust add a --issuer https://gitlab.com --audience a --role reader --on a/b"
	for phrase, line := range map[string]string{
		"say create, list, rotate, revoke or resume": "token",
		"is not a role":     "token create a --role owner --on a/b",
		`"on" not set`:      "token create a --role reader",
		"is not a pattern":  "token create a --role reader --on a",
		"--expires must":    "token create a --role reader --on a/b --expires 0",
		"at least one of":   "grant add --role reader --on a/b",
		"given twice":       trust + " --claim a=b --claim a=c",
		"is not a claim":    trust + " --claim a",
		"is not a time":     "audit --since yesterday",
		"go together":       "serve --tls-cert a",
		"--oidc-issuer:":    "serve --oidc-issuer example.com --oidc-client-id a",
		"not an address or": "serve --trusted-proxies proxy",
	} {
		env.fails(t, exitUsage, phrase, strings.Fields(line)...)
	}
	for phrase, line := range map[string]string{
		"would match anyone":    trust + " --claim ref=main",
		"not a name for":        "token create a/b --role reader --on a/b",
		"--webhook-allow":       "webhook add a http://127.0.0.2/",
		"is not an event":       "webhook add a http://127.0.0.1/ --event done",
		"about the whole store": "webhook add a http://127.0.0.1/ --event drill.failed --on a/b",
	} {
		env.fails(t, exitFailed, phrase, strings.Fields(line)...)
	}
}

// lines passes on each write.
type lines chan string

func (l lines) Write(text []byte) (int, error) {
	l <- string(text)
	return len(text), nil
}

func TestAuditFollowsUntilItIsInterrupted(t *testing.T) {
	env, s := remote(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, status := make(lines, 10), make(chan int)
	go func() {
		status <- run(ctx, process{args: []string{"audit", "--follow", "--json"}, getenv: func(name string) string {
			return env[name]
		}, stdout: output, stderr: output})
	}()
	for _, name := range []string{"first", "second"} {
		s.NewToken(name, auth.Reader, "*")
		var entry client.AuditEntry
		require.NoError(t, json.Unmarshal([]byte(<-output), &entry))
		require.Equal(t, name+", reader on *", entry.Detail)
	}
	interrupt()
	require.Zero(t, <-status)
}

func TestPlainHTTPBeyondLoopbackGetsAWarning(t *testing.T) {
	warning := func(address string, certificate *server.Certificate) string {
		return plainHTTPWarning(stdnet.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)),
			server.Config{Certificate: certificate})
	}
	require.Contains(t, warning("[::]:8642", nil), "plain HTTP")
	require.Contains(t, warning("10.0.0.1:8642", nil), "plain HTTP")
	require.Empty(t, warning("127.0.0.1:8642", nil)+warning("[::1]:8642", nil)+warning("[::]:8642",
		&server.Certificate{}))

	env := local(t)
	env["STATEKEEP_TLS_CERT"], env["STATEKEEP_TLS_KEY"] = servertest.WriteCertificate(t, t.TempDir(), "a")
	env.fails(t, exitFailed, "not a certificate and its unencrypted key", "serve", "--tls-key",
		env["STATEKEEP_TLS_CERT"])
	require.NoDirExists(t, env["STATEKEEP_DATA"])
	require.Contains(t, env.succeeds(t, "serve"), "pulumi login https://127.0.0.1:")
}

func TestAFailedBackupDrillOrVerifyIsAnnounced(t *testing.T) {
	env, s := remote(t)
	env["STATEKEEP_DATA"] = s.Location.Data
	writeTeamState(s, servertest.Token).Is(http.StatusOK)
	receiver, scoped := s.NewReceiver(client.WebhookRequest{Name: "all"}),
		s.NewReceiver(client.WebhookRequest{Name: "net", On: "net/*"})
	jobs := [][]string{{"backup", "create", t.TempDir()}, {"drill"}, {"verify"}}
	for _, job := range jobs {
		env.succeeds(t, job...)
	}
	require.Empty(t, receiver.Events(s))

	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.Equal(t, exitFailed, env.run(t, "backup", "create", filepath.Join(file, "below")).status)
	require.Equal(t, exitFailed, env.run(t, "drill", file).status)
	require.Equal(t, []webhook.Type{webhook.BackupFailed, webhook.DrillFailed}, receiver.Types(s))

	require.NoError(t, s.Store.Blobs.Delete(t.Context(), s.StateKey(1)))
	for _, job := range jobs {
		require.Equal(t, exitFailed, env.run(t, job...).status, job)
	}
	require.Equal(t, []webhook.Type{webhook.BackupFailed, webhook.DrillFailed, webhook.VerifyFailed}, receiver.Types(s))
	require.Empty(t, scoped.Events(s))
}

func TestTheTeamTravelsAndARestoredCopyIsQuiet(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, target store.Location) {
		_, s := remote(t)
		env, issuer := environment{"STATEKEEP_DATA": s.Location.Data}, identitytest.New(t, s.Clock.Offset)
		token, revoked := s.NewToken("ci", auth.Reader, "net/*"), s.NewToken("old", auth.Admin, "*")
		s.Grant("token:ci", auth.Writer, "net/prod")
		s.Revoke("old")
		s.Trust("jobs", issuer, auth.Writer, "net/*")
		receiver := s.NewReceiver(client.WebhookRequest{Name: "chat"})
		writeTeamState(s, token).Is(http.StatusOK) // its event is still to be sent
		backups := t.TempDir()
		env.succeeds(t, "backup", "create", backups)
		requireTeam := func(at *servertest.Server) {
			writeTeamState(at, token).Is(http.StatusOK)
			writeTeamState(at, issuer.Token(nil)).Is(http.StatusOK)
			writeTeamState(at, revoked).Fails(http.StatusUnauthorized, "revoked")
			at.WithPassword(token).Get("/tf/organization/other/prod").Fails(http.StatusForbidden)
		}

		restored := servertest.New(t, storetest.SQLite(t))
		squatter := restored.NewToken("ci", auth.Outputs, "a/b")
		require.Regexp(t, `(?s)token resume.*\n  ci\nSo are.*\n  jobs\n.*webhook resume.*\n  chat\n`,
			env.succeeds(t, "backup", "restore", backups, "--data", restored.Location.Data, "--backup-key",
				s.Location.KeyURL()))
		there := environment{"STATEKEEP_URL": restored.URL, "STATEKEEP_TOKEN": servertest.Token}
		there.succeeds(t, "accept", "*")
		for _, suspended := range []string{token, issuer.Token(nil)} {
			writeTeamState(restored, suspended).Fails(http.StatusForbidden, "statekeep token resume")
		}
		there.succeeds(t, "token", "resume")
		requireTeam(restored)
		writeTeamState(restored, squatter).Is(http.StatusUnauthorized)
		restored.Clock.Advance(time.Minute)
		require.Empty(t, receiver.Events(restored))
		require.Regexp(t, `\nchat +http://127.0.0.1:\d+ .* 1 +paused`, there.succeeds(t, "webhook", "list"))
		there.succeeds(t, "webhook", "resume", "chat")
		require.Len(t, receiver.Events(restored), 1)

		target.Key = storetest.NewKey(t)
		env.succeeds(t, migrateTo(target)...)
		moved := servertest.New(t, target)
		requireTeam(moved)
		require.Len(t, receiver.Events(moved), 3)
		require.Equal(t, 1, moved.Count(`outcomes WHERE verdict = 'passed'`))
	})
}
