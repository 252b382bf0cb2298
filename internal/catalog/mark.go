package catalog

import (
	"context"
	"strings"
)

// codeNoMark is the error code of check_mark.
const codeNoMark = "SK001"

// A Mark says whether a Postgres has gone on without a break since a server last vouched for it.
// docs/internals/storage-format.md describes it.
type Mark struct {
	// Present is false after a promotion, a crash, a restart or a restore. Takeover is the number in the mark.
	Present  bool
	Takeover int
	// Postmaster tells this run of the database from every other.
	Postmaster string
	// Lineage stays the same across a crash or a restart, and not across a promotion or a restore.
	Lineage Lineage
}

// A Lineage is a database's identity, a space, and its timeline in eight hex digits. Its text is stored format.
type Lineage string

// Follows reports whether l is the same database as other, after a later promotion.
func (l Lineage) Follows(other Lineage) bool {
	database, timeline, _ := strings.Cut(string(l), " ")
	otherDatabase, otherTimeline, _ := strings.Cut(string(other), " ")
	return database == otherDatabase && timeline > otherTimeline
}

// CanFailOver reports whether the catalog is in Postgres, and has a mark.
func (db *DB) CanFailOver() bool { return db.postgres != nil && !db.HasFormat1View() }

// Guard makes every transaction check the mark first. One that does not find [DB.Takeover] there calls mend, and starts
// again if that succeeds.
func (db *DB) Guard(mend func(context.Context) error) { db.postgres.guard.Store(&mend) }

type uncheckedKey struct{}

// Unchecked returns a context whose transactions do not check the mark. It is for the work that restores the mark.
func Unchecked(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncheckedKey{}, true)
}

func (p *postgres) guardOf(ctx context.Context) func(context.Context) error {
	guard := p.guard.Load()
	if guard == nil || ctx.Value(uncheckedKey{}) != nil {
		return nil
	}
	return *guard
}

// Takeover returns the newest takeover that this process knows of. For SQLite it is 0.
func (db *DB) Takeover() int {
	if db.postgres == nil {
		return 0
	}
	return int(db.postgres.takeover.Load())
}

// Expect raises [DB.Takeover]. It breaks off the transactions that began before, since their host may never answer.
func (db *DB) Expect(takeover int) {
	p := db.postgres
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if int64(takeover) <= p.takeover.Load() {
		return
	}
	p.takeover.Store(int64(takeover))
	p.breakOff(func(*postgresSession) bool { return true })
	db.Reconnect()
}

// breakOff ends the checked sessions that match. The caller holds the mutex.
func (p *postgres) breakOff(matches func(*postgresSession) bool) {
	for session, connection := range p.checked {
		if matches(session) {
			_ = connection.Close() // Its transaction reports the failure.
		}
	}
}

// track returns the takeover that a session must find, and lets [DB.Expect] end the session.
func (p *postgres) track(s *postgresSession) int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.checked[s] = s.connection.Conn().PgConn().Conn()
	return p.takeover.Load()
}

func (p *postgres) untrack(s *postgresSession) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.checked, s)
}

// ReadingMark returns the step that reads the mark.
func ReadingMark(mark *Mark) Step {
	fields := func(m *Mark) []any { return []any{&m.Present, &m.Takeover, &m.Postmaster, &m.Lineage} }
	return ReadingOne(mark, fields, NewStatement(
		`SELECT takeover IS NOT NULL, COALESCE(takeover, 0), postmaster(), lineage() FROM read_mark() AS takeover`))
}

// SetMark vouches for the database as it is now. It does nothing on SQLite.
func (tx *ChangeTx) SetMark(ctx context.Context, takeover int) error {
	if !tx.db.CanFailOver() {
		return nil
	}
	return tx.ExecAll(ctx, []Statement{
		NewStatement(`DELETE FROM continuity`),
		NewStatement(`INSERT INTO continuity (takeover, postmaster) VALUES ($1, postmaster())`, takeover),
		NewStatement(`UPDATE log SET lineage = lineage()`),
	})
}
