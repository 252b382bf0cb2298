// Package storetest gives tests real stores, on SQLite and, where there is one, on Postgres.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption/keyfile"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
)

// PostgresVariable holds the URL of a Postgres in which tests may create schemas. `make test` starts one and sets it.
const PostgresVariable = "STATEKEEP_TEST_POSTGRES"

// Each runs test in parallel on each kind of store, with a place for a new one.
func Each(t *testing.T, test func(t *testing.T, location store.Location)) {
	t.Helper()
	On(t, "sqlite", SQLite, test)
	On(t, "postgres", Postgres, test)
	On(t, "postgres+disk", PostgresWithLedger, test)
}

// OneOrEach is [Each] for a slow test. Outside `make test-long` it tries one kind of store: Postgres with a ledger,
// or SQLite where there is no Postgres.
func OneOrEach(t *testing.T, test func(t *testing.T, location store.Location)) {
	t.Helper()
	switch {
	case longtest.On():
		Each(t, test)
	case HasPostgres():
		On(t, "postgres+disk", PostgresWithLedger, test)
	default:
		On(t, "sqlite", SQLite, test)
	}
}

// HasPostgres reports whether [PostgresVariable] is set.
func HasPostgres() bool { return os.Getenv(PostgresVariable) != "" }

// On runs test as a parallel subtest, on one kind of store.
func On(t *testing.T, name string, place func(testing.TB) store.Location, test func(*testing.T, store.Location)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, place(t))
	})
}

// SQLite returns a place for an embedded store.
func SQLite(t testing.TB) store.Location {
	t.Helper()
	return store.Location{Data: filepath.Join(t.TempDir(), "data")}
}

// Postgres returns a place for a store in a new schema, with its blobs in the database. Without a Postgres, it skips.
func Postgres(t testing.TB) store.Location {
	t.Helper()
	server := os.Getenv(PostgresVariable)
	if server == "" {
		t.Skip("there is no Postgres in " + PostgresVariable + "; `make test` starts one")
	}
	run := func(statement string) {
		connection, err := pgx.Connect(context.Background(), server)
		require.NoError(t, err)
		defer connection.Close(context.Background())
		_, err = connection.Exec(context.Background(), statement)
		require.NoError(t, err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	run("CREATE SCHEMA " + schema)
	t.Cleanup(func() { run("DROP SCHEMA " + schema + " CASCADE") })

	address, err := url.Parse(server)
	require.NoError(t, err)
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return store.Location{Database: address.String(), Key: NewKey(t)}
}

// PostgresWithLedger is [Postgres] with the blobs outside the database, where they keep a ledger.
func PostgresWithLedger(t testing.TB) store.Location {
	t.Helper()
	location := Postgres(t)
	location.Blobs = "file://" + t.TempDir()
	return location
}

// SQLiteWithLedger is [SQLite] with the blobs and the key outside the data folder, where they outlive the catalog.
func SQLiteWithLedger(t testing.TB) store.Location {
	t.Helper()
	location := SQLite(t)
	location.Blobs = "file://" + t.TempDir()
	location.Key = NewKey(t)
	return location
}

// EachWithLedger runs test in parallel on both catalogs, with the blobs in a folder of their own.
func EachWithLedger(t *testing.T, test func(t *testing.T, location store.Location)) {
	t.Helper()
	On(t, "sqlite", SQLiteWithLedger, test)
	On(t, "postgres", PostgresWithLedger, test)
}

// NewKey returns the URL of a new key file.
func NewKey(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, keyfile.Create(path))
	return "file://" + path
}

// Open opens a store, which it creates if need be, until the test ends.
func Open(t testing.TB, location store.Location, options store.Options) *store.Store {
	t.Helper()
	options.Create = true
	opened, err := store.Open(t.Context(), location, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	return opened
}

// A Clock moves a catalog's time forward.
type Clock struct{ offset atomic.Int64 }

// Advance lets time pass.
func (c *Clock) Advance(by time.Duration) { c.offset.Add(int64(by)) }

// Offset is for [store.Options].
func (c *Clock) Offset() time.Duration { return time.Duration(c.offset.Load()) }

// NewAgeKey returns the URLs of a new age identity's file, and of its recipient.
func NewAgeKey(t testing.TB) (identityURL, recipientURL string) {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "identity.txt")
	require.NoError(t, os.WriteFile(path, []byte("# created: today\n"+identity.String()+"\n"), 0o600))
	return "age://" + path, "age://" + identity.Recipient().String()
}

// The storage account of every stand-in for Azure.
const (
	AzureAccount = "testaccount"
	AzureKey     = "dGVzdHNlY3JldA=="
)

// CloudEnvironment has the credentials of every test server, and keeps the SDKs from looking for others, or for a
// metadata server.
var CloudEnvironment = []string{
	"AWS_ACCESS_KEY_ID=testkey", "AWS_SECRET_ACCESS_KEY=testsecret", "AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_PROFILE=", "AWS_REGION=",
	"AWS_DEFAULT_REGION=", "AWS_CA_BUNDLE=",
	"GCE_METADATA_HOST=127.0.0.1:1", "GOOGLE_APPLICATION_CREDENTIALS=" + os.DevNull, "GOOGLE_CREDENTIALS=",
	"GOOGLE_OAUTH_ACCESS_TOKEN=",
	"AZURE_STORAGE_ACCOUNT=" + AzureAccount, "AZURE_STORAGE_KEY=" + AzureKey, "AZURE_STORAGE_SAS_TOKEN=",
	"AZURE_STORAGE_CONNECTION_STRING=", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
}

// UseCloudEnvironment sets CloudEnvironment, and then more settings, until the test ends.
func UseCloudEnvironment(t *testing.T, more ...string) {
	t.Helper()
	for _, setting := range slices.Concat(CloudEnvironment, more) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Setenv puts settings of the form NAME=VALUE in the environment for good. It is for a TestMain.
func Setenv(settings []string) error {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
