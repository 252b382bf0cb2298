// Package catalog opens the SQLite or Postgres database, and runs queries and transactions on it.
// It holds no domain type.
//
// Queries are written once, with $1-style parameters. Arguments and results may be [time.Time] or a UUID, whose
// zero values stand for NULL.
package catalog

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// DB is an open catalog. Used as a [Querier], it reads outside any transaction.
type DB struct {
	*database
	// spare selects the connections that no queue of requests can take.
	spare bool
}

// A database is what a [DB] shares with its [DB.Spare].
type database struct {
	engine   engine
	dialect  dialect
	options  Options
	group    *group    // nil for Postgres
	postgres *postgres // nil for SQLite
	onCommit atomic.Pointer[func(time.Duration)]
	schema   atomic.Int64 // as [DB.CheckSchema] last saw it
}

// An engine is SQLite or Postgres.
type engine interface {
	// open returns a session, which may connect only when it first runs something.
	open(ctx context.Context, mode mode, spare bool) (session, error)
	// recentTime returns a time that the database's clock has just passed, if that is known without asking.
	recentTime() (time.Time, bool)
	Close() error
}

// A session is one transaction on one connection.
type session interface {
	// run runs the steps in order, in one round trip, and with commit ends the transaction.
	run(ctx context.Context, steps []Step, commit bool) error
	// began returns the database's time when the session first ran something.
	began() time.Time
	// close undoes whatever has not been committed.
	close()
}

// A mode says what a session is for.
type mode int

const (
	oneQuery mode = iota
	snapshot
	writing
)

// A dialect is the SQL that differs between the two databases.
type dialect struct {
	// rowLock and tableLock are empty where any write excludes all others.
	rowLock, tableLock string
}

// Options adjust an opened catalog.
type Options struct {
	// OnlyExisting fails with [ErrNoCatalog] where there is no schema, and does not make one.
	OnlyExisting bool
	// Connections bounds those to Postgres, and is at least [FewestConnections]. With 0, the database's limit decides.
	Connections int
	// ClockOffset is added to the database's clock. Tests use it to let leases expire.
	ClockOffset func() time.Duration
	// Intercept runs before each statement, and around each commit as "COMMIT" and "COMMITTED". Tests use it to
	// inject faults.
	Intercept func(statement string) error
}

// ErrNoCatalog is the error for an empty place, with [Options.OnlyExisting].
var ErrNoCatalog = errors.New("there is no catalog")

// Close closes every connection.
func (db *DB) Close() error { return db.engine.Close() }

// Spare returns the catalog on a few connections of its own. Short work that others wait for goes there, so that it
// does not queue behind them. Even code inside a transaction may read from it.
func (db *DB) Spare() *DB { return &DB{database: db.database, spare: true} }

// OnCommit has observe told how long each write took, from asking for a connection until it was durable.
func (db *DB) OnCommit(observe func(time.Duration)) { db.onCommit.Store(&observe) }

func (db *DB) observeCommit(began time.Time) {
	if observe := db.onCommit.Load(); observe != nil {
		(*observe)(time.Since(began))
	}
}

// Now returns the database's time, which is the same for every server.
func (db *DB) Now(ctx context.Context) (time.Time, error) { return db.RunTimed(ctx) }

// recentTime spares a round trip where a time will do that is at most one round trip behind.
func (db *DB) recentTime(ctx context.Context) (time.Time, error) {
	if at, known := db.engine.recentTime(); known {
		return db.adjusted(at), nil
	}
	return db.Now(ctx)
}

func (db *DB) adjusted(at time.Time) time.Time {
	at = time.UnixMicro(at.UnixMicro()).UTC()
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

// prepare admits steps, and returns them with their arguments as the drivers take them.
func (db *DB) prepare(steps []Step, txTime time.Time) ([]Step, error) {
	prepared := make([]Step, len(steps))
	for i, step := range steps {
		if err := db.admit(step.text); err != nil {
			return nil, err
		}
		columns, err := toColumns(step.args, txTime)
		if err != nil {
			return nil, err
		}
		step.args = columns
		prepared[i] = step
	}
	return prepared, nil
}
