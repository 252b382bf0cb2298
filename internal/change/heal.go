package change

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/roster"
)

// The changes in this file put back a catalog's mark. They make no record and meet no rule: what they write was decided
// before. Each needs a context from [catalog.Unchecked].

// errOtherDatabase is for a URL with several hosts, or a pooler, which can lead each connection somewhere else.
var errOtherDatabase = fault.Transient.Errorf("the database has changed again while it was being checked")

// A mending is a transaction that keeps all other changes out, on the database that was found without a mark.
type mending struct {
	*catalog.ChangeTx
	at   ledger.Position
	mark catalog.Mark
}

func (c *Committer) beginMending(ctx context.Context, found catalog.Mark) (mending, error) {
	tx, err := c.lockWholeStore(ctx)
	if err != nil {
		return mending{}, err
	}
	m := mending{ChangeTx: tx}
	err = tx.Run(ctx, c.ledger.LockingPosition(&m.at), catalog.ReadingMark(&m.mark))
	if err == nil && m.mark.Postmaster != found.Postmaster {
		err = errOtherDatabase
	}
	if err != nil {
		tx.Rollback()
	}
	return m, err
}

// lockWholeStore waits for every change that is under way, and keeps others from starting.
func (c *Committer) lockWholeStore(ctx context.Context) (*catalog.ChangeTx, error) {
	tx, err := c.db.Spare().BeginChange(ctx, registry.LockingStore(c.db))
	if err != nil {
		return nil, err
	}
	if err := registry.ExcludeStackChanges(ctx, tx); err != nil {
		tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// setMark also notes where the database was reached, which lets it be healed there.
func (c *Committer) setMark(ctx context.Context, tx *catalog.ChangeTx, takeover int) error {
	if err := (roster.Edit{Addresses: c.db.Addresses()}).Apply(ctx, tx); err != nil {
		return err
	}
	return tx.SetMark(ctx, takeover)
}

// SetFirstMark vouches for a catalog that has never had a mark, and so has nothing to lose.
func (c *Committer) SetFirstMark(ctx context.Context, found catalog.Mark) error {
	m, err := c.beginMending(ctx, found)
	if err != nil {
		return err
	}
	defer m.Rollback()
	if m.at.Lineage != "" {
		return nil // Another server was first.
	}
	if err := c.setMark(ctx, m.ChangeTx, m.at.Takeover); err != nil {
		return err
	}
	return m.Commit()
}

// Heal gives a catalog the tail that it lacks, which must end with this database's takeover.
func (c *Committer) Heal(ctx context.Context, found catalog.Mark, tail *ledger.Tail) error {
	m, err := c.beginMending(ctx, found)
	if err != nil {
		return err
	}
	defer m.Rollback()
	switch {
	case m.mark.Present:
		return nil // Another server was first.
	case m.at.Recovery != uuid.Nil:
		return ledger.ErrStale
	case m.at.Published != tail.From.Published:
		return errOtherDatabase
	}
	lacked, err := tail.Replay(ctx, m.ChangeTx)
	if err != nil {
		return err
	}
	servers, err := roster.Read(ctx, m)
	if err != nil {
		return err
	}
	crossing := journal.Crossing{
		Takeover: tail.Takeover(), At: m.Now, Servers: servers.Entered,
		Restart: !lacked && m.at.Lineage == m.mark.Lineage,
	}
	if err := crossAll(ctx, m.ChangeTx, crossing); err != nil {
		return err
	}
	healed := record.Record{
		// No server could give a heartbeat, so each gets its full time again.
		Store: &record.Store{Roster: servers},
		Audit: []audit.Entry{audit.Entry{
			Actor: audit.Server, Action: audit.Heal,
			Detail: fmt.Sprintf("takeover %d, lacked records: %t", crossing.Takeover, lacked),
		}.MadeAt(m.Now)},
	}
	if err := healed.Apply(ctx, m.ChangeTx, record.Known{}); err != nil {
		return err
	}
	if err := c.setMark(ctx, m.ChangeTx, crossing.Takeover); err != nil {
		return err
	}
	return m.Commit()
}

func crossAll(ctx context.Context, tx *catalog.ChangeTx, crossing journal.Crossing) error {
	updates, err := journal.Unfolded(ctx, tx)
	if err != nil {
		return err
	}
	for _, update := range updates {
		if err := (journal.Edit{Update: update.Cross(crossing)}).Apply(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// NoteRestart is for a server that starts on SQLite, whose file may have been put back from a copy meanwhile. The
// running updates then take the batches in the blobs into account.
func (c *Committer) NoteRestart(ctx context.Context) error {
	tx, err := c.lockWholeStore(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := crossAll(ctx, tx, journal.Crossing{At: tx.Now, Restart: true}); err != nil {
		return err
	}
	return tx.Commit()
}
