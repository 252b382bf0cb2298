package catalog

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/pressly/goose/v3"

	"github.com/statekeep/statekeep/migrations"
)

func migrate(ctx context.Context, pool *sql.DB, dialect goose.Dialect) error {
	provider, err := goose.NewProvider(dialect, pool, migrations.Files, goose.WithTableName("statekeep_schema"))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return classify(err)
	}
	if stored > known {
		return fmt.Errorf("the catalog has schema %d and this statekeep knows only %d: run a newer statekeep", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("bringing the catalog's schema up to date: %w", err)
	}
	return nil
}
