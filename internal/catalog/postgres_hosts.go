package catalog

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var errAvoided = errors.New("this host is avoided")

// hosts steers new connections away from one address, for as long as the URL has another that works.
type hosts struct{ avoided, lastUsed atomic.Pointer[string] }

func (h *hosts) dialer(dialer *net.Dialer) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if avoided := h.avoided.Load(); avoided != nil && *avoided == address {
			return nil, errAvoided
		}
		return dialer.DialContext(ctx, network, address)
	}
}

func (h *hosts) acquire(ctx context.Context, pool *pgxpool.Pool) (*pgxpool.Conn, error) {
	connection, err := pool.Acquire(ctx)
	if errors.Is(err, errAvoided) {
		h.avoided.Store(nil)
		connection, err = pool.Acquire(ctx)
	}
	if err != nil {
		return nil, err
	}
	h.lastUsed.Store(new(addressOf(connection)))
	return connection, nil
}

func (h *hosts) avoid(connection *pgxpool.Conn) { h.avoided.Store(new(addressOf(connection))) }

func addressOf(connection *pgxpool.Conn) string {
	return connection.Conn().PgConn().Conn().RemoteAddr().String()
}

// AvoidHost has new connections try the other hosts before the one that was used last.
func (db *DB) AvoidHost() {
	hosts := &db.postgres.hosts
	hosts.avoided.Store(hosts.lastUsed.Load())
}

// Reconnect replaces every connection once it is idle.
func (db *DB) Reconnect() {
	db.postgres.main.Reset()
	db.postgres.spare.Reset()
}

// FreeSpare breaks off the work on the spare connections, and replaces them. A silent host could keep them for minutes.
func (db *DB) FreeSpare() {
	p := db.postgres
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for session, connection := range p.checked {
		if session.pool == p.spare {
			_ = connection.Close() // Its transaction reports the failure.
		}
	}
	p.spare.Reset()
}
