package catalog

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var errPassedOver = errors.New("this host is passed over")

// hosts sends new connections to the address that took the last one. Trying the URL's hosts in order would cost each
// connection a timeout at a dead first host, and lead back to an old primary.
type hosts struct{ choice atomic.Pointer[choice] }

// A choice allows only one address, or all but that one. With none, every address is allowed.
type choice struct {
	address   string
	isAvoided bool
	madeAt    time.Time
}

func (c *choice) allows(address string) bool {
	return c == nil || (address == c.address) != c.isAvoided
}

// next returns what to try once c has led nowhere.
func (c *choice) next() *choice {
	if c == nil || c.isAvoided {
		return nil
	}
	return &choice{address: c.address, isAvoided: true}
}

func addressOf(connection *pgx.Conn) string { return connection.PgConn().Conn().RemoteAddr().String() }

func (h *hosts) dialer(dialer *net.Dialer) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if !h.choice.Load().allows(address) {
			return nil, errPassedOver
		}
		return dialer.DialContext(ctx, network, address)
	}
}

func (h *hosts) afterConnect(_ context.Context, connection *pgx.Conn) error {
	if last := h.choice.Load(); last.allows(addressOf(connection)) {
		h.choice.CompareAndSwap(last, &choice{address: addressOf(connection), madeAt: time.Now()})
	}
	return nil
}

func (h *hosts) avoid(connection *pgx.Conn) {
	h.choice.Store(&choice{address: addressOf(connection), isAvoided: true})
}

// acquire tries the last host, then the others, and then all.
func (h *hosts) acquire(ctx context.Context, pool *pgxpool.Pool) (connection *pgxpool.Conn, err error) {
	for range 3 {
		tried := h.choice.Load()
		err = awaitSlot(ctx, func() (err error) {
			connection, err = pool.Acquire(ctx)
			return err
		})
		if !errors.Is(err, errPassedOver) {
			break
		}
		h.choice.CompareAndSwap(tried, tried.next())
	}
	return connection, err
}

// AvoidHost has new connections try the other hosts first, unless this one has taken a connection since a time.
func (db *DB) AvoidHost(since time.Time) {
	hosts := &db.postgres.hosts
	if last := hosts.choice.Load(); last != nil && !last.isAvoided && last.madeAt.Before(since) {
		hosts.choice.CompareAndSwap(last, last.next())
	}
}

// Reconnect replaces every connection once it is idle.
func (db *DB) Reconnect() {
	db.postgres.main.Reset()
	db.postgres.spare.Reset()
}

// FreeSpare replaces the spare connections, and breaks off the checked transactions on them. A silent host could keep
// those for minutes.
func (db *DB) FreeSpare() {
	p := db.postgres
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.breakOff(func(s *postgresSession) bool { return s.pool == p.spare })
	p.spare.Reset()
}
