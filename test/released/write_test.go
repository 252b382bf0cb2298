package released_test

import (
	"flag"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/tools"
)

var newFixture = flag.String("new-fixture", "", "write stores of today's format into this `folder` of testdata")

func TestWriteANewFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("runs only with -new-fixture")
	}
	folder, err := filepath.Abs(filepath.Join("testdata", *newFixture))
	require.NoError(t, err)
	require.NoDirExists(t, folder)
	identity, _ := storetest.NewAgeKey(t) // an age slot has no path in its URL
	sample(folder).copyIn(t, "identity.txt", strings.TrimPrefix(identity, "age://"))

	embedded, location := sample(filepath.Join(folder, "sqlite")), storetest.SQLite(t)
	location.Key = identity
	embedded.fill(t, location)
	// before its audit log has the backup's path
	require.NoError(t, os.CopyFS(embedded.path("data"), os.DirFS(location.Data)))
	statekeepOn(t, location).Run("backup", "create", embedded.path("store.backup"))

	inPostgres, location := sample(filepath.Join(folder, "postgres")), storetest.Postgres(t)
	location.Key = identity
	inPostgres.fill(t, location)
	inPostgres.write(t, "dump.sql", dump(t, location.Database))
}

func (s sample) write(t *testing.T, name, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(string(s), 0o700))
	require.NoError(t, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s sample) copyIn(t *testing.T, name, from string) {
	t.Helper()
	s.write(t, name, sample(filepath.Dir(from)).read(t, filepath.Base(from)))
}

func (s sample) fill(t *testing.T, location store.Location) {
	t.Helper()
	server := servertest.New(t, location)
	defer server.Stop()
	token, err := server.API().CreateToken(t.Context(), client.TokenRequest{Name: "ci", Role: "writer", On: "shop/*"})
	require.NoError(t, err)
	s.write(t, "token.txt", token.Secret)

	server.Do(http.MethodPut, client.Root+"/rules", `{"kind":"protect","on":"*/prod"}`).Is(http.StatusOK)

	p := pulumitest.NewProject(t, server.URL, "PULUMI_ACCESS_TOKEN="+token.Secret)
	p.Run("stack", "init", "dev")
	p.Run("config", "set", "password", password, "--secret")
	s.copyIn(t, "Pulumi.dev.yaml", filepath.Join(p.Dir, "Pulumi.dev.yaml"))
	p.Up(shop(1))
	statekeepOn(t, location).Run("keys", "rotate")
	p.Up(shop(2))
	p.Up(shop(3))

	m := networkAt(t, server.URL, 1)
	m.Run("apply", "-auto-approve")
	m.Write("main.tf", networkOf(2))
	m.Run("apply", "-auto-approve")

	p.Run("stack", "init", "killed")
	p.Declare(fakecloud.Chain(2))
	hold := p.Cloud.Hold("r1")
	running := p.Start("up", "--skip-preview")
	running.Await(hold.Reached)
	running.Kill()
	require.Positive(t, server.Count("journal_batches"))
	s.write(t, "picture.txt", pictureOf(t, server))
}

// dump returns what pg_dump writes of a test's schema, as statements for any schema.
func dump(t *testing.T, database string) string {
	t.Helper()
	address, err := url.Parse(database)
	require.NoError(t, err)
	schema := address.Query().Get("search_path")
	address.RawQuery = ""
	text, err := tools.Output(t.Context(), "", filepath.Join(filepath.Dir(tools.Postgres.Require(t)), "pg_dump"),
		"--schema", schema, "--inserts", "--no-owner", "--no-privileges", address.String())
	require.NoError(t, err)
	aboutTheSession := regexp.MustCompile(`(?m)^(--|\\|SET |CREATE SCHEMA|SELECT pg_catalog.set_config|$).*\n?`)
	const functionsComeFirst = "SET check_function_bodies = false;\n"
	return functionsComeFirst + strings.ReplaceAll(aboutTheSession.ReplaceAllString(text, ""), schema+".", "")
}
