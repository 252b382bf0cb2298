package catalog

import (
	"context"
	"errors"
	"fmt"
	"math"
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
)

const (
	// FewestConnections is the spare ones and two more, since a snapshot or a migration holds one while others work.
	FewestConnections    = spareConnections + 2
	spareConnections     = 3
	mostUsualConnections = 16
	// The connections that a burst has opened must not keep a job or a person out.
	longestIdle = 10 * time.Second
	// A host that does not answer must leave time for the next one within a failover.
	connectTimeout = 3 * time.Second
	// A name can come to stand for another server while the first one still answers.
	connectionLife = time.Minute
)

var postgresDialect = dialect{rowLock: " FOR NO KEY UPDATE", tableLock: "LOCK TABLE %s IN EXCLUSIVE MODE"}

// postgres is the [engine] of a Postgres database.
type postgres struct {
	main, spare *pgxpool.Pool
	url         string
	// config is the URL as it was last read, with its files.
	config atomic.Pointer[pgx.ConnConfig]
	survey survey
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
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	p := &postgres{url: url, checked: map[*postgresSession]net.Conn{}}
	p.configure(config.ConnConfig)
	p.config.Store(config.ConnConfig)
	p.survey = takeSurvey(ctx, config.ConnConfig)
	connections := p.survey.usualConnections()
	switch {
	case options.Connections != 0:
		connections = options.Connections
	case strings.Contains(url, "pool_max_conns"):
		connections = max(int(config.MaxConns), FewestConnections)
	}
	config.BeforeConnect = p.beforeConnect
	config.AfterConnect = p.hosts.afterConnect
	p.main, err = newPool(ctx, config, connections-spareConnections)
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

func newPool(ctx context.Context, config *pgxpool.Config, size int) (*pgxpool.Pool, error) {
	config = config.Copy()
	config.MaxConns = int32(min(size, math.MaxInt32)) //nolint:gosec // It is bounded here.
	config.MaxConnIdleTime = longestIdle
	config.HealthCheckPeriod = longestIdle / 2
	config.MaxConnLifetime = connectionLife
	config.MaxConnLifetimeJitter = connectionLife / 10
	config.PingTimeout = connectTimeout
	return pgxpool.NewWithConfig(ctx, config)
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
	config := db.postgres.config.Load()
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
