package store_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/migrations"
)

// used makes a store and closes it.
func used(t *testing.T, location store.Location) store.Location {
	t.Helper()
	opened, err := store.Open(t.Context(), location, store.Options{Create: true})
	require.NoError(t, err)
	require.True(t, opened.Created)
	require.NoError(t, opened.Close())
	return location
}

func refused(t *testing.T, location store.Location, phrase string) {
	t.Helper()
	_, err := store.Open(t.Context(), location, store.Options{Create: true})
	require.ErrorContains(t, err, phrase)
}

func TestOnlyCreateMakesAStore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		_, err := store.Open(t.Context(), location, store.Options{})
		require.ErrorContains(t, err, "there is no store here")
		require.NoDirExists(t, location.Data)
		require.False(t, storetest.Open(t, used(t, location), store.Options{}).Created)
	})
}

func TestAWrongKeyStopsTheStart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		wrong := used(t, location)
		wrong.Key = storetest.NewKey(t)
		refused(t, wrong, "does not open this store")
		storetest.Open(t, location, store.Options{})
	})
}

func TestAMissingKeyIsNeverMadeAgain(t *testing.T) {
	location := used(t, storetest.SQLite(t))
	moved := filepath.Join(t.TempDir(), "moved.key")
	require.NoError(t, os.Rename(location.KeyFile(), moved))

	refused(t, location, "is missing")
	require.NoFileExists(t, location.KeyFile())

	location.Key = "file://" + moved
	require.False(t, location.IsBesideData(moved))
	storetest.Open(t, location, store.Options{})
}

func TestALostCatalogIsNotReplacedByAnEmptyOne(t *testing.T) {
	for name, lose := range map[string]func(string) error{
		"removed": os.Remove,
		"emptied": func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			location := used(t, storetest.SQLite(t))
			require.NoError(t, lose(filepath.Join(location.Data, "catalog.db")))
			refused(t, location, "the catalog is empty but the blobs hold a store")
			refused(t, location, "the catalog is empty but the blobs hold a store")
		})
	}
}

func TestAnOverwrittenCatalogIsCorrupt(t *testing.T) {
	location := used(t, storetest.SQLite(t))
	require.NoError(t, os.WriteFile(filepath.Join(location.Data, "catalog.db"), make([]byte, 8192), 0o600))
	refused(t, location, "the catalog is corrupt")
}

func TestTheBlobsMustBeTheCatalogsOwn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		used(t, location)
		location.Blobs = "file://" + t.TempDir()
		refused(t, location, "the blobs hold no store")
		location.Blobs = "file://" + filepath.Join(used(t, storetest.SQLite(t)).Data, "blobs")
		refused(t, location, "the blobs belong to store")
	})
}

func TestANewerSchemaIsRefusedEvenByAServerThatIsRunning(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		running := storetest.Open(t, location, store.Options{})
		require.NoError(t, running.Catalog.Write(t.Context(), func(tx *catalog.Tx) error {
			return tx.Exec(t.Context(), `INSERT INTO statekeep_schema (version_id, is_applied) VALUES ($1, true)`,
				migrations.Newest+1)
		}))
		message := fmt.Sprintf("the catalog has schema %d and this statekeep knows only %d: run a newer statekeep",
			migrations.Newest+1, migrations.Newest)
		refused(t, location, message)
		require.EqualError(t, running.Tend(t.Context()), message)
		require.EqualError(t, running.Ready(t.Context()), message)
		_, err := running.Access.NewAdminToken(t.Context(), audit.Actor{})
		require.EqualError(t, err, message)
		_, err = registry.All(t.Context(), running.Catalog)
		require.EqualError(t, err, message)
	})
}

func TestTheNewestSchemaIsThatOfTheLastMigration(t *testing.T) {
	files, err := fs.Glob(migrations.Files, "*.sql")
	require.NoError(t, err)
	require.Len(t, files, migrations.Newest)
}

func TestNewerBlobsAreRefusedAndNotRepaired(t *testing.T) {
	location := used(t, storetest.SQLite(t))
	path := filepath.Join(location.Data, "blobs", blobstore.MarkerKey)
	newer := fmt.Appendf(nil, `{"format":%d}`, ledger.Format+1)
	require.NoError(t, os.WriteFile(path, newer, 0o600))
	refused(t, location, "run a newer statekeep")
	for _, data := range []string{location.Data, t.TempDir()} {
		_, err := store.Open(t.Context(), store.Location{Data: data, Blobs: "file://" + filepath.Dir(path),
			Key: location.KeyURL()}, store.Options{Recover: true})
		require.ErrorContains(t, err, "run a newer statekeep")
	}
	marker, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, newer, marker)
}

