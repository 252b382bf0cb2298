package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A witness stands in for the ledger where Postgres has the blobs too. It remembers the last commits that this process
// has acknowledged or seen, so that it can tell whether a failover has lost them.
type witness struct {
	mutex   sync.Mutex
	commits []witnessed
	others  witnessed
}

type witnessed struct {
	id uuid.UUID
	// at is the database's time, and known is when this process learned of the commit.
	at, known time.Time
}

// Witnesses reports whether the store relies on its servers' memory to notice a loss.
func (l *Ledger) Witnesses() bool { return !l.Enabled() && l.spare.CanFailOver() }

// Receipt returns the statement that lets a write without a record be witnessed, if the store needs that.
func (l *Ledger) Receipt(commit uuid.UUID) []catalog.Statement {
	if !l.Witnesses() {
		return nil
	}
	return []catalog.Statement{bareReceipt(commit)}
}

// Witness remembers a commit of the database's time at, which this process sent no earlier than sent. A standby that
// has the commit has all that ended before it was sent, so those are forgotten.
func (l *Ledger) Witness(commit uuid.UUID, at, sent time.Time) {
	if !l.Witnesses() {
		return
	}
	w := &l.witness
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.commits = slices.DeleteFunc(w.commits, func(c witnessed) bool { return c.known.Before(sent) || c.id == commit })
	w.commits = append(w.commits, witnessed{id: commit, at: at, known: time.Now()})
}

// WitnessOthers remembers the newest commit of any process. A command that works on the store itself, or a server that
// dies, cannot speak for its own.
func (l *Ledger) WitnessOthers(ctx context.Context) error {
	if !l.Witnesses() {
		return nil
	}
	newest, found, err := catalog.One(ctx, l.spare, func(c *witnessed) []any { return []any{&c.id, &c.at} },
		`SELECT id, at FROM commits ORDER BY at DESC LIMIT 1`)
	if !found {
		return err
	}
	l.witness.mutex.Lock()
	defer l.witness.mutex.Unlock()
	l.witness.others = newest
	return nil
}

// HasLostCommits reports whether the catalog lacks a commit that this process remembers.
func (l *Ledger) HasLostCommits(ctx context.Context, q catalog.Querier) (bool, error) {
	l.witness.mutex.Lock()
	commits := append(slices.Clone(l.witness.commits), l.witness.others)
	l.witness.mutex.Unlock()
	prunedAt, _, err := catalog.Value[time.Time](ctx, q, `SELECT pruned_at FROM log`)
	if err != nil {
		return false, err
	}
	for _, commit := range commits {
		if commit.id == uuid.Nil || commit.at.Before(prunedAt) {
			continue
		}
		var found bool
		if err := q.Run(ctx, ReadingReceipt(&found, commit.id)); err != nil || !found {
			return err == nil, err
		}
	}
	return false, nil
}

// ForgetCommits is for a process that has had its say about a failover.
func (l *Ledger) ForgetCommits() {
	l.witness.mutex.Lock()
	defer l.witness.mutex.Unlock()
	l.witness.commits = nil
	l.witness.others = witnessed{}
}

// OpenInquiry returns since when the servers have been reporting on a postmaster. tx must have locked the position.
func OpenInquiry(ctx context.Context, tx *catalog.ChangeTx, postmaster string) (time.Time, error) {
	err := tx.Exec(ctx, `UPDATE log SET inquiry = $1, inquiry_at = $2 WHERE inquiry <> $1`, postmaster, tx.Now)
	if err != nil {
		return time.Time{}, err
	}
	since, _, err := catalog.Value[time.Time](ctx, tx, `SELECT inquiry_at FROM log`)
	return since, err
}

// CloseInquiry gives a catalog without a ledger its next takeover.
func CloseInquiry(ctx context.Context, tx *catalog.ChangeTx, takeover int) error {
	return tx.Exec(ctx, `UPDATE log SET inquiry = '', takeover = $1, resumed_at = $2`, takeover, tx.Now)
}

// LastCommitAt returns the time of the newest commit that the catalog has a receipt of, or the zero time.
func LastCommitAt(ctx context.Context, q catalog.Querier) (time.Time, error) {
	at, _, err := catalog.Value[time.Time](ctx, q, `SELECT COALESCE((SELECT MAX(at) FROM commits), pruned_at) FROM log`)
	return at, err
}
