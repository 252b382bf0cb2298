package catalog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/statekeep/statekeep/internal/fault"
)

const (
	mainConnections  = 13
	spareConnections = 3
	// A host that does not answer must leave time for the next one within a failover.
	connectTimeout = 3 * time.Second
	// A name can come to stand for another server while the first one still answers.
	connectionLife = time.Minute
)

var postgresDialect = dialect{rowLock: " FOR NO KEY UPDATE", tableLock: "LOCK TABLE %s IN EXCLUSIVE MODE"}

// postgres is the [engine] of a Postgres database.
type postgres struct {
	main, spare *pgxpool.Pool
	config      *pgx.ConnConfig
	// forceSync is set where the server's default is not to wait for the disk.
	forceSync bool
	// view, unless empty, goes before each query, and shows an older schema as today's.
	view string

	clock clock
	hosts hosts
	guard atomic.Pointer[func(context.Context) error]
	// takeover is the number that each transaction wants to find in the mark.
	takeover atomic.Int64

	mutex   sync.Mutex
	checked map[*postgresSession]net.Conn
}

// OpenPostgres opens the catalog at a postgres:// URL. [DB.Migrate] or [DB.ViewFormat1] must come next.
func OpenPostgres(ctx context.Context, url string, options Options) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message can quote the password.
		return nil, fault.Invalid.Errorf("the database URL cannot be read; it should look like " +
			"postgres://user:password@host:5432/database?sslmode=require, with special characters percent-encoded")
	}
	p := &postgres{config: config.ConnConfig, checked: map[*postgresSession]net.Conn{}}
	p.configure(ctx, url)
	config.AfterConnect = p.hosts.afterConnect
	p.main, err = newPool(ctx, config, mainConnections)
	if err != nil {
		return nil, err
	}
	p.spare, err = newPool(ctx, config, spareConnections)
	if err != nil {
		return nil, err
	}
	db := &DB{database: &database{engine: p, postgres: p, dialect: postgresDialect, options: options}}
	if err := db.inspectPostgres(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (p *postgres) configure(ctx context.Context, url string) {
	config := p.config
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.ValidateConnect == nil { // as without target_session_attrs
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	config.DialFunc = p.hosts.dialer(&net.Dialer{Timeout: config.ConnectTimeout, Control: limitSilence})
	if !strings.Contains(url, "default_query_exec_mode") && !isDirect(ctx, config) {
		// Named prepared statements would tie us to one session, which a transaction pooler does not give.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
}

func newPool(ctx context.Context, config *pgxpool.Config, size int32) (*pgxpool.Pool, error) {
	config = config.Copy()
	config.MaxConns = size
	config.MaxConnLifetime = connectionLife
	config.MaxConnLifetimeJitter = connectionLife / 10
	config.PingTimeout = connectTimeout
	return pgxpool.NewWithConfig(ctx, config)
}

// isDirect reports whether no pooler stands between us and the server. A pooler makes up the process ID that it
// announces.
//
// The question pays: without named statements Postgres plans each one anew, and a journal batch over loopback takes
// 4.4 ms instead of 1.9 ms.
func isDirect(ctx context.Context, config *pgx.ConnConfig) bool {
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false // The first real query will say why.
	}
	defer connection.Close(ctx)
	var process int64
	err = connection.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&process)
	return err == nil && process == int64(connection.PgConn().PID())
}

func (db *DB) inspectPostgres(ctx context.Context) error {
	var exists bool
	err := db.Run(ctx,
		ReadingValue(&db.postgres.forceSync, NewStatement(`SELECT current_setting('synchronous_commit') = 'off'`)),
		ReadingValue(&exists, NewStatement(`SELECT to_regclass('store') IS NOT NULL`)))
	switch {
	case err != nil:
		return err
	case exists:
		return db.CheckSchema(ctx)
	case db.options.OnlyExisting:
		return ErrNoCatalog
	}
	return nil
}

func (p *postgres) Close() error {
	p.main.Close()
	p.spare.Close()
	return nil
}

func (p *postgres) recentTime() (time.Time, bool) { return p.clock.recent() }

// Addresses names the database, once for each host of its URL. SQLite has none.
func (db *DB) Addresses() []string {
	if db.postgres == nil {
		return nil
	}
	config := db.postgres.config
	name := config.Database
	if schema := config.RuntimeParams["search_path"]; schema != "" {
		name += "/" + schema
	}
	var addresses []string
	for _, host := range append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}, config.Fallbacks...) {
		hostAndPort := net.JoinHostPort(host.Host, strconv.Itoa(int(host.Port)))
		addresses = append(addresses, fmt.Sprintf("%s/%s", hostAndPort, name))
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
