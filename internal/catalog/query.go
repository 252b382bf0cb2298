package catalog

import (
	"context"
	"database/sql"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Querier reads from the catalog, inside a transaction or outside one.
type Querier interface {
	query(ctx context.Context, query string, args []any) (*sql.Rows, error)
}

func (db *DB) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if err := db.admit(query); err != nil {
		return nil, err
	}
	if db.group != nil && ctx.Err() == nil {
		// Watching a context takes two goroutines, and longer than SQLite takes to answer.
		ctx = context.WithoutCancel(ctx)
	}
	return db.readers.QueryContext(ctx, query, args...)
}

func (tx *Tx) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if err := tx.db.admit(query); err != nil {
		return nil, err
	}
	return tx.tx.QueryContext(tx.within(ctx), query, args...)
}

// All returns a query's rows. fields points into a T, one pointer for each column.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.query(ctx, query, toColumns(args, time.Time{}))
	if err != nil {
		return nil, classify(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fromColumns(fields(&row))...); err != nil {
			return nil, fault.Corrupt.Wrap(err, "the catalog holds a row that cannot be read")
		}
		all = append(all, row)
	}
	return all, classify(rows.Err())
}

// One returns a query's only row, and whether there was one.
func One[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) (T, bool, error) {
	all, err := All(ctx, q, fields, query, args...)
	if err != nil || len(all) == 0 {
		var none T
		return none, false, err
	}
	return all[0], true, nil
}

// Values is [All] for a single column.
func Values[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return All(ctx, q, whole[T], query, args...)
}

// Value is [One] for a single column.
func Value[T any](ctx context.Context, q Querier, query string, args ...any) (T, bool, error) {
	return One(ctx, q, whole[T], query, args...)
}

func whole[T any](value *T) []any { return []any{value} }
