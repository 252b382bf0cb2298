package catalog

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/pressly/goose/v3"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/migrations"
)

func migrate(ctx context.Context, pool *sql.DB, dialect goose.Dialect) error {
	provider, err := goose.NewProvider(dialect, pool, migrations.Files, goose.WithTableName("statekeep_schema"))
	if err != nil {
		return err
	}
	stored, _, err := provider.GetVersions(ctx)
	if err != nil {
		return classify(err)
	}
	if err := refuseNewer(stored); err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("bringing the catalog's schema up to date: %w", err)
	}
	return nil
}

func refuseNewer(schema int64) error {
	if schema > migrations.Newest {
		return fault.Newer("the catalog has schema", schema, migrations.Newest)
	}
	return nil
}

// CheckSchema fails if a later release has migrated the catalog since it was opened. So does every statement after
// that.
func (db *DB) CheckSchema(ctx context.Context) error {
	schema, _, err := Value[int64](ctx, db, `SELECT MAX(version_id) FROM statekeep_schema`)
	if err != nil {
		return err
	}
	db.schema.Store(schema)
	return refuseNewer(schema)
}
