package catalog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
)

var errOwn = errors.New("its own failure")

// writeTogether has ten writes arrive while the turn is taken. Odd ones fail, and all of their callers have left.
func writeTogether(t *testing.T, atCommit func() error) (results []error, stored []int) {
	t.Helper()
	var armed atomic.Bool
	db, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "catalog.db"),
		Options{Intercept: func(statement string) error {
			if statement == "COMMIT" && armed.Load() {
				return atCommit()
			}
			return nil
		}})
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Write(t.Context(), func(tx *Tx) error {
		return tx.Exec(t.Context(), `CREATE TABLE numbers (n BIGINT)`)
	}))
	armed.Store(true)

	left, leave := context.WithCancel(t.Context())
	leave()
	results = make([]error, 10)
	db.group.turn <- struct{}{}
	var writers sync.WaitGroup
	for i := range results {
		writers.Go(func() {
			results[i] = db.WriteShort(left, func(tx *Tx) error {
				if err := tx.Exec(left, `INSERT INTO numbers VALUES ($1)`, i); err != nil || i%2 == 0 {
					return err
				}
				return fmt.Errorf("write %d: %w", i, errOwn)
			})
		})
	}
	for waiting := 0; waiting < len(results); runtime.Gosched() {
		db.group.mutex.Lock()
		waiting = len(db.group.waiting)
		db.group.mutex.Unlock()
	}
	<-db.group.turn
	writers.Wait()
	stored, err = Values[int](t.Context(), db, `SELECT n FROM numbers ORDER BY n`)
	require.NoError(t, err)
	return results, stored
}

func TestWritesShareACommitButNotAFailure(t *testing.T) {
	commits := 0
	results, stored := writeTogether(t, func() error { commits++; return nil })
	require.Equal(t, 1, commits)
	require.Equal(t, []int{0, 2, 4, 6, 8}, stored)
	for i, err := range results {
		if i%2 == 0 {
			require.NoError(t, err)
		} else {
			require.EqualError(t, err, fmt.Sprintf("write %d: %v", i, errOwn))
		}
	}
}

func TestAFailedCommitFailsItsWholeGroup(t *testing.T) {
	results, stored := writeTogether(t, func() error { return errors.New("no sync") })
	require.Empty(t, stored)
	for _, err := range results {
		require.ErrorIs(t, err, fault.Unavailable)
	}
}
