package catalog

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/patience"
	"github.com/statekeep/statekeep/internal/textfile"
)

const (
	// passwordFileParameter names a file with only the password, as a secret that Kubernetes or Docker mounts.
	passwordFileParameter = "password_file"
	// longestSlotWait is how long a connection queues at a database that has no room for one more.
	longestSlotWait = 30 * time.Second
)

// parseURL also reads the files that the URL and Postgres's variables name.
func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if unread, isOfFile := errors.AsType[*fs.PathError](err); isOfFile {
		return nil, fault.Invalid.Errorf("a file that the database's URL needs cannot be read: %v", unread)
	}
	if err != nil {
		// The parser's own message can quote the password.
		return nil, fault.Invalid.Errorf("the database URL, one of its parameters or a certificate that it names " +
			"cannot be read; it should look like postgres://user:password@host:5432/database?sslmode=require, " +
			"with special characters percent-encoded")
	}
	file := config.ConnConfig.RuntimeParams[passwordFileParameter]
	delete(config.ConnConfig.RuntimeParams, passwordFileParameter)
	if file == "" {
		return config, nil
	}
	password, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.Invalid.Errorf("the database's password cannot be read: %v", err)
	}
	config.ConnConfig.Password = strings.TrimSpace(string(textfile.Decode(password)))
	if config.ConnConfig.Password == "" {
		return nil, fault.Invalid.Errorf("the database's password file %s is empty", file)
	}
	return config, nil
}

// beforeConnect reads the password and the certificates again, since both are rotated. It makes do with the last ones
// while a file is missing, or is between a certificate and its key.
func (p *postgres) beforeConnect(_ context.Context, config *pgx.ConnConfig) error {
	if parsed, err := parseURL(p.url); err == nil {
		p.configure(parsed.ConnConfig)
		p.config.Store(parsed.ConnConfig)
	}
	*config = *p.config.Load().Copy()
	return nil
}

// explainRefusal lets requests wait where credentials that have worked come from a file, which may be just behind a
// rotation. Any other wrong password stays wrong.
func (p *postgres) explainRefusal(err error) error {
	namesFile := func(parameter string) bool { return strings.Contains(p.url, parameter+"=") }
	isFromFile := namesFile(passwordFileParameter) || namesFile("passfile") || namesFile("sslcert") ||
		os.Getenv("PGPASSFILE") != "" || os.Getenv("PGSSLCERT") != ""
	hasWorked := p.survey.slots > 0
	if !isSignInRefused(err) || !isFromFile || !hasWorked {
		return err
	}
	return fault.Transient.Wrap(err, "the catalog is unavailable (it no longer takes the credentials in their file)")
}

func (p *postgres) configure(config *pgx.ConnConfig) {
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.ValidateConnect == nil { // as without target_session_attrs
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	config.DialFunc = p.hosts.dialer(&net.Dialer{Timeout: config.ConnectTimeout, Control: limitSilence})
	if !p.survey.isDirect && !strings.Contains(p.url, "default_query_exec_mode") {
		// Named prepared statements would tie us to one session, which a transaction pooler does not give.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
}

// awaitSlot calls connect again for as long as the database has too many connections, up to a limit.
func awaitSlot(ctx context.Context, connect func() error) error {
	ctx = patience.With(ctx, &patience.Budget{Until: time.Now().Add(longestSlotWait)})
	var last error
	_ = patience.Do(ctx, func() error { // The last attempt's own error is the one to return.
		last = connect()
		if hasPostgresCode(last, codeNoSlot) {
			return fault.Transient
		}
		return nil
	})
	return last
}

// A survey is what a first connection finds out, before there is a pool.
type survey struct {
	// isDirect is set where no pooler stands between us and the server. A pooler makes up the process ID that it
	// announces.
	//
	// The question pays: without named statements Postgres plans each one anew, and a journal batch over loopback takes
	// 4.4 ms instead of 1.9 ms.
	isDirect bool
	// slots is how many connections the server, the database and the user all allow, or 0 if that is unknown.
	slots int
}

const surveyQuery = `
	SELECT pg_backend_pid(), LEAST(
		CAST(current_setting('max_connections') AS INT) - CAST(current_setting('superuser_reserved_connections') AS INT)
			- COALESCE(CAST(current_setting('reserved_connections', true) AS INT), 0),
		(SELECT NULLIF(datconnlimit, -1) FROM pg_database WHERE datname = current_database()),
		(SELECT NULLIF(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user))`

// takeSurvey returns the zero survey if it fails. The first real query will say why.
func takeSurvey(ctx context.Context, config *pgx.ConnConfig) survey {
	var connection *pgx.Conn
	err := awaitSlot(ctx, func() (err error) {
		connection, err = pgx.ConnectConfig(ctx, config)
		return err
	})
	if err != nil {
		return survey{}
	}
	defer connection.Close(ctx)
	var process int64
	var slots int
	if connection.QueryRow(ctx, surveyQuery, pgx.QueryExecModeSimpleProtocol).Scan(&process, &slots) != nil {
		return survey{}
	}
	return survey{isDirect: process == int64(connection.PgConn().PID()), slots: slots}
}

// usualConnections leaves room for a second replica, and for a job or a third replica during a rollout.
func (s survey) usualConnections() int {
	const sharers = 3
	if s.slots == 0 {
		return mostUsualConnections
	}
	return min(max(s.slots/sharers, FewestConnections), mostUsualConnections)
}

// Slots returns how many connections Postgres allows this user, or 0 if that is not known.
func (db *DB) Slots() int {
	if db.postgres == nil {
		return 0
	}
	return db.postgres.survey.slots
}
