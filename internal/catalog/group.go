package catalog

import (
	"context"
	"sync"

	"github.com/statekeep/statekeep/internal/fault"
)

// A group lets short writes share a commit, and so a sync. It is for SQLite, which has one writer at a time; Postgres
// groups its syncs by itself. Nobody waits for company: a group is whoever arrived while the last one was committing.
type group struct {
	// turn is held by the member that runs the group.
	turn chan struct{}

	mutex   sync.Mutex
	waiting []*member
}

type member struct {
	write func(*Tx) error
	err   error
	done  chan struct{}
}

// WriteShort is [DB.Write] for a write of a few statements. It may run on another goroutine, and goes on if ctx ends.
func (db *DB) WriteShort(ctx context.Context, write func(*Tx) error) error {
	g := db.group
	if g == nil {
		return db.Write(ctx, write)
	}
	m := &member{write: write, done: make(chan struct{})}
	g.mutex.Lock()
	g.waiting = append(g.waiting, m)
	g.mutex.Unlock()
	select {
	case <-m.done:
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
		db.commitGroup(context.WithoutCancel(ctx), g.take())
	}
	return m.err
}

func (g *group) take() (members []*member) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	members, g.waiting = g.waiting, nil
	return members
}

// commitGroup answers no member before the commit, not even one that failed: it may have seen what another wrote.
func (db *DB) commitGroup(ctx context.Context, members []*member) {
	if len(members) == 0 {
		return
	}
	err := fault.Unavailable.Errorf("another write in the same commit panicked")
	defer func() {
		for _, m := range members {
			if err != nil {
				m.err = err
			}
			close(m.done)
		}
	}()
	err = db.Write(ctx, func(tx *Tx) error {
		tx.shared = true
		if len(members) == 1 {
			return members[0].write(tx)
		}
		for _, m := range members {
			if err := m.runApart(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

// runApart undoes the member's write if that fails. Its own error is one that ends the whole transaction.
func (m *member) runApart(ctx context.Context, tx *Tx) error {
	if err := tx.Exec(ctx, `SAVEPOINT member`); err != nil {
		return err
	}
	m.err = m.write(tx)
	if m.err != nil {
		if err := tx.Exec(ctx, `ROLLBACK TO member`); err != nil {
			// SQLite has given up the whole transaction, as it does on a full disk.
			return fault.Unavailable.Wrap(m.err, "%s", fault.Message(m.err))
		}
	}
	return tx.Exec(ctx, `RELEASE member`)
}
