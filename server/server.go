// Package server serves a store over HTTP. Each subpackage adapts one protocol to the use cases: it translates, and
// holds no SQL and no access decisions.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/identity"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/internal/metrics"
	"github.com/statekeep/statekeep/server/internal/web"
)

// The defaults of a [Config].
const (
	DefaultMaxStateSize   = 512 << 20
	DefaultMaxStateMemory = 2 << 30
	DefaultPatience       = 3 * time.Minute
	defaultClientTimeout  = 30 * time.Second
)

const (
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 22 * time.Second // with leaveTimeout, within the 30 s that Kubernetes allows
	largestHeaders  = 64 << 10
)

// Config holds a server's settings.
type Config struct {
	// PublicURL is the URL that clients use, where a proxy adds https or a path prefix.
	PublicURL string
	// TrustedProxies are those whose X-Forwarded headers count.
	TrustedProxies []netip.Prefix
	// Certificate, unless nil, turns on TLS.
	Certificate *Certificate
	// SignOn is where people sign in.
	SignOn identity.Client

	// MaxStateSize bounds a request, in bytes after decompression.
	MaxStateSize int64
	// MaxStateMemory bounds what large requests take together.
	MaxStateMemory int64
	// ClientTimeout is how long to wait for a client's headers, and for each stride of a body.
	ClientTimeout time.Duration
	// Patience is how long a request waits for a database or blobs that are away. With 0, it is refused at once.
	Patience time.Duration

	// TendEvery is how often to call [store.Store.Tend]. With 0 no chore is done.
	TendEvery  time.Duration
	NoWebhooks bool
	// Backups is a schedule that all servers of a store share.
	Backups backup.Schedule
	// Collection has the grace period with which retention is applied, and the retention of the audit log.
	Collection upkeep.Collection
	// Metrics, unless nil, is where Prometheus scrapes.
	Metrics net.Listener
	Log     zerolog.Logger
}

// Handler returns the handler of every route.
func Handler(store *store.Store, config Config) http.Handler {
	handler, _ := assemble(store, config, config.newGate(), nil)
	return handler
}

// DrillHandler returns the handler with which a drill serves its scratch store.
func DrillHandler(scratch *store.Store) http.Handler {
	return Handler(scratch, Config{MaxStateSize: DefaultMaxStateSize, Log: zerolog.Nop()})
}

// assemble returns a handler whose requests stop waiting for an outage once stopping is closed.
func assemble(
	store *store.Store, config Config, gate *web.Gate, stopping <-chan struct{},
) (http.Handler, *metrics.Set) {
	backend := &web.Backend{
		Authenticator: store.Access, PublicURL: config.PublicURL, SignOn: config.SignOn,
		MaxStateSize: config.MaxStateSize, Gate: gate,
		Patience: web.NewPatience(config.Patience, stopping),
	}
	router := newRouter(store, backend, &readiness{check: store.Ready, patience: config.Patience}, config.Backups.To)
	measured := metrics.New(store.Inspect.Health, store.Doctor.Glance, gate)
	store.Catalog.OnCommit(measured.Commit)
	return pace(observe(router, config, measured), config.clientTimeout()), measured
}

func (c Config) newGate() *web.Gate {
	return web.NewGate(cmp.Or(c.MaxStateMemory, DefaultMaxStateMemory))
}

func (c Config) clientTimeout() time.Duration { return cmp.Or(c.ClientTimeout, defaultClientTimeout) }

func (c Config) serverFor(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: c.clientTimeout(), IdleTimeout: idleTimeout,
		MaxHeaderBytes: largestHeaders, ErrorLog: log.New(c.Log, "", 0),
	}
}

// Prepare proves that the blobs work, and gives a store without an admin its first token, which it returns. The token
// is shown only once, so all else that can keep a server from starting must come before.
func Prepare(ctx context.Context, store *store.Store, by audit.Actor) (adminToken string, _ error) {
	if err := store.Probe(ctx); err != nil {
		return "", err
	}
	return store.Access.EnsureAdmin(ctx, by)
}

// Run is [Serve] for a process that is starting: it first logs whether the store is ready.
func Run(ctx context.Context, listener net.Listener, store *store.Store, config Config) error {
	if err := store.Ready(ctx); err != nil {
		config.Log.Error().Err(err).Msg("not ready")
	}
	config.Log.Info().Stringer("address", listener.Addr()).Msg("listening")
	return Serve(ctx, listener, store, config)
}

// Serve answers on listener until ctx ends, and then lets the requests in progress finish.
func Serve(ctx context.Context, listener net.Listener, store *store.Store, config Config) error {
	gate := config.newGate()
	handler, measured := assemble(store, config, gate, ctx.Done())
	// The chores go on while requests finish, since those need the spool and the fence.
	tending := memory.WithLender(config.Log.WithContext(context.WithoutCancel(ctx)), gate.Lend)
	leave := enter(tending, store, config)
	defer leave()

	failed := make(chan error, 2)
	if config.Metrics != nil {
		scraped := config.serverFor(pace(measured.Handler(), config.clientTimeout()))
		defer scraped.Close()
		go func() { failed <- scraped.Serve(config.Metrics) }()
	}
	if config.Certificate != nil {
		listener = tls.NewListener(listener, config.Certificate.config(config.Log))
	}
	server := config.serverFor(handler)
	var silent silentConnections
	server.ConnState = silent.note
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	config.Log.Info().Msg("shutting down")
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	_ = listener.Close() // Shutdown would only close it again.
	silent.await()
	if err := server.Shutdown(deadline); err != nil && !errors.Is(err, net.ErrClosed) {
		err = fmt.Errorf("some requests did not finish within %s: %w", shutdownTimeout, err)
		return errors.Join(err, server.Close())
	}
	return nil
}
