// Package catalog opens the SQLite or Postgres database, and runs queries and transactions on it.
// It holds no domain type.
//
// Queries are written once, with $1-style parameters. Arguments and results may be [time.Time] or a UUID, whose
// zero values stand for NULL.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"
)

// DB is an open catalog. Used as a [Querier], it reads outside any transaction.
type DB struct {
	readers, writers, spare *sql.DB
	dialect                 dialect
	options                 Options
	group                   *group // nil for Postgres
	onCommit                atomic.Pointer[func(time.Duration)]
	schema                  atomic.Int64 // as [DB.CheckSchema] last saw it
}

// A dialect is everything that differs between the two databases once they are open.
type dialect struct {
	// rowLock and tableLock are empty where any write excludes all others.
	rowLock, tableLock string
	// clockQuery is empty where the database shares this process's clock.
	clockQuery string
	// beforeWrite runs at the start of each write transaction.
	beforeWrite     string
	snapshot, write sql.TxOptions
}

// Options adjust an opened catalog.
type Options struct {
	// OnlyExisting fails with [ErrNoCatalog] where there is no schema, and does not make one.
	OnlyExisting bool
	// ClockOffset is added to the database's clock. Tests use it to let leases expire.
	ClockOffset func() time.Duration
	// Intercept runs before each statement, and around each commit as "COMMIT" and "COMMITTED". Tests use it to
	// inject faults.
	Intercept func(statement string) error
}

// ErrNoCatalog is the error for an empty place, with [Options.OnlyExisting].
var ErrNoCatalog = errors.New("there is no catalog")

// Close closes every connection.
func (db *DB) Close() error {
	return errors.Join(db.readers.Close(), db.writers.Close(), db.spare.Close())
}

// Spare reads on a connection of its own, so that even code inside a transaction may wait for the answer. It connects
// for each query, and so is for rare ones.
func (db *DB) Spare() Querier { return &DB{readers: db.spare, options: db.options} }

func sparePool(pool *sql.DB) *sql.DB {
	pool.SetMaxOpenConns(1)
	pool.SetMaxIdleConns(0)
	return pool
}

// OnCommit has observe told how long each write took, from asking for a connection until it was durable.
func (db *DB) OnCommit(observe func(time.Duration)) { db.onCommit.Store(&observe) }

func (db *DB) observeCommit(began time.Time) {
	if observe := db.onCommit.Load(); observe != nil {
		(*observe)(time.Since(began))
	}
}

// Now returns the database's time, which is the same for every server.
func (db *DB) Now(ctx context.Context) (time.Time, error) { return db.now(ctx, db) }

func (db *DB) now(ctx context.Context, q Querier) (time.Time, error) {
	if db.dialect.clockQuery == "" {
		return db.timeAt(time.Now().UnixMicro()), nil
	}
	micros, _, err := Value[int64](ctx, q, db.dialect.clockQuery)
	return db.timeAt(micros), err
}

func (db *DB) timeAt(micros int64) time.Time {
	at := time.UnixMicro(micros).UTC()
	if db.options.ClockOffset == nil {
		return at
	}
	return at.Add(db.options.ClockOffset())
}

// admit comes before each statement.
func (db *DB) admit(statement string) error {
	if err := refuseNewer(db.schema.Load()); err != nil {
		return err
	}
	if db.options.Intercept == nil {
		return nil
	}
	return classify(db.options.Intercept(statement))
}
