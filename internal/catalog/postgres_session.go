package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	readClock = `SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)`
	// The timeout frees the rows of a server that froze or was cut off in mid-write.
	limitIdling = `SELECT set_config('idle_in_transaction_session_timeout', '15s', true)`
	// mostMendings allows for an old primary, and then a new one that is yet to be healed.
	mostMendings    = 3
	rollbackTimeout = 5 * time.Second
)

// A postgresSession connects when it first runs something, and sends the start of its transaction along with that.
type postgresSession struct {
	engine     *postgres
	pool       *pgxpool.Pool
	mode       mode
	connection *pgxpool.Conn
	start      time.Time
}

func (p *postgres) open(_ context.Context, mode mode, spare bool) (session, error) {
	s := &postgresSession{engine: p, pool: p.main, mode: mode}
	if spare {
		s.pool = p.spare
	}
	return s, nil
}

func (s *postgresSession) began() time.Time { return s.start }

func (s *postgresSession) run(ctx context.Context, steps []Step, commit bool) error {
	if commit && s.mode != oneQuery {
		steps = append(slices.Clip(steps), plain("COMMIT"))
	}
	if s.connection != nil {
		return s.send(ctx, steps)
	}
	for mendings := 0; ; mendings++ {
		err := s.begin(ctx, steps)
		if !hasPostgresCode(err, codeNoMark) || mendings == mostMendings {
			return err
		}
		if mendings > 0 {
			// The guard has found the mark, so this pool's connections lead to another host.
			s.engine.hosts.avoid(s.connection.Conn())
			s.pool.Reset()
		}
		// The check came first, so nothing has happened yet.
		s.close()
		if err := s.engine.guardOf(ctx)(ctx); err != nil {
			return err
		}
	}
}

func (s *postgresSession) begin(ctx context.Context, steps []Step) (err error) {
	s.connection, err = s.engine.hosts.acquire(ctx, s.pool)
	if err != nil {
		return s.engine.explainRefusal(err)
	}
	first := NewStatement(readClock)
	if s.engine.guardOf(ctx) != nil {
		first = NewStatement(readClock+` FROM check_mark($1)`, s.engine.track(s))
	}
	clock := ReadingValue(&s.start, first)
	if err := s.send(ctx, slices.Concat(s.opening(), []Step{clock}, steps)); err != nil {
		return err
	}
	s.engine.clock.observe(s.start)
	return nil
}

func (s *postgresSession) opening() []Step {
	switch s.mode {
	case snapshot:
		return []Step{plain("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")}
	case writing:
		// Each statement after a row lock must see what the previous holder committed.
		opening := []Step{plain("BEGIN ISOLATION LEVEL READ COMMITTED"), plain(limitIdling)}
		if s.engine.forceSync {
			opening = append(opening, plain("SET LOCAL synchronous_commit = on"))
		}
		return opening
	default:
		return nil // The statements of one batch share a transaction anyway.
	}
}

func plain(text string) Step { return Step{Statement: NewStatement(text)} }

func (s *postgresSession) send(ctx context.Context, steps []Step) error {
	err := s.exchange(ctx, steps)
	if err != nil && s.connection.Conn().IsClosed() {
		// The driver words the loss of a connection in many ways, depending on what it was doing.
		return errors.Join(err, pgconn.ErrConnClosed)
	}
	return err
}

func (s *postgresSession) exchange(ctx context.Context, steps []Step) error {
	batch := &pgx.Batch{}
	for _, step := range steps {
		batch.Queue(s.engine.viewed(step.text), step.args...)
	}
	answers := s.connection.SendBatch(ctx, batch)
	defer answers.Close()
	for _, step := range steps {
		if err := receive(answers, step); err != nil {
			return err
		}
	}
	return answers.Close()
}

func (p *postgres) viewed(text string) string {
	if p.view == "" || !strings.HasPrefix(strings.TrimSpace(text), "SELECT") {
		return text
	}
	return p.view + text
}

func receive(answers pgx.BatchResults, step Step) error {
	if step.scan == nil {
		tag, err := answers.Exec()
		if step.changed != nil {
			*step.changed = tag.RowsAffected() > 0
		}
		return err
	}
	rows, err := answers.Query()
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := step.scan(rows); err != nil {
		return err
	}
	rows.Close() // Only then is the error known.
	return rows.Err()
}

// close gives the connection back. The pool drops one whose transaction could not be ended.
func (s *postgresSession) close() {
	const idle = 'I'
	if s.connection == nil {
		return
	}
	if s.connection.Conn().PgConn().TxStatus() != idle && !s.connection.Conn().IsClosed() {
		ctx, cancel := context.WithTimeout(context.Background(), rollbackTimeout)
		_, _ = s.connection.Exec(ctx, "ROLLBACK")
		cancel()
	}
	s.engine.untrack(s)
	if s.connection.Conn().IsClosed() {
		s.connection.Hijack() // The pool would keep its place until the host has answered a farewell.
	} else {
		s.connection.Release()
	}
	s.connection = nil
}
