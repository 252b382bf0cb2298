package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// twoVersions gives net/prod a version with the subnets a and b, and one in which a has changed and c has replaced b.
// Everything that a user could have chosen holds an escape sequence.
func twoVersions(t *testing.T) (environment, *servertest.Server) {
	t.Helper()
	env, s := remote(t)
	for serial, names := range [][2]string{{"old", "b"}, {"new", "c"}} {
		state := fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","outputs":{"o\u001b":{"value":%[2]q,"type":"string"}},"resources":[
			{"mode":"managed","provider":"provider.t","type":"subnet","name":"a","instances":[{"attributes":{"id":"id-a","k\u001b":"%[4]s %[2]s\u009b %[4]s"}}]},
			{"mode":"managed","provider":"provider.t","type":"subnet","name":"%[3]s\u001b","instances":[{"attributes":{"id":"id-%[3]s\u001b"}}]}]}`, serial, names[0], names[1], strings.Repeat("x", 200))
		require.Zero(t, env.runWith(t, input{text: state}, "import", "net/prod", "-").status)
	}
	return env, s
}

func TestWhatTheCommandsPrint(t *testing.T) {
	env, s := twoVersions(t)
	long := func(word string) string {
		return "…" + strings.Repeat("x", 19) + " " + word + `\u009b ` + strings.Repeat("x", 75) + "…"
	}
	require.Equal(t, `organization/net/prod, from version 1 to 2:

~ subnet.a (id-a)
    ~ attributes["k\u001b"]: `+long("old")+` => `+long("new")+`
- subnet.b\x1b (id-b\x1b)
+ subnet.c\x1b (id-c\x1b)
~ outputs
    ~ ["o\u001b"]: "old" => "new"

