// Package migrations embeds the catalog's schema. The same SQL runs on SQLite and Postgres.
package migrations

import "embed"

// Files holds the migrations in goose's format.
//
//go:embed *.sql
var Files embed.FS
