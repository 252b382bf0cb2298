package catalog

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// sqlitePools is the [engine] of a SQLite file, which shares this process's clock.
type sqlitePools struct{ readers, writers, spare *sql.DB }

func (p sqlitePools) Close() error {
	return errors.Join(p.readers.Close(), p.writers.Close(), p.spare.Close())
}

func (sqlitePools) recentTime() (time.Time, bool) { return time.Now(), true }

func (p sqlitePools) open(ctx context.Context, mode mode, spare bool) (session, error) {
	pool := p.readers
	switch {
	case mode == writing:
		pool = p.writers
	case spare:
		pool = p.spare
	}
	if mode == oneQuery {
		return &sqliteSession{runner: pool, start: time.Now()}, nil
	}
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	return &sqliteSession{runner: tx, tx: tx, start: time.Now()}, nil
}

type sqliteSession struct {
	runner interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	tx    *sql.Tx // nil for one query
	start time.Time
}

func (s *sqliteSession) began() time.Time { return s.start }

func (s *sqliteSession) close() {
	if s.tx != nil {
		_ = s.tx.Rollback() // This fails only after a commit.
	}
}

func (s *sqliteSession) run(ctx context.Context, steps []Step, commit bool) error {
	if s.tx == nil && ctx.Err() == nil {
		// Watching a context takes two goroutines, and longer than SQLite takes to answer.
		ctx = context.WithoutCancel(ctx)
	}
	for _, step := range steps {
		if err := s.runStep(ctx, step); err != nil {
			return err
		}
	}
	if !commit || s.tx == nil {
		return nil
	}
	return s.tx.Commit()
}

func (s *sqliteSession) runStep(ctx context.Context, step Step) error {
	if step.scan != nil {
		return s.query(ctx, step)
	}
	result, err := s.runner.ExecContext(ctx, step.text, step.args...)
	if err != nil || step.changed == nil {
		return err
	}
	affected, err := result.RowsAffected()
	*step.changed = affected > 0
	return err
}

func (s *sqliteSession) query(ctx context.Context, step Step) error {
	rows, err := s.runner.QueryContext(ctx, step.text, step.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := step.scan(rows); err != nil {
		return err
	}
	return rows.Err()
}
