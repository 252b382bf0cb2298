// Package migrations embeds the catalog's schema. The same SQL runs on SQLite and Postgres.
package migrations

import "embed"

// Files holds the migrations in goose's format.
//
//go:embed *.sql
var Files embed.FS

// Newest is the number of the last of them. Those that have been released never change.
const Newest = 2
