package catalog

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/statekeep/statekeep/internal/fault"
)

const (
	postgresConnections    = 16
	postgresConnectTimeout = 10 * time.Second
	// After a failover, a connection can be to a server that still answers, and takes no writes.
	postgresConnectionLife = time.Minute
	migrationLockID        = 0x53544b50 // "STKP"
)

var postgresDialect = dialect{
	rowLock:   " FOR NO KEY UPDATE",
	tableLock: "LOCK TABLE %s IN EXCLUSIVE MODE",
	// Every write starts with this. The timeout frees the rows of a server that froze or was cut off in mid-write.
	clockQuery: `SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)
		FROM set_config('idle_in_transaction_session_timeout', '15s', true)`,
	snapshot: sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true},
	// Each statement after a row lock must see what the previous holder committed.
	write: sql.TxOptions{Isolation: sql.LevelReadCommitted},
}

// OpenPostgres opens the catalog at a postgres:// URL and brings its schema up to date.
func OpenPostgres(ctx context.Context, url string, options Options) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's own message can quote the password.
		return nil, fault.Invalid.Errorf("the database URL cannot be read; it should look like " +
			"postgres://user:password@host:5432/database?sslmode=require, with special characters percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = postgresConnectTimeout
	}
	if config.ValidateConnect == nil { // as without target_session_attrs
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, Control: limitSilence}).DialContext
	if !strings.Contains(url, "default_query_exec_mode") && !isDirect(ctx, config) {
		// Named prepared statements would tie us to one session, which a transaction pooler does not give.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	pool.SetConnMaxLifetime(postgresConnectionLife)

	spare := sparePool(stdlib.OpenDB(*config))
	db := &DB{readers: pool, writers: pool, spare: spare, options: options, dialect: postgresDialect}
	if err := db.preparePostgres(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// isDirect reports whether no pooler stands between us and the server. A pooler makes up the process ID that it
// announces.
//
// The question pays: without named statements Postgres plans each one anew, and a journal batch over loopback takes
// 4.4 ms instead of 1.9 ms.
func isDirect(ctx context.Context, config *pgx.ConnConfig) bool {
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false // The first real query will say why.
	}
	defer connection.Close(ctx)
	var process int64
	err = connection.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&process)
	return err == nil && process == int64(connection.PgConn().PID())
}

func (db *DB) preparePostgres(ctx context.Context) error {
	synchronous, _, err := Value[string](ctx, db, "SHOW synchronous_commit")
	if err != nil {
		return err
	}
	if synchronous == "off" {
		db.dialect.beforeWrite = "SET LOCAL synchronous_commit = on"
	}
	if db.options.OnlyExisting {
		exists, _, err := Value[bool](ctx, db, "SELECT to_regclass('store') IS NOT NULL")
		if err != nil {
			return err
		}
		if !exists {
			return ErrNoCatalog
		}
	}
	// This transaction only keeps other servers waiting; goose works on another connection.
	return db.Write(ctx, func(tx *Tx) error {
		err := tx.Exec(ctx,
			"SELECT pg_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '0', true)",
			migrationLockID)
		if err != nil {
			return err
		}
		return migrate(ctx, db.writers, goose.DialectPostgres)
	})
}
