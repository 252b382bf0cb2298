package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Tx is a write transaction. All queries during one must go through it: waiting for a second connection can deadlock.
type Tx struct {
	// Now is the database's time when the transaction began.
	Now   time.Time
	db    *DB
	tx    *sql.Tx
	began time.Time
	// shared is set for the transaction of a [group], which one caller that leaves must not interrupt.
	shared bool
}

// A ChangeTx is the transaction of a change to the store. Whatever writes a durable row asks for one, and only package
// change begins one. A plain [Tx] is for bookkeeping.
type ChangeTx struct{ *Tx }

// BeginChange starts a change. The caller must end it with [Tx.Commit] or [Tx.Rollback].
func (db *DB) BeginChange(ctx context.Context) (*ChangeTx, error) {
	tx, err := db.begin(ctx)
	if err != nil {
		return nil, err
	}
	return &ChangeTx{tx}, nil
}

// ForUpdate returns the clause with which a SELECT holds its rows until the transaction ends.
func (tx *ChangeTx) ForUpdate() string { return tx.db.dialect.rowLock }

// LockTable waits for each transaction that holds or has changed a row of the table, and keeps others from doing
// either until tx ends. Plain reads go on.
func (tx *ChangeTx) LockTable(ctx context.Context, table string) error {
	if tx.db.dialect.tableLock == "" {
		return nil
	}
	return tx.Exec(ctx, fmt.Sprintf(tx.db.dialect.tableLock, table))
}

func (db *DB) begin(ctx context.Context) (*Tx, error) {
	began := time.Now()
	sqlTx, err := db.writers.BeginTx(ctx, &db.dialect.write)
	if err != nil {
		return nil, classify(err)
	}
	tx := &Tx{db: db, tx: sqlTx, began: began}
	if err := tx.prepare(ctx); err != nil {
		tx.Rollback()
		return nil, err
	}
	return tx, nil
}

func (tx *Tx) prepare(ctx context.Context) (err error) {
	if statement := tx.db.dialect.beforeWrite; statement != "" {
		if err := tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	tx.Now, err = tx.db.now(ctx, tx)
	return err
}

// Commit ends the transaction. If it returns nil, the writes survive power loss. After an error they may.
func (tx *Tx) Commit() error {
	if err := tx.commit(); err != nil {
		return err
	}
	tx.db.observeCommit(tx.began)
	return nil
}

func (tx *Tx) commit() error {
	if err := tx.db.admit("COMMIT"); err != nil {
		return err
	}
	if err := tx.tx.Commit(); err != nil {
		return classify(err)
	}
	return tx.db.admit("COMMITTED")
}

// Rollback undoes the transaction. It does nothing after a commit.
func (tx *Tx) Rollback() { _ = tx.tx.Rollback() }

// Write runs write in a transaction, and commits that unless write fails.
func (db *DB) Write(ctx context.Context, write func(tx *Tx) error) error {
	tx, err := db.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := write(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Exec runs one statement in a transaction of its own.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := db.Changed(ctx, statement, args...)
	return err
}

// Changed is [DB.Exec], and reports whether the statement affected any row.
func (db *DB) Changed(ctx context.Context, statement string, args ...any) (bool, error) {
	tx, err := db.begin(ctx)
	if err != nil {
		return false, err
	}
	defer tx.Rollback()
	changed, err := tx.Changed(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	if err := tx.Commit(); err != nil {
		return false, err
	}
	return changed, nil
}

// Exec runs a statement.
func (tx *Tx) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := tx.Changed(ctx, statement, args...)
	return err
}

// ExecAll runs statements in order.
func (tx *ChangeTx) ExecAll(ctx context.Context, statements []Statement) error {
	return tx.execAll(ctx, statements)
}

func (tx *Tx) execAll(ctx context.Context, statements []Statement) error {
	for _, statement := range statements {
		if err := tx.Exec(ctx, statement.text, statement.args...); err != nil {
			return err
		}
	}
	return nil
}

// Changed runs a statement and reports whether it affected any row.
func (tx *Tx) Changed(ctx context.Context, statement string, args ...any) (bool, error) {
	if err := tx.db.admit(statement); err != nil {
		return false, err
	}
	result, err := tx.tx.ExecContext(tx.within(ctx), statement, toColumns(args, tx.Now)...)
	if err != nil {
		return false, classify(err)
	}
	affected, err := result.RowsAffected()
	return affected > 0, classify(err)
}

func (tx *Tx) within(ctx context.Context) context.Context {
	if tx.shared {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// InSnapshot returns what read finds in the catalog as it was at one moment.
func InSnapshot[T any](ctx context.Context, db *DB, read func(Querier) (T, error)) (T, error) {
	sqlTx, err := db.readers.BeginTx(ctx, &db.dialect.snapshot)
	if err != nil {
		var none T
		return none, classify(err)
	}
	tx := &Tx{db: db, tx: sqlTx}
	defer tx.Rollback()
	found, err := read(tx)
	if err != nil {
		return found, err
	}
	return found, tx.commit()
}