func TestAPostgresThatTakesNoWritesIsRefused(t *testing.T) {
	location := used(t, storetest.Postgres(t))
	location.Database += "&default_transaction_read_only=on"
	refused(t, location, "read only connection")
}

func TestServersThatStartTogetherMakeOneStoreAndOneToken(t *testing.T) {
	location := storetest.Postgres(t)
	stores, tokens := make([]*store.Store, 4), make([]string, 4)
	var starts errgroup.Group
	for i := range stores {
		starts.Go(func() (err error) {
			if stores[i], err = store.Open(t.Context(), location, store.Options{Create: true}); err == nil {
				tokens[i], err = stores[i].Access.EnsureAdmin(t.Context(), audit.Actor{})
			}
			return err
		})
	}
	require.NoError(t, starts.Wait())
	created, printed := 0, 0
	for i, opened := range stores {
		require.Equal(t, stores[0].ID, opened.ID)
		if opened.Created {
			created++
		}
		if tokens[i] != "" {
			printed++
		}
		require.NoError(t, opened.Close())
	}
	require.Equal(t, []int{1, 1}, []int{created, printed})
}

func TestCommitsAreSynchronous(t *testing.T) {
	setting := func(t *testing.T, location store.Location, query string) (value string) {
		t.Helper()
		require.NoError(t, storetest.Open(t, location, store.Options{}).Catalog.Write(t.Context(),
			func(tx *catalog.Tx) (err error) {
				value, _, err = catalog.Value[string](t.Context(), tx, query)
				return err
			}))
		return value
	}
	t.Run("sqlite", func(t *testing.T) {
		require.Equal(t, "wal", setting(t, storetest.SQLite(t), "PRAGMA journal_mode"))
		require.Equal(t, "2", setting(t, storetest.SQLite(t), "PRAGMA synchronous"), "FULL")
	})
	t.Run("postgres that is set not to be", func(t *testing.T) {
		location := storetest.Postgres(t)
		location.Database += "&synchronous_commit=off"
		require.Equal(t, "on", setting(t, location, "SHOW synchronous_commit"))
	})
}

func TestLocationsAreCheckedAndShownWithoutPasswords(t *testing.T) {
	for phrase, location := range map[string]store.Location{
		"openssl rand -hex 32":   {Database: "postgres://db/statekeep"},
		"--database must":        {Database: "mysql://user:hunter2@db"},
		"--blobs must":           {Data: "d", Blobs: "/no/scheme"},
		"must start with one of": {Data: "d", Key: "hunter2"},
		"--data must":            {},
		"cannot be read":         {Database: "postgres://user:hunter2@db:port/x", Key: "file://k"},
	} {
		_, err := store.Open(t.Context(), location, store.Options{})
		require.ErrorContains(t, err, phrase)
		require.NotContains(t, err.Error(), "hunter2")
	}
	require.NotContains(t, store.Location{Database: "postgres://u:hunter2@db/x?password=hunter2",
		Key: "file://k"}.String(), "hunter2")
}

func TestAnOddDataFolderWorks(t *testing.T) {
	location := used(t, store.Location{Data: filepath.Join(t.TempDir(), "my state #1 100%", "é")})
	require.FileExists(t, filepath.Join(location.Data, "catalog.db"))
	require.False(t, storetest.Open(t, location, store.Options{}).Created)
}

func TestAMissingDatabaseIsNamedAsTheCause(t *testing.T) {
	location := storetest.Postgres(t)
	location.Database += "&dbname=absent"
	refused(t, location, "its database does not exist: create it")
}

func TestADryRunTriesTheKeyAndMakesNothing(t *testing.T) {
	location, options := storetest.SQLite(t), store.Options{Create: true, DryRun: true}
	identity, recipient := storetest.NewAgeKey(t)
	for key, want := range map[string]error{"": store.ErrNoStore, identity: store.ErrNoStore,
		recipient: encryption.ErrOffline} {
		location.Key = key
		_, err := store.Open(t.Context(), location, options)
		require.ErrorIs(t, err, want)
	}
	require.NoDirExists(t, location.Data)
}
