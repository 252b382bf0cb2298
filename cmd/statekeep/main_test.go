package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

type environment map[string]string

type outcome struct {
	status         int
	stdout, stderr string
}

// stopAtBanner ends a server as soon as it has greeted.
type stopAtBanner struct {
	strings.Builder
	stop func()
}

func (s *stopAtBanner) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "ready at") {
		s.stop()
	}
	return s.Builder.Write(text)
}

// An input is what a command finds on its standard input.
type input struct {
	text  string
	typed bool
}

func (e environment) run(t *testing.T, args ...string) outcome {
	t.Helper()
	return e.runWith(t, input{}, args...)
}

func (e environment) runWith(t *testing.T, in input, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stdout, stderr := &stopAtBanner{stop: cancel}, &strings.Builder{}
	status := run(ctx, process{args, func(name string) string {
		return e[name]
	}, strings.NewReader(in.text), stdout, stderr, in.typed})
	return outcome{status, stdout.String(), stderr.String()}
}

func (e environment) succeeds(t *testing.T, args ...string) string {
	t.Helper()
	result := e.run(t, args...)
	require.Zero(t, result.status, result.stdout+result.stderr)
	return result.stdout
}

func (e environment) fails(t *testing.T, status int, phrase string, args ...string) {
	t.Helper()
	result := e.run(t, args...)
	require.Equal(t, status, result.status, result.stderr)
	require.Contains(t, result.stderr, phrase)
	require.Empty(t, result.stdout)
}

func local(t *testing.T) environment {
	t.Helper()
	return environment{"STATEKEEP_DATA": storetest.SQLite(t).Data, "STATEKEEP_LISTEN": "127.0.0.1:0"}
}

func authenticates(t *testing.T, env environment, token string) bool {
	t.Helper()
	_, err := storetest.Open(t, store.Location{Data: env["STATEKEEP_DATA"]},
		store.Options{}).Access.Authenticate(t.Context(), token, audit.Actor{})
	return err == nil
}

var tokenPattern = regexp.MustCompile(`stk_\w+`)

func TestTheFirstStartPrintsATokenOnceAndWarnsAboutTheKey(t *testing.T) {
	env := local(t)
	first, second := env.run(t, "serve"), env.run(t, "serve")
	require.True(t, authenticates(t, env, tokenPattern.FindString(first.stdout)))
	require.Regexp(t, `Created store .*\nWarning: the only key`, first.stderr)
	require.NotRegexp(t, tokenPattern, first.stderr+second.stdout+second.stderr)
	require.Contains(t, second.stderr, "Opened store")
	require.True(t, authenticates(t, env, strings.TrimSpace(env.succeeds(t, "admin-token"))))
}

func TestATokenFromTheEnvironmentIsNeitherPrintedNorStored(t *testing.T) {
	env := local(t)
	env[adminTokenVariable] = "stk_fromtheenvironment"
	require.NotRegexp(t, tokenPattern, env.succeeds(t, "serve"))
	require.False(t, authenticates(t, env, env[adminTokenVariable]))

	delete(env, adminTokenVariable)
	require.Regexp(t, tokenPattern, env.succeeds(t, "serve"), "or nobody could get in")
}

func TestOnlyServeMakesAStoreAndOnlyOnceItCanListen(t *testing.T) {
	env := local(t)
	env.fails(t, exitFailed, "there is no store here", "admin-token")
	env.fails(t, exitFailed, "there is no store here", "serve", "--no-init")
	busy := httptest.NewServer(nil)
	defer busy.Close()
	env.fails(t, exitFailed, "--listen", "serve", "--listen", busy.Listener.Addr().String())
	require.NoDirExists(t, env["STATEKEEP_DATA"])
}

func TestWrongUsageIsStatus2(t *testing.T) {
	for phrase, args := range map[string][]string{
		"unknown command":        {"sevre"},
		"say list, add":          {"keys"},
		"mean `statekeep drill`": {"backup", "drill"},
		"rollback STACK --to N":  {"rollback", "a/b", "1"},
		"not a URL":              {"health", "--listen=http://127.0.0.1:1"},
		"--to-key: a key's":      {"migrate", "--to-key=vault://k"},
		"is age://age1x":         {"verify", "--key=age1x"},
		"unknown flag":           {"serve", "--port=1"},
		"not a size":             {"serve", "--max-state-size=big"},
		"--public-url must":      {"serve", "--public-url=example.com"},
		"--log-level must":       {"serve", "--log-level=loud"},
		"needs --key":            {"serve", "--database=postgres://127.0.0.1/x"},
		"above zero":             {"gc", "--keep-versions=0"},
		"not a duration":         {"gc", "--keep-for=3months"},
		`"version" not set`:      {"pin", "a/b"},
		"hold, flag or off":      {"serve", "--guard=block"},
		"from 1 to 100":          {"serve", "--guard-percent=0"},
		"1 or more":              {"serve", "--guard-all=0"},
		`"to" not set`:           {"rollback", "a/b"},
		`"0" is not a version`:   {"export", "a/b", "--version=0"},
		`"v2" is not a version`:  {"diff", "a/b", "1", "v2"},
		"one line":               {"rollback", "a/b", "--to=1", "--reason=a\nb"},
		"not a pattern":          {"stacks", "shop"},
		"accepts 1 arg":          {"history"},
		"not a stack name":       {"history", "prod"},
		"none of the":            {"export", "a/b", "--version=1", "--refused=x"},
	} {
		local(t).fails(t, exitUsage, phrase, args...)
	}
	environment{"STATEKEEP_NO_INIT": "perhaps"}.fails(t, exitUsage, "STATEKEEP_NO_INIT", "serve")
}

