package storage_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

func production(t *testing.T) (store.Location, services.S3) {
	t.Helper()
	location, minio := storetest.Postgres(t), services.StartMinIO(t, false)
	location.Blobs = minio.URL(minio.Address, "statekeep")
	return location, minio
}

func TestAnUpdateOutlivesEachReplicaBehindPgBouncer(t *testing.T) {
	t.Parallel()
	location, _ := production(t)
	location.Database = services.StartPgBouncer(t, location.Database)
	replicas := []*binarytest.Server{binarytest.Prepare(t, pulumitest.Statekeep, location),
		binarytest.Prepare(t, pulumitest.Statekeep, location)}
	for _, awaitStart := range []func(){replicas[0].Launch(), replicas[1].Launch()} { // together, on an empty database
		awaitStart()
	}
	var turn atomic.Int32
	urls := []string{replicas[0].URL, replicas[1].URL}
	p := pulumitest.NewProject(t, servertest.Proxy(t, func(http.ResponseWriter, *http.Request) string {
		return urls[turn.Add(1)%2]
	}))
	p.Run("stack", "init", "dev")
	p.Run("config", "set", "--secret", "password", "hunter2")

	program := fakecloud.Chain(13)
	program.SecretConfig = "password"
	p.Declare(program)
	holds := []*fakecloud.Hold{p.Cloud.Hold("r2"), p.Cloud.Hold("r4"), p.Cloud.Hold("r6"), p.Cloud.Hold("r8"),
		p.Cloud.Hold("r10")}
	up := p.Start("up", "--skip-preview")
	up.Await(holds[0].Reached)
	for i, next := range holds[1:] {
		// The CLI works through two creates with one replica dead, which still gets every other request.
		holds[i].Release()
		replicas[i%2].Kill()
		up.Await(next.Reached)
		replicas[i%2].Start()
	}
	holds[len(holds)-1].Release()
	up.Succeeds()

	require.Equal(t, 13, p.Cloud.Creates())
	require.Equal(t, p.Cloud.IDs(), p.State().IDs())
	require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets"))
	require.Contains(t, statekeep(t, location).Run("verify"), "Nothing is damaged")
}

func TestWithoutPatienceAnOutageGives503AndServiceResumesByItself(t *testing.T) {
	t.Parallel()
	location, minio := production(t)
	links := map[string]*services.Link{"bucket": services.NewLink(t, minio.Address)}
	links["catalog"], location.Database = services.LinkTo(t, location.Database)
	location.Blobs = minio.URL(links["bucket"].Address, "statekeep")
	server := binarytest.NewServer(t, pulumitest.Statekeep, location, "STATEKEEP_PATIENCE=0")
	tf := servertest.NewClient(t, server.URL).WithPassword(servertest.Token)
	tf.Post(address, state).Is(http.StatusOK)

	for part, link := range links {
		link.Cut()
		for _, refused := range []servertest.Response{
			tf.Get("/readyz"), tf.Get(address), tf.Get("/tf/acme/net/unknown"), tf.Do("LOCK", address, `{"ID":"1"}`),
			tf.Post(address, `{"version":4,"serial":2,"lineage":"l"}`),
		} {
			refused.Fails(http.StatusServiceUnavailable, "the "+part+" is unavailable")
		}
		tf.Get("/healthz").Is(http.StatusOK)
		link.Mend()
		require.Eventually(t, func() bool {
			return tf.Get("/readyz").Status == http.StatusOK
		}, time.Minute, 10*time.Millisecond)
		require.Equal(t, state, tf.Get(address).Body)
	}
}

func TestRotateAndLoseTheCatalogWithTheRealCLI(t *testing.T) {
	t.Parallel()
	location, _ := production(t)
	vault := []string{"VAULT_ADDR=" + services.StartVault(t).URL, "VAULT_TOKEN=" + services.VaultToken}
	keyFile := location.Key
	server := binarytest.NewServer(t, pulumitest.Statekeep, location, vault...)
	p := pulumitest.NewProject(t, server.URL)
	p.Run("stack", "init", "dev")
	p.Run("config", "set", "--secret", "password", "hunter2")
	program := fakecloud.Things(3)
	program.SecretConfig = "password"
	p.Up(program)

	admin := statekeep(t, location, vault...)
	identity, recipient := storetest.NewAgeKey(t)
	admin.Run("keys", "add", "hashivault://first")
	admin.Run("keys", "add", recipient)
	require.Contains(t, admin.Run("keys", "rotate"), "generation 2")
	program.Resources[0].Value = "changed"
	p.Up(program)
	require.Contains(t, admin.Run("keys", "remove", keyFile), "no longer opens")
	before := p.Run("stack", "history", "--json")
	server.Kill()

	rebuilt := storetest.Postgres(t)
	rebuilt.Blobs, rebuilt.Key = location.Blobs, identity
	require.Contains(t, statekeep(t, rebuilt).Fail("serve", "--listen", "127.0.0.1:0"), "statekeep recover")
	statekeep(t, rebuilt).Run("recover", "--blobs-are-current")
	rebuilt.Key = "hashivault://first"
	moved := binarytest.NewServer(t, pulumitest.Statekeep, rebuilt, vault...)

	p.Env = append(p.Env, "PULUMI_BACKEND_URL="+moved.URL)
	p.Run("stack", "select", "dev")
	require.Equal(t, before, p.Run("stack", "history", "--json"))
	p.Run("preview", "--expect-no-changes")
	require.Equal(t, "hunter2\n", p.Run("config", "get", "password"))
	require.Contains(t, p.Run("stack", "export", "--version", "1", "--show-secrets"), "hunter2")
}

func TestAPostgresCatalogRestoredFromADumpUnderARunningServerHeals(t *testing.T) {
	t.Parallel()
	location, _ := production(t)
	server := binarytest.NewServer(t, pulumitest.Statekeep, location)
	tf := servertest.NewClient(t, server.URL).WithPassword(servertest.Token)
	tf.Post(address, state).Is(http.StatusOK)

	database, err := url.Parse(location.Database)
	require.NoError(t, err)
	schema := database.Query().Get("search_path")
	database.RawQuery = ""
	programs, dump := filepath.Dir(tools.Postgres.Require(t)), filepath.Join(t.TempDir(), "dump")
	(&binarytest.Program{T: t, Path: filepath.Join(programs, "pg_dump")}).
		Run("-Fc", "-n", schema, "-f", dump, database.String())
	tf.Post("/tf/acme/net/later", state).Is(http.StatusOK)
	(&binarytest.Program{T: t, Path: filepath.Join(programs, "pg_restore")}).
		Run("--clean", "-1", "-d", database.String(), dump)

	require.Equal(t, state, tf.Get("/tf/acme/net/later").Body)
	statekeep(t, location).Run("verify")
}
