package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// pipeline runs a fenced write on Postgres. It goes below database/sql, which waits for each statement's answer.
func (db *DB) pipeline(ctx context.Context, write Fenced) (result FencedResult, _ error) {
	began := time.Now()
	connection, err := db.writers.Conn(ctx)
	if err != nil {
		return result, classify(err)
	}
	defer connection.Close()
	err = connection.Raw(func(driverConnection any) (err error) {
		p := pipelined{db: db, connection: driverConnection.(*stdlib.Conn).Conn()}
		defer p.rollback(ctx)
		result, err = p.run(ctx, write)
		return err
	})
	if err != nil {
		return FencedResult{}, classify(err)
	}
	db.observeCommit(began)
	return result, nil
}

// pipelined is one connection to Postgres, on which statements travel together.
type pipelined struct {
	db         *DB
	connection *pgx.Conn
}

func (p pipelined) run(ctx context.Context, write Fenced) (FencedResult, error) {
	result, err := p.begin(ctx, write)
	if err != nil || !result.Passed {
		return result, err
	}
	batch, err := p.batchOf(result.At, append(slices.Clip(write.Then), NewStatement("COMMIT")))
	if err != nil {
		return result, err
	}
	if err := p.connection.SendBatch(ctx, batch).Close(); err != nil {
		return result, err
	}
	return result, p.db.admit("COMMITTED")
}

// begin is the first round trip, which ends with the fence.
func (p pipelined) begin(ctx context.Context, write Fenced) (FencedResult, error) {
	dialect := p.db.dialect
	statements := []Statement{NewStatement("BEGIN ISOLATION LEVEL READ COMMITTED"), NewStatement(dialect.clockQuery)}
	if dialect.beforeWrite != "" {
		statements = append(statements, NewStatement(dialect.beforeWrite))
	}
	lockRow := NewStatement(write.LockRow.text+dialect.rowLock, write.LockRow.args...)
	statements = append(statements, lockRow, write.Fence)
	batch, err := p.batchOf(time.Time{}, statements)
	if err != nil {
		return FencedResult{}, err
	}

	answers := p.connection.SendBatch(ctx, batch)
	defer answers.Close()
	var micros int64
	var last pgconn.CommandTag
	for _, statement := range statements {
		if statement.text == dialect.clockQuery {
			err = answers.QueryRow().Scan(&micros)
		} else {
			last, err = answers.Exec()
		}
		if err != nil {
			return FencedResult{}, err
		}
	}
	return FencedResult{Passed: last.RowsAffected() > 0, At: p.db.timeAt(micros)}, answers.Close()
}

func (p pipelined) batchOf(now time.Time, statements []Statement) (*pgx.Batch, error) {
	batch := &pgx.Batch{}
	for _, statement := range statements {
		if err := p.db.admit(statement.text); err != nil {
			return nil, err
		}
		batch.Queue(statement.text, toColumns(statement.args, now)...)
	}
	return batch, nil
}

// rollback ends a transaction that is still open. If it cannot, it closes the connection, which the pool then drops.
func (p pipelined) rollback(ctx context.Context) {
	const idle = 'I'
	if p.connection.PgConn().TxStatus() == idle {
		return
	}
	if _, err := p.connection.Exec(ctx, "ROLLBACK"); err != nil {
		_ = p.connection.Close(ctx)
	}
}
