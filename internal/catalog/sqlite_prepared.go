package catalog

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

// mostPrepared is above the number of the statements whose text is fixed.
const mostPrepared = 300

// A preparedConn keeps its statements prepared, since SQLite takes as long to parse one as to run it. The cache of
// database/sql is of no use here: filling it takes a second connection, and there is only one that writes.
type preparedConn struct {
	sqliteConn

	// idle lacks a statement for as long as that runs, so a query inside a query gets its own.
	idle map[string]preparedStatement
}

// sqliteConn is what database/sql uses of the driver's connection.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

type preparedStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func keepPrepared(conn driver.Conn) (driver.Conn, error) {
	full, isFull := conn.(sqliteConn)
	if !isFull {
		return nil, errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method", conn), conn.Close())
	}
	return &preparedConn{sqliteConn: full, idle: map[string]preparedStatement{}}, nil
}

func (c *preparedConn) take(query string) (preparedStatement, error) {
	if statement, isIdle := c.idle[query]; isIdle {
		delete(c.idle, query)
		return statement, nil
	}
	fresh, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	statement, isFull := fresh.(preparedStatement)
	if !isFull {
		return nil, errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method", fresh), fresh.Close())
	}
	return statement, nil
}

// giveBack drops a statement that has failed, since the driver does not say what state that leaves it in.
func (c *preparedConn) giveBack(query string, statement preparedStatement, failure error) {
	if failure != nil || c.idle[query] != nil {
		_ = statement.Close() // This can only repeat the failure.
		return
	}
	if len(c.idle) == mostPrepared {
		c.closeIdle()
	}
	c.idle[query] = statement
}

func (c *preparedConn) closeIdle() {
	for _, statement := range c.idle {
		_ = statement.Close() // An idle statement has no failure to repeat.
	}
	clear(c.idle)
}

func (c *preparedConn) Close() error {
	c.closeIdle()
	return c.sqliteConn.Close()
}

func (c *preparedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.take(query)
	if err != nil {
		return nil, err
	}
	result, err := statement.ExecContext(ctx, args)
	c.giveBack(query, statement, err)
	return result, err
}

func (c *preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.take(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(ctx, args)
	if err != nil {
		c.giveBack(query, statement, err)
		return nil, err
	}
	return &preparedRows{Rows: rows, giveBack: func(err error) { c.giveBack(query, statement, err) }}, nil
}

// preparedRows give their statement back as they are closed, which database/sql does once.
type preparedRows struct {
	driver.Rows

	giveBack func(error)
}

func (r *preparedRows) Close() error {
	err := r.Rows.Close()
	r.giveBack(err)
	return err
}
