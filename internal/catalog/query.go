package catalog

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/patience"
)

// A Statement is SQL with its arguments, to be run later.
type Statement struct {
	text string
	args []any
}

// NewStatement returns a statement.
func NewStatement(text string, args ...any) Statement { return Statement{text, args} }

// ID returns a known ID in the place of a subquery that would select it.
func ID(id uuid.UUID) Statement { return NewStatement("$1", id) }

// Within returns the statement as a subquery, between two texts that have no parameters.
func (s Statement) Within(before, after string) Statement {
	return Statement{before + "(" + s.text + ")" + after, s.args}
}

// A Step is a statement, and where its result goes. Steps that are run together share one round trip.
type Step struct {
	Statement
	// scan is nil for a statement that returns no rows.
	scan    func(rows) error
	changed *bool
}

type rows interface {
	Next() bool
	Scan(fields ...any) error
}

// Reading returns the step that reads a query's rows into all. fields points into a T, one pointer for each column.
func Reading[T any](all *[]T, fields func(*T) []any, query Statement) Step {
	return Step{Statement: query, scan: func(rows rows) error {
		*all = nil
		for rows.Next() {
			var row T
			if err := rows.Scan(fromColumns(fields(&row))...); err != nil {
				return unreadable(err)
			}
			*all = append(*all, row)
		}
		return nil
	}}
}

// ReadingOne is [Reading] for a query of one row at most. Without a row, one becomes zero.
func ReadingOne[T any](one *T, fields func(*T) []any, query Statement) Step {
	return Step{Statement: query, scan: func(rows rows) error {
		*one = *new(T)
		if !rows.Next() {
			return nil
		}
		return unreadable(rows.Scan(fromColumns(fields(one))...))
	}}
}

// ReadingIfAny is [ReadingOne] into a new T. Without a row, one becomes nil.
func ReadingIfAny[T any](one **T, fields func(*T) []any, query Statement) Step {
	return ReadingOne(one, func(found **T) []any {
		*found = new(T)
		return fields(*found)
	}, query)
}

// ReadingValues is [Reading] for a single column.
func ReadingValues[T any](values *[]T, query Statement) Step { return Reading(values, whole[T], query) }

// ReadingValue is [ReadingOne] for a single column.
func ReadingValue[T any](value *T, query Statement) Step { return ReadingOne(value, whole[T], query) }

// Changing returns the step that runs a statement, and notes whether that affected any row.
func Changing(changed *bool, statement Statement) Step {
	return Step{Statement: statement, changed: changed}
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fault.Corrupt.Wrap(err, "the catalog holds a row that cannot be read")
}

// A Querier reads from the catalog, inside a transaction or outside one.
type Querier interface {
	// Run runs steps in one round trip.
	Run(ctx context.Context, steps ...Step) error
}

// Run reads the catalog as it is at one moment. It waits out an outage for as long as ctx has patience.
func (db *DB) Run(ctx context.Context, steps ...Step) error {
	_, err := db.RunTimed(ctx, steps...)
	return err
}

// RunTimed is [DB.Run], and also returns the database's time.
func (db *DB) RunTimed(ctx context.Context, steps ...Step) (time.Time, error) {
	var now time.Time
	err := patience.Do(ctx, func() (err error) {
		now, err = db.readOnce(ctx, steps)
		return err
	})
	return now, err
}

func (db *DB) readOnce(ctx context.Context, steps []Step) (time.Time, error) {
	prepared, err := db.prepare(steps, time.Time{})
	if err != nil {
		return time.Time{}, err
	}
	mode := oneQuery
	if len(steps) > 1 {
		mode = snapshot
	}
	session, err := db.engine.open(ctx, mode, db.spare)
	if err != nil {
		return time.Time{}, classify(err)
	}
	defer session.close()
	if err := session.run(ctx, prepared, true); err != nil {
		return time.Time{}, classify(err)
	}
	return db.adjusted(session.began()), nil
}

// All returns a query's rows. fields points into a T, one pointer for each column.
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	if err := q.Run(ctx, Reading(&all, fields, NewStatement(query, args...))); err != nil {
		return nil, err
	}
	return all, nil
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
