package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// longestQueue bounds the statements that wait for one round trip.
const longestQueue = 500

// Tx is a transaction. All queries during one must go through it: waiting for a second connection can deadlock.
//
// On Postgres, a statement whose result nobody waits for travels with the next query or with the commit, and its error
// is reported there. The bytes that it was given must not change until then.
type Tx struct {
	// Now is the database's time when the transaction began.
	Now time.Time

	db      *DB
	ctx     context.Context
	session session
	queue   []Step
	began   time.Time
	// shared is set for the transaction of a [group], which one caller that leaves must not interrupt.
	shared bool
}

// A ChangeTx is the transaction of a change to the store. Whatever writes a durable row asks for one, and only package
// change begins one. A plain [Tx] is for bookkeeping.
type ChangeTx struct{ *Tx }

// TxTime is an argument of a write that stands for the time at which the write's transaction began.
type TxTime struct{}

// BeginChange starts a change with its first steps, which cannot use [TxTime]. The caller must end the change with
// [Tx.Commit] or [Tx.Rollback].
func (db *DB) BeginChange(ctx context.Context, first ...Step) (*ChangeTx, error) {
	tx, err := db.open(ctx, writing)
	if err != nil {
		return nil, err
	}
	if err := tx.Run(ctx, first...); err != nil {
		tx.Rollback()
		return nil, err
	}
	tx.Now = db.adjusted(tx.session.began())
	return &ChangeTx{tx}, nil
}

// ForUpdate returns the query with the clause that holds its rows until the transaction ends.
func (db *DB) ForUpdate(query Statement) Statement {
	return Statement{query.text + db.dialect.rowLock, query.args}
}

// LockTable waits for each transaction that holds or has changed a row of the table, and keeps others from doing
// either until tx ends. Plain reads go on.
func (tx *ChangeTx) LockTable(ctx context.Context, table string) error {
	if tx.db.dialect.tableLock == "" {
		return nil
	}
	return tx.Run(ctx, Step{Statement: NewStatement(fmt.Sprintf(tx.db.dialect.tableLock, table))})
}

func (db *DB) open(ctx context.Context, mode mode) (*Tx, error) {
	began := time.Now()
	session, err := db.engine.open(ctx, mode, db.spare)
	if err != nil {
		return nil, classify(err)
	}
	return &Tx{db: db, ctx: ctx, session: session, began: began}, nil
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
	if err := tx.session.run(tx.ctx, tx.takeQueue(), true); err != nil {
		return classify(err)
	}
	return tx.db.admit("COMMITTED")
}

// Rollback undoes the transaction. After a commit it only gives the connection back.
func (tx *Tx) Rollback() { tx.session.close() }

// Write runs write in a transaction, and commits that unless write fails.
func (db *DB) Write(ctx context.Context, write func(tx *Tx) error) error {
	tx, err := db.open(ctx, writing)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	tx.Now, err = db.recentTime(ctx)
	if err != nil {
		return err
	}
	if err := write(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// WriteSteps runs steps in a transaction of their own, in one round trip.
func (db *DB) WriteSteps(ctx context.Context, steps ...Step) error {
	return db.Write(ctx, func(tx *Tx) error { return tx.Later(ctx, steps...) })
}

// Exec runs one statement in a transaction of its own.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := db.Changed(ctx, statement, args...)
	return err
}

// Changed is [DB.Exec], and reports whether the statement affected any row.
func (db *DB) Changed(ctx context.Context, statement string, args ...any) (bool, error) {
	var changed bool
	err := db.WriteSteps(ctx, Changing(&changed, NewStatement(statement, args...)))
	return changed && err == nil, err
}

// Exec runs a statement, at the latest with the next query or the commit.
func (tx *Tx) Exec(ctx context.Context, statement string, args ...any) error {
	return tx.Later(ctx, Step{Statement: NewStatement(statement, args...)})
}

// ExecAll is [Tx.Exec] for each statement in order.
func (tx *Tx) ExecAll(ctx context.Context, statements []Statement) error {
	for _, statement := range statements {
		if err := tx.Later(ctx, Step{Statement: statement}); err != nil {
			return err
		}
	}
	return nil
}

// Changed runs a statement now, and reports whether it affected any row.
func (tx *Tx) Changed(ctx context.Context, statement string, args ...any) (bool, error) {
	var changed bool
	err := tx.Run(ctx, Changing(&changed, NewStatement(statement, args...)))
	return changed, err
}

// Later runs steps, at the latest with the next query or the commit.
func (tx *Tx) Later(ctx context.Context, steps ...Step) error {
	if tx.db.postgres == nil || len(tx.queue) >= longestQueue {
		return tx.Run(ctx, steps...)
	}
	prepared, err := tx.db.prepare(steps, tx.Now)
	tx.queue = append(tx.queue, prepared...)
	return err
}

// Run implements [Querier].
func (tx *Tx) Run(ctx context.Context, steps ...Step) error {
	prepared, err := tx.db.prepare(steps, tx.Now)
	if err != nil {
		return err
	}
	if tx.shared {
		ctx = context.WithoutCancel(ctx)
	}
	return classify(tx.session.run(ctx, slices.Concat(tx.takeQueue(), prepared), false))
}

func (tx *Tx) takeQueue() []Step {
	queued := tx.queue
	tx.queue = nil
	return queued
}

// InSnapshot returns what read finds in the catalog as it was at one moment.
func InSnapshot[T any](ctx context.Context, db *DB, read func(Querier) (T, error)) (T, error) {
	tx, err := db.open(ctx, snapshot)
	if err != nil {
		var none T
		return none, err
	}
	defer tx.Rollback()
	found, err := read(tx)
	if err != nil {
		return found, err
	}
	return found, tx.commit()
}
