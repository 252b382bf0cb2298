package storage_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// A managedPostgres has the database "app", whose owner "app" is no superuser.
type managedPostgres struct {
	*services.Postgres
	t     *testing.T
	admin *pgx.Conn
}

func startManagedPostgres(t *testing.T, settings string) managedPostgres {
	t.Helper()
	storetest.Postgres(t) // Without a Postgres, this skips.
	server, err := services.StartPostgres(t.Context(), services.PostgresOptions{NoSync: true, Settings: settings})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop(context.Background())) })
	admin, err := pgx.Connect(t.Context(), server.URL)
	require.NoError(t, err)
	p := managedPostgres{Postgres: server, t: t, admin: admin}
	p.run("CREATE ROLE app LOGIN PASSWORD 'first'")
	p.run("CREATE DATABASE app OWNER app")
	return p
}

func (p managedPostgres) run(statement string) {
	p.t.Helper()
	_, err := p.admin.Exec(p.t.Context(), statement)
	require.NoError(p.t, err)
}

func (p managedPostgres) location(query string) store.Location {
	return store.Location{Database: "postgres://app@" + p.Address + "/app?" + query, Key: storetest.NewKey(p.t)}
}

// dropConnections spares a test the minute after which a server replaces them.
func (p managedPostgres) dropConnections() {
	p.run("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = 'app'")
}

func (p managedPostgres) connections() (count int) {
	row := p.admin.QueryRow(p.t.Context(), "SELECT COUNT(*) FROM pg_stat_activity WHERE usename = 'app'")
	assert.NoError(p.t, row.Scan(&count))
	return count
}

func write(t *testing.T, server *binarytest.Server, stack string, serial int) servertest.Response {
	return exporttest.Apply(servertest.NewClient(t, server.URL), stack, serial)
}

func TestARotatedPasswordIsTakenUp(t *testing.T) {
	t.Parallel()
	p := startManagedPostgres(t, "")
	require.NoError(t, p.Reconfigure(t.Context(), map[string]string{
		"pg_hba.conf": "host all postgres 127.0.0.1/32 trust\nhost all app 127.0.0.1/32 scram-sha-256\n",
	}))
	p.admin = reconnect(t, p)
	key := storetest.NewKey(t)
	for parameter, layout := range map[string]string{"passfile": "*:*:*:app:%s\n", "password_file": "\ufeff%s\r\n"} {
		file := filepath.Join(t.TempDir(), "secret")
		rotate := func(password string) {
			p.run(fmt.Sprintf("ALTER ROLE app PASSWORD '%s'", password))
			require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, layout, password), 0o600))
			p.dropConnections()
		}
		location := p.location("sslmode=disable&" + parameter + "=" + file)
		location.Key = key
		rotate("before")
		server := binarytest.NewServer(t, pulumitest.Statekeep, location)
		write(t, server, "acme/"+parameter+"/a", 1).Is(http.StatusOK)
		rotate("after")
		write(t, server, "acme/"+parameter+"/a", 2).Is(http.StatusOK)
		server.Kill()

		opened := storetest.Open(t, location, store.Options{})
		p.run("ALTER ROLE app PASSWORD 'not in the file yet'")
		opened.Catalog.Reconnect()
		_, err := opened.Catalog.Now(t.Context())
		require.ErrorIs(t, err, fault.Transient, "requests wait for the file")
		_, err = store.Open(t.Context(), location, store.Options{})
		require.Equal(t, fault.Unavailable, fault.KindOf(err), "a password that has never worked is a mistake")
	}

	_, err := store.Open(t.Context(), p.location("password_file=/no/such/file"), store.Options{})
	require.ErrorIs(t, err, fault.Invalid)
	require.ErrorContains(t, err, "/no/such/file")
}

func reconnect(t *testing.T, p managedPostgres) *pgx.Conn {
	t.Helper()
	admin, err := pgx.Connect(t.Context(), p.URL)
	require.NoError(t, err)
	return admin
}

func TestRotatedCertificatesAreTakenUp(t *testing.T) {
	t.Parallel()
	p, client, authority := startManagedPostgres(t, ""), t.TempDir(), t.TempDir()
	content := func(file string) string {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		return string(text)
	}
	// Each side trusts only the other's newest certificate.
	rotate := func() (query string) {
		serverCert, serverKey := servertest.WriteCertificate(t, authority, "database")
		clientCert, clientKey := servertest.WriteCertificate(t, client, "app")
		require.NoError(t, p.Reconfigure(t.Context(), map[string]string{
			"server.crt": content(serverCert), "server.key": content(serverKey), "clients.crt": content(clientCert),
			"postgresql.auto.conf": "ssl = on\nssl_ca_file = 'clients.crt'\n",
			"pg_hba.conf":          "hostssl all app 127.0.0.1/32 cert\n",
		}))
		return fmt.Sprintf("sslmode=verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s", serverCert, clientCert, clientKey)
	}
	server := binarytest.NewServer(t, pulumitest.Statekeep, p.location(rotate()))
	write(t, server, "acme/net/a", 1).Is(http.StatusOK)
	rotate()
	write(t, server, "acme/net/a", 2).Is(http.StatusOK)
}

// The smallest instance of Cloud SQL allows 25 connections.
func TestFortyWritersOnTwoReplicasOfASmallDatabase(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setting string
		// most is how many connections the two replicas may have between them.
		most       int
		leavesRoom bool
	}{"by default": {"", 14, true}, "with the fewest": {"5", 10, true}, "with too many": {"25", 22, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startManagedPostgres(t, "-c max_connections=25")
			location := p.location("sslmode=disable")
			location.Blobs = "file://" + t.TempDir()
			// Without patience, only a queue can keep a request from failing.
			env := []string{"STATEKEEP_DATABASE_CONNECTIONS=" + c.setting, "STATEKEEP_PATIENCE=0"}
			replicas := []*binarytest.Server{
				binarytest.NewServer(t, pulumitest.Statekeep, location, env...),
				binarytest.NewServer(t, pulumitest.Statekeep, location, env...),
			}
			var writers, firstRounds sync.WaitGroup
			var isOver atomic.Bool
			for i := range 40 {
				firstRounds.Add(1)
				writers.Go(func() {
					for serial := 1; !isOver.Load(); serial++ {
						answer := write(t, replicas[i%2], fmt.Sprint("acme/net/s", i), serial)
						assert.Equal(t, http.StatusOK, answer.Status, answer.Body)
						if serial == 3 {
							firstRounds.Done()
						}
					}
				})
			}
			firstRounds.Wait()
			assert.LessOrEqual(t, p.connections(), c.most)
			if c.leavesRoom {
				assert.NoError(t, statekeep(t, location, env...).Start("backup", "create", t.TempDir()).Wait())
			}
			isOver.Store(true)
			writers.Wait()
			replicas[0].Signal(syscall.SIGTERM)
			require.NoError(t, replicas[0].Wait())
			require.Equal(t, !c.leavesRoom, strings.Contains(replicas[0].Stderr(), "--database-connections"), "a warning")
		})
	}
}
