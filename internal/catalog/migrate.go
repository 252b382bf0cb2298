package catalog

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/migrations"
)

const migrationLockID = 0x53544b50 // "STKP"

// Migrate brings a Postgres catalog's schema up to date. A SQLite catalog is migrated as it is opened.
func (db *DB) Migrate(ctx context.Context) error {
	if db.postgres == nil || db.schema.Load() == migrations.Newest {
		return nil
	}
	pool := stdlib.OpenDBFromPool(db.postgres.main)
	defer pool.Close()
	// This transaction only keeps other servers waiting; goose works on another connection.
	return db.Write(ctx, func(tx *Tx) error {
		_, err := tx.Changed(ctx,
			"SELECT pg_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '0', true)",
			migrationLockID)
		if err != nil {
			return err
		}
		return migrate(ctx, pool, goose.DialectPostgres)
	})
}

// HasFormat1 reports whether the catalog is in Postgres, and was of format 1 when it was opened.
func (db *DB) HasFormat1() bool { return db.postgres != nil && db.schema.Load() == 1 }

// ViewFormat1 takes the place of [DB.Migrate], and lets queries read a catalog of format 1 as it is.
func (db *DB) ViewFormat1() { db.postgres.view = migrations.Format1View }

// HasFormat1View reports whether [DB.ViewFormat1] has been called.
func (db *DB) HasFormat1View() bool { return db.postgres != nil && db.postgres.view != "" }

func migrate(ctx context.Context, pool *sql.DB, dialect goose.Dialect, without ...string) error {
	provider, err := goose.NewProvider(dialect, pool, migrations.Files,
		goose.WithTableName("statekeep_schema"), goose.WithExcludeNames(without))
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
	_, err = provider.Up(ctx)
	if err == nil {
		return nil
	}
	// On SQLite no lock spans the check and the migration, so another process may have been first.
	if now, _, unread := provider.GetVersions(ctx); unread == nil && now > stored {
		return migrate(ctx, pool, dialect, without...)
	}
	return fmt.Errorf("bringing the catalog's schema up to date: %w", err)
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