func remote(t *testing.T) (environment, *servertest.Server) {
	t.Helper()
	s := servertest.New(t, storetest.SQLite(t))
	return environment{"STATEKEEP_URL": s.URL + "/", "STATEKEEP_TOKEN": servertest.Token + "\n"}, s
}

func TestFromAStuckLockToAPurge(t *testing.T) {
	const address, first, refused = "/tf/organization/net/prod", `{"version":4,"serial":1,"lineage":"l"}`,
		`{"version":4,"serial":2,"lineage":"l"}`
	env, s := remote(t)
	tf := s.WithPassword(servertest.Token)
	tf.Do("LOCK", address, `{"ID":"stuck","Operation":"apply","Who":"\u001b[2Jeve\tx\n"}`).Is(http.StatusOK)
	tf.Post(address+"?ID=stuck", first).Is(http.StatusOK)
	require.Contains(t, env.succeeds(t, "history", "net/prod"), `Locked: apply by \x1b[2Jeve\tx\n, as admin`)
	require.Contains(t, env.succeeds(t, "unlock", "net/prod"), "lock stuck")
	require.Contains(t, env.succeeds(t, "unlock", "net/prod"), "was not locked")
	tf.Post(address+"?ID=stuck", refused).Is(http.StatusConflict)

	var history client.History
	require.NoError(t, json.Unmarshal([]byte(env.succeeds(t, "history", "net/prod", "--json")), &history))
	id := history.Refused[0].ID
	require.Regexp(t, `^VERSION .*\n- +write +refused +admin \(.*eve.* serial 2 apply, ID `+id+
		`\n1 +write +saved +admin \(\\x1b\[2Jeve\\tx\\n\) .* serial 1 apply\n$`,
		env.succeeds(t, "history", "net/prod"))
	require.Equal(t, first, env.succeeds(t, "export", "net/prod"))
	require.Equal(t, refused, env.succeeds(t, "export", "net/prod", "--refused", id))
	env.fails(t, exitFailed, "no version 2", "export", "net/prod", "--version", "2")

	tf.Do(http.MethodDelete, address, "").Is(http.StatusOK)
	require.Contains(t, env.succeeds(t, "undelete", "net/prod"), "at version 1")
	tf.Do(http.MethodDelete, address, "").Is(http.StatusOK)
	env["STATEKEEP_YES"] = "true"
	env.fails(t, exitUsage, "--yes", "purge", "net/prod")
	env.succeeds(t, "purge", "net/prod", "--yes")
	env.fails(t, exitFailed, "does not exist", "history", "net/prod")
}

func TestFindingTheServer(t *testing.T) {
	_, s := remote(t)
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	home := t.TempDir()
	saved := fmt.Sprintf(`{"current":%q,"accounts":{%[1]q:{"accessToken":%q}}}`, s.URL, servertest.Token)
	require.NoError(t, os.WriteFile(filepath.Join(home, "credentials.json"), []byte(saved), 0o600))

	for _, env := range []environment{
		{"PULUMI_BACKEND_URL": s.URL, "PULUMI_ACCESS_TOKEN": servertest.Token},
		{"PULUMI_HOME": home},
		{"PULUMI_HOME": home, "STATEKEEP_URL": s.URL, "PULUMI_BACKEND_URL": "file://~",
			"PULUMI_ACCESS_TOKEN": "for another server"},
	} {
		require.Contains(t, env.succeeds(t, "history", "shop/dev"), "no versions yet")
	}

	tokens := make(chan string, 1)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
	}))
	defer other.Close()
	for phrase, env := range map[string]environment{
		"no server is set":  {"HOME": t.TempDir()},
		"there is no token": {"STATEKEEP_URL": s.URL, "HOME": t.TempDir()},
		"not valid":         {"STATEKEEP_URL": s.URL, "STATEKEEP_TOKEN": "wrong"},
		"cannot reach":      {"STATEKEEP_URL": "http://" + servertest.FreeAddress(t), "STATEKEEP_TOKEN": "x"},
		"postgres://db/x (from PULUMI_BACKEND_URL) is not a Statekeep": {"PULUMI_BACKEND_URL": "postgres://u:hunter2@db/x", "PULUMI_HOME": home},
		"(from STATEKEEP_URL) is not a Statekeep": {"STATEKEEP_URL": other.URL,
			"STATEKEEP_TOKEN": "private"},
	} {
		env.fails(t, exitFailed, phrase, "history", "shop/dev")
	}
	require.Empty(t, <-tokens)
}

