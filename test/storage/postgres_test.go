package storage_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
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
		most int
	}{"by default": {"", 14}, "with the fewest": {"5", 10}, "with too many": {"25", 22}} {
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
			var writers sync.WaitGroup
			writeRounds := func(from, to int) {
				for i := range 40 {
					writers.Go(func() {
						for serial := from; serial <= to; serial++ {
							answer := write(t, replicas[i%2], fmt.Sprint("acme/net/s", i), serial)
							assert.Equal(t, http.StatusOK, answer.Status, answer.Body)
						}
					})
				}
			}
			writeRounds(1, 3)
			writers.Wait()
			require.LessOrEqual(t, p.connections(), c.most)

			writeRounds(4, 6)
			backup := statekeep(t, location, env...).Start("backup", "create", t.TempDir())
			writers.Wait()
			backup.Succeeds()
		})
	}
}