Resources: 1 added, 1 removed, 1 changed.
`, env.succeeds(t, "diff", "net/prod", "1"))

	s.WithPassword(servertest.Token).
		Do("LOCK", "/tf/organization/net/prod", `{"ID":"7","Who":"eve\u001b","Operation":"apply"}`).Is(http.StatusOK)
	require.Contains(t, env.succeeds(t, "freeze", "net/prod", "--reason", "why"), "One run may still finish")
	env.succeeds(t, "protect", "net/prod")
	for want, args := range map[string][]string{
		`\norganization/net/prod +terraform +2 +2 +\S+ \S+ +frozen,locked,protected\n$`: {"stacks"},
		`\norganization/net/prod +admin \(eve\\x1b\) +127.0.0.1 +apply +\d+s +- +7\n$`:  {"locks"},
		`\n2 +import +admin .* changed +subnet.a +attributes.*\n1 +import +admin .* added .* id-a\n$`: {"blame",
			"net/prod", "a"},
		`\norganization/net/prod +subnet.c\\x1b +subnet +id-c\\x1b +-\n$`: {"search",
			"ID-C"},
		`^Nothing matches in 1 stack.\n$`: {"search",
			"id-b"},
		`\n1 +import .* 2 \(\+2\) .*\n\nLocked: .*\n\nFrozen by admin since .*: why\n`: {"history",
			"net/prod"},
		`nothing will manage them:\n  subnet.c\\x1b \(id-c\\x1b\) drops out`: {"rollback",
			"net/prod", "--to=1", "--dry-run"},
		`^organization/net/prod was not held`: {"accept",
			"net/prod"},
	} {
		text := env.succeeds(t, args...)
		require.Regexp(t, want, text)
		require.NotContains(t, text, "\x1b")
		require.True(t, json.Valid([]byte(env.succeeds(t, append(args, "--json")...))), args)
	}
	env.fails(t, exitFailed, "statekeep search", "blame", "net/prod", "nothing")
}

func TestARollbackAsksFirst(t *testing.T) {
	env, s := twoVersions(t)
	for _, c := range []struct {
		in     input
		status int
		says   string
	}{
		{input{text: "yes\n"}, exitUsage, "--yes"},
		{input{text: "y\n", typed: true}, exitFailed, "nothing was changed"},
		{input{typed: true}, exitFailed, "nothing was changed"},
	} {
		result := env.runWith(t, c.in, "rollback", "net/prod", "--to", "1")
		require.Equal(t, c.status, result.status)
		require.Contains(t, result.stdout, "+ subnet.b")
		require.Contains(t, result.stderr, c.says)
	}
	require.Contains(t, env.succeeds(t, "rollback", "net/prod", "--to", "2", "--yes"), "nothing to do")
	env.succeeds(t, "rollback", "net/prod", "--to", "1", "--yes", "--dry-run")
	require.Equal(t, 2, s.History("organization/net/prod").Stack.Version)

	result := env.runWith(t, input{text: "yes\r\n", typed: true}, "rollback", "net/prod", "--to", "1", "--json",
		"--reason", "because")
	require.Contains(t, result.stderr, "+ subnet.b")
	var report rollbackReport
	require.NoError(t, json.Unmarshal([]byte(result.stdout), &report))
	require.Equal(t, "Rolled back to version 1: because", report.Result.Version.Message)

	s.WithPassword(servertest.Token).Do("LOCK", "/tf/organization/net/prod", `{"ID":"7"}`).Is(http.StatusOK)
	result = env.run(t, "rollback", "net/prod", "--to", "2", "--yes")
	require.Equal(t, exitFailed, result.status)
	require.Contains(t, result.stderr, "statekeep unlock")
}

func TestImportNamesTheFileThatItCannotUse(t *testing.T) {
	env, s := remote(t)
	s.Stop()
	s.Config.MaxStateSize = 1 << 20
	s.Start()
	folder := t.TempDir()
	huge := filepath.Join(folder, "huge.json")
	require.NoError(t, os.WriteFile(huge, make([]byte, 32<<20), 0o600))
	env.fails(t, exitFailed, "huge.json: the request is larger than the limit of 1.0 MiB", "import", "a/b", huge)
	env.fails(t, exitFailed, "is a folder", "import", "a/b", folder)
	env.fails(t, exitFailed, "absent.json: no such file", "import", "a/b", "absent.json")
	env.fails(t, exitFailed, "standard input: the body is empty", "import", "a/b", "-")
}

func TestCompletion(t *testing.T) {
	env, s := twoVersions(t)
	s.Post("/api/stacks/acme/shop", `{"stackName":"old"}`).Is(http.StatusOK)
	s.Do(http.MethodDelete, "/api/stacks/acme/shop/old", "").Is(http.StatusNoContent)
	for want, args := range map[string][]string{
		`^net/prod\norganization/net/prod\n:`: {"history", ""},
		`^net/prod\n:`:                        {"freeze", "ne"},
		`^acme/shop/old\n:`:                   {"undelete", ""},
		`^2\timport, .*, 2 resources\n1\t`:    {"rollback", "net/prod", "--to", ""},
		`^1\t.*\n:`:                           {"diff", "net/prod", "2", "1"},
		`^:0\n`:                               {"import", "net/prod", ""},
	} {
		require.Regexp(t, want, env.succeeds(t, append([]string{"__complete"}, args...)...))
	}
	s.Stop()
	require.Regexp(t, `^:\d+\n$`, env.succeeds(t, "__complete", "history", ""))
}

func TestTheCommandsTellOfAWrongAccount(t *testing.T) {
	t.Parallel()
	env, s := remote(t)
	env.succeeds(t, "guard", "set", "net/*", "warn")
	require.Regexp(t, `organization/net/\* +guard +flag`, env.succeeds(t, "guard", "list"))
	env.succeeds(t, "create", "net/prod")
	for _, which := range []string{"before", "after"} {
		state, err := os.ReadFile("../../checkpoint/testdata/wrong-account-apply." + which + ".tfstate")
		require.NoError(t, err)
		s.WithPassword(servertest.Token).Post("/tf/organization/net/prod", string(state)).Is(http.StatusOK)
	}
	env.succeeds(t, "guard", "unset", "net/*")
	require.Regexp(t, `(?s)flagged\n.*123456789012.*210987654321`, env.succeeds(t, "stacks"))
	require.Contains(t, env.succeeds(t, "diff", "net/prod", "1"), "11 replaced")
	require.Regexp(t, `api-prod.* account 210987654321`, env.succeeds(t, "rollback", "net/prod", "--to", "1", "--dry-run"))
	require.Contains(t, env.succeeds(t, "rollback", "net/prod", "--to", "1", "--only-missing"), "lacks 11 resources")
	env.succeeds(t, "accept", "net/prod")
	require.NotContains(t, env.succeeds(t, "stacks"), "flagged")
}

func TestTaggingAStack(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	env.succeeds(t, "tag", dev, "layer=a=b", "plain", "--remove", "team")
	require.Equal(t, map[string]string{"layer": "a=b", "plain": ""}, s.History(dev).Stack.Tags)
	env.fails(t, exitUsage, "invalid tag name", "tag", dev, "two words=a")
	env.fails(t, exitUsage, "KEY=VALUE", "tag", dev)
}