func TestLookingAfterAStore(t *testing.T) {
	env, s := remote(t)
	env["STATEKEEP_DATA"] = s.Location.Data
	for serial := range 5 {
		s.WithPassword(servertest.Token).Post("/tf/organization/net/prod", fmt.Sprintf(
			`{"version":4,"serial":%d,"lineage":"l"}`, serial)).Is(http.StatusOK)
	}
	require.Contains(t, env.succeeds(t, "verify"), "Checked 5 versions and 0 secrets in 1 stack. Nothing is damaged.")

	require.Contains(t, env.succeeds(t, "pin", "net/prod", "--version", "3"), ": 3.")
	require.Regexp(t, `\n3 .* pinned `, env.succeeds(t, "history", "net/prod"))
	require.Contains(t, env.succeeds(t, "gc", "--keep-versions", "1", "--dry-run"),
		"Would remove from history, with a grace period of 7d for the blobs:\n"+
			"  organization/net/prod: 3 versions (1-2, 4)\n")
	require.Contains(t, env.succeeds(t, "unpin", "net/prod", "--version", "3"), ": none.")
	require.Contains(t, env.succeeds(t, "gc", "--keep-versions", "2", "--grace", "0"), "Deleted 3 objects")

	second := storetest.NewKey(t)
	env.fails(t, exitFailed, "the last slot", "keys", "remove", "file://"+s.Location.KeyFile())
	require.Contains(t, env.succeeds(t, "keys", "add", second), second)
	require.Contains(t, env.succeeds(t, "keys", "rotate", "--json"), `"generation": 2`)

	require.NoError(t, s.Store.Blobs.Delete(t.Context(), s.StateKey(5)))
	s.Stop()
	require.NoError(t, os.Remove(filepath.Join(s.Location.Data, "catalog.db")))
	env.fails(t, exitFailed, "statekeep recover", "verify")
	require.Contains(t, env.succeeds(t, "recover", "--key", second), "put back 2 versions")
	verified := env.run(t, "verify")
	require.Equal(t, exitFailed, verified.status)
	require.Regexp(t, `organization/net/prod is damaged:\n  version 5: .* missing .*\n  The last good version is 4.`,
		verified.stdout)
}

func TestVersionSaysWhatThisIs(t *testing.T) {
	require.Regexp(t, `^statekeep \S+, built with go\S+ for \w+/\w+\nIt opens catalogs up to schema [1-9]`,
		environment{}.succeeds(t, "version"))
	var shown build
	require.NoError(t, json.Unmarshal([]byte(environment{}.succeeds(t, "version", "--json")), &shown))
	require.Equal(t, ledger.Format, shown.BlobFormat)
	require.Contains(t, environment{}.succeeds(t, "--version"), shown.Version)
}

func TestHealthFollowsTheServer(t *testing.T) {
	certFile, keyFile := servertest.WriteCertificate(t, t.TempDir(), "state.example.com")
	certificate, err := server.LoadCertificate(certFile, keyFile)
	require.NoError(t, err)
	s := servertest.New(t, storetest.SQLite(t))
	env := environment{"STATEKEEP_LISTEN": strings.TrimPrefix(s.URL, "http://127.0.0.1")}
	env.succeeds(t, "health")

	s.Stop()
	env.fails(t, exitFailed, "no server answers", "health")
	s.Config.Certificate = certificate
	s.Start()
	env["STATEKEEP_TLS_CERT"] = certFile
	env.succeeds(t, "health")

	require.NoError(t, os.RemoveAll(filepath.Join(s.Location.Data, "blobs")))
	env.fails(t, exitFailed, "not ready: the blob folder is unavailable", "health")
}

func TestPulumisLoginIsInTheAccountsHome(t *testing.T) {
	account, err := user.Current()
	require.NoError(t, err)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PULUMI_HOME", "")
	require.Equal(t, filepath.Join(account.HomeDir, ".pulumi"), getenv("PULUMI_HOME"))
}
