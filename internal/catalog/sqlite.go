package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"

	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/migrations"
)

const (
	sqliteReaders = 8
	// fullfsync matters on macOS, where a plain fsync stops at the drive's cache.
	sqliteSettings = "_pragma=busy_timeout(30000)&_pragma=foreign_keys(1)" +
		"&_pragma=synchronous(FULL)&_pragma=fullfsync(1)"
	// The log is kept to about 1 MiB; by default it stays as large as it ever was.
	writerSettings = "&_pragma=journal_mode(WAL)&_pragma=wal_autocheckpoint(256)" +
		"&_pragma=journal_size_limit(1048576)&_txlock=immediate"
)

// OpenSQLite opens the catalog in the given file, which it creates if need be, and brings its schema up to date.
func OpenSQLite(ctx context.Context, path string, options Options) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would make the file readable by everyone.
	if err := durable.Create(path, strings.NewReader("")); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	slashed := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	address := url.URL{Scheme: "file", Path: slashed, RawQuery: sqliteSettings}

	// One connection writes, so that writers queue in Go and do not poll the file's lock.
	writers := sql.OpenDB(sqliteConnector{address.String() + writerSettings})
	writers.SetMaxOpenConns(1)
	reading := sqliteConnector{address.String() + "&_pragma=query_only(1)"}
	readers := sql.OpenDB(reading)
	readers.SetMaxOpenConns(sqliteReaders)
	readers.SetMaxIdleConns(sqliteReaders)

	spare := sql.OpenDB(reading)
	spare.SetMaxOpenConns(spareConnections)
	db := &DB{database: &database{
		engine:  sqlitePools{readers: readers, writers: writers, spare: spare},
		options: options, group: &group{turn: make(chan struct{}, 1)},
	}}
	if err := migrate(ctx, writers, goose.DialectSQLite3, migrations.PostgresOnly); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// A sqliteConnector opens connections to one address.
type sqliteConnector struct{ address string }

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.address)
	if err != nil {
		return nil, err
	}
	return keepPrepared(conn)
}
