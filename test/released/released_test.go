// Package released_test opens what each release stored. Each folder in testdata was written by one, with the real
// clients, and is never written again.
package released_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/terraformtest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

const (
	// deployed has three updates, and killed one that is still running.
	deployed = "organization/shop/dev"
	killed   = "organization/shop/killed"
	network  = "organization/network/prod"
	password = "hunter2"
)

// A sample is one store of a release, with what its users kept beside it.
type sample string

func (s sample) path(name string) string { return filepath.Join(string(s), name) }

func (s sample) key() string { return "age://" + s.path("../identity.txt") }

func (s sample) read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(s.path(name))
	require.NoError(t, err)
	return string(text)
}

func eachRelease(t *testing.T, kind string, test func(*testing.T, sample)) {
	t.Helper()
	t.Parallel()
	folders, err := filepath.Glob("testdata/format-*/" + kind)
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		absolute, err := filepath.Abs(folder)
		require.NoError(t, err)
		t.Run(filepath.Base(filepath.Dir(folder)), func(t *testing.T) { test(t, sample(absolute)) })
	}
}

func TestAStoreOnSQLiteOpens(t *testing.T) {
	eachRelease(t, "sqlite", func(t *testing.T, s sample) {
		location := store.Location{Data: t.TempDir(), Key: s.key()}
		require.NoError(t, os.CopyFS(location.Data, os.DirFS(s.path("data"))))
		s.requireWhole(t, servertest.New(t, location), "in-progress")
	})
}

func TestAStoreOnPostgresOpens(t *testing.T) {
	eachRelease(t, "postgres", func(t *testing.T, s sample) {
		location := store.Location{Database: storetest.Postgres(t).Database, Key: s.key()}
		connection, err := pgx.Connect(t.Context(), location.Database)
		require.NoError(t, err)
		defer connection.Close(t.Context())
		_, err = connection.Exec(t.Context(), s.read(t, "dump.sql"))
		require.NoError(t, err)
		s.requireWhole(t, servertest.New(t, location), "in-progress")
	})
}

func TestADrillOfFormat1IsNoProofAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	folder, err := filepath.Abs("testdata/format-1/postgres")
	require.NoError(t, err)
	location := store.Location{Database: storetest.Postgres(t).Database, Key: sample(folder).key()}
	connection, err := pgx.Connect(t.Context(), location.Database)
	require.NoError(t, err)
	defer connection.Close(t.Context())
	_, err = connection.Exec(t.Context(), sample(folder).read(t, "dump.sql")+`;
		DELETE FROM outcomes;
		INSERT INTO outcomes (action, passed, at, detail) VALUES
			('backup.create', true, 1, 'made'), ('backup.drill', true, 2, 'drilled'), ('store.verify', false, 3, 'damaged')`)
	require.NoError(t, err)

	diagnosis, err := servertest.New(t, location).API().Examine(t.Context())
	require.NoError(t, err)
	require.Equal(t, "made", diagnosis.Backup.Pass.Detail)
	require.Nil(t, diagnosis.Drill.Pass)
	require.Equal(t, "drilled", diagnosis.Drill.Unproven.Detail)
	require.Equal(t, "damaged", diagnosis.Verify.Failure.Detail)
}

func TestABackupRestoresToBoth(t *testing.T) {
	eachRelease(t, "sqlite", func(t *testing.T, s sample) {
		storetest.Each(t, func(t *testing.T, location store.Location) {
			statekeepOn(t, location).Run("backup", "restore", s.path("store.backup"), "--backup-key", s.key())
			server := servertest.New(t, location)
			for _, stack := range []string{deployed, killed, network} {
				_, err := server.API().Accept(t.Context(), stack, true)
				require.NoError(t, err)
			}
			_, err := server.API().ResumeTokens(t.Context(), client.ResumeRequest{})
			require.NoError(t, err)
			s.requireWhole(t, server, "failed")
		})
	})
}

func statekeepOn(t *testing.T, location store.Location) *binarytest.Program {
	t.Helper()
	return &binarytest.Program{T: t, Path: pulumitest.Statekeep, Env: binarytest.Settings(location)}
}

// pictureOf has the start and the digest of all that a client can read of each version.
func pictureOf(t *testing.T, server *servertest.Server) string {
	t.Helper()
	var picture strings.Builder
	for _, text := range exporttest.Picture(t, server.Client, deployed, network) {
		text = strings.Replace(text, " write saved ", " write succeeded ", 1) // The samples have format 1's word.
		fmt.Fprintf(&picture, "%s %.40q\n", pack.DigestOf([]byte(text)), text)
	}
	return picture.String()
}

// requireWhole reads all of the store, and then goes on working in it. killedAs is how Pulumi lists the killed update.
func (s sample) requireWhole(t *testing.T, server *servertest.Server, killedAs string) {
	t.Helper()
	require.Equal(t, s.read(t, "picture.txt"), pictureOf(t, server))
	require.GreaterOrEqual(t, server.Count(`objects WHERE base_id IS NOT NULL`), 2, "deltas")
	require.Contains(t, statekeepOn(t, server.Location).Run("verify"), "Nothing is damaged")
	token := s.read(t, "token.txt")
	server.As(token).Get("/api/statekeep/v1/tokens").Is(http.StatusForbidden)
	hasRule := filepath.Base(filepath.Dir(string(s))) != "format-1" // That format has no standing rules.
	require.Equal(t, hasRule, server.History(network).Stack.Protected)

	p := pulumitest.NewProject(t, server.URL, "PULUMI_ACCESS_TOKEN="+token)
	p.WriteFile("Pulumi.dev.yaml", s.read(t, "Pulumi.dev.yaml"))
	p.Run("stack", "select", "dev")
	require.Equal(t, password+"\n", p.Run("config", "get", "password"))
	require.Equal(t, password+"\n", p.Run("stack", "output", "secret", "--show-secrets"))
	p.Declare(shop(3))
	p.Run("preview", "--expect-no-changes")
	p.Up(shop(4))
	require.Equal(t, 1, p.Cloud.Creates())

	p.Run("stack", "select", "killed")
	require.Contains(t, p.Run("stack", "history", "--json"), `"result": "`+killedAs+`"`)
	_, err := server.API().Unlock(t.Context(), killed, client.UnlockRequest{})
	require.NoError(t, err)
	saved := p.State("--version", "1")
	require.Len(t, saved.IDs(), 1)
	require.Equal(t, []string{"creating r1"}, saved.Pending())

	m := networkAt(t, server.URL, 2)
	m.Run("plan", "-detailed-exitcode")
	m.Write("main.tf", networkOf(3))
	require.Contains(t, m.Run("apply", "-auto-approve"), "1 added, 0 changed, 0 destroyed")
}

func shop(things int) fakecloud.Program {
	program := fakecloud.Things(things)
	program.Resources[0].Value, program.SecretConfig = exporttest.Bulk(), "password"
	return program
}

func networkOf(subnets int) string {
	return fmt.Sprintf("resource \"terraform_data\" \"vpc\" { input = %q }\nresource \"terraform_data\" \"subnet\" "+
		"{ count = %d }\n", exporttest.Bulk(), subnets)
}

func networkAt(t *testing.T, url string, subnets int) *terraformtest.Module {
	t.Helper()
	m := terraformtest.New(t, tools.Terraform)
	m.UseBackend(url+"/tf/"+network, url+"/tf/"+network, "")
	m.Write("main.tf", networkOf(subnets))
	m.Run("init")
	return m
}
