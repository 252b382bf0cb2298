package registry_test

import (
	"database/sql"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/migrations"
)

func TestAFormerNameOfFormat1IsStillKnown(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "catalog.db")
		writeFormat1(t, "sqlite", path, goose.DialectSQLite3)
		db, err := catalog.OpenSQLite(t.Context(), path, catalog.Options{})
		require.NoError(t, err)
		requireFormerName(t, db)
	})
	t.Run("postgres", func(t *testing.T) {
		address := storetest.Postgres(t).Database
		writeFormat1(t, "pgx", address, goose.DialectPostgres)
		db, err := catalog.OpenPostgres(t.Context(), address, catalog.Options{})
		require.NoError(t, err)
		require.NoError(t, db.Migrate(t.Context()))
		requireFormerName(t, db)
	})
	t.Run("records and backups", func(t *testing.T) {
		var row stack.Row
		require.NoError(t, json.Unmarshal([]byte(`{"formerName":"acme/net/old"}`), &row))
		require.Equal(t, stack.FormerNames{"acme/net/old"}, row.FormerNames)
	})
}

// writeFormat1 makes a catalog with one stack that was renamed, and one that was not.
func writeFormat1(t *testing.T, driver, source string, dialect goose.Dialect) {
	t.Helper()
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer db.Close()
	provider, err := goose.NewProvider(dialect, db, migrations.Files, goose.WithTableName("statekeep_schema"))
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	require.NoError(t, err)
	for name, former := range map[string]string{"renamed": "acme/net/old", "same": ""} {
		_, err := db.ExecContext(t.Context(), `
			INSERT INTO stacks (id, org, project, name, tool, tags, head, head_resources, former_name, created_at)
			VALUES ($1, 'acme', 'net', $2, 'terraform', 'null', 0, 0, $3, 1)`, uuid.NewString(), name, former)
		require.NoError(t, err)
	}
}

func requireFormerName(t *testing.T, db *catalog.DB) {
	t.Helper()
	defer db.Close()
	renamed, found, err := registry.ByFormerName(t.Context(), db, stack.Name{Org: "acme", Project: "net", Stack: "old"})
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, "renamed", renamed.Name.Stack)

	same, found, err := registry.ByName(t.Context(), db, stack.Name{Org: "acme", Project: "net", Stack: "same"})
	require.NoError(t, err)
	require.True(t, found)
	require.Empty(t, same.FormerNames)
}
