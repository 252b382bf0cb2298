// Package servertest runs a real server inside a test, on loopback, with a clock and blobs that the test controls.
package servertest

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server"
)

// Token is the admin's token on every test server.
const Token = "stk_testtesttesttesttesttest"

// Server is a running server. Config, Policy and OpenKey take effect at the next Start.
type Server struct {
	Client

	Location store.Location
	Config   server.Config
	Policy   store.Policy
	OpenKey  encryption.Resolver
	// FenceTime is 0 unless a test sets it, so that a takeover waits for nothing and each request probes.
	FenceTime time.Duration
	Clock     *storetest.Clock
	Faults    storetest.Faults
	Store     *store.Store

	address string
	stop    func()
	log     lockedBuffer
}

// Each runs test in parallel with a new server on each kind of store.
func Each(t *testing.T, test func(t *testing.T, s *Server)) {
	t.Helper()
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) { test(t, New(t, location)) })
}

// OneOrEach is [Each] for a slow test, on the stores of [storetest.OneOrEach].
func OneOrEach(t *testing.T, test func(t *testing.T, s *Server)) {
	t.Helper()
	t.Parallel()
	storetest.OneOrEach(t, func(t *testing.T, location store.Location) { test(t, New(t, location)) })
}

// New starts a server that runs until the test ends. Each of options may change it first.
func New(t testing.TB, location store.Location, options ...func(*Server)) *Server {
	t.Helper()
	s := &Server{Location: location, Clock: &storetest.Clock{}, address: FreeAddress(t), stop: func() {}}
	s.Client = NewClient(t, "http://"+s.address)
	s.Config = server.Config{MaxStateSize: server.DefaultMaxStateSize, Log: zerolog.New(&s.log)}
	for _, option := range options {
		option(s)
	}
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

// Replica starts a second server on the same store and clock.
func (s *Server) Replica() *Server {
	return New(s.t, s.Location, func(replica *Server) { replica.Clock = s.Clock })
}

// Start opens the store and serves it, at the same address each time.
func (s *Server) Start() {
	s.t.Helper()
	opened, err := store.Open(s.t.Context(), s.Location, store.Options{
		Create: true, AdminToken: Token, Policy: s.Policy, OpenKey: s.OpenKey,
		WebhookTargets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		Catalog:        catalog.Options{ClockOffset: s.Clock.Offset, Intercept: s.Faults.Intercept},
		WrapBlobs:      s.Faults.Wrap,
		FenceTime:      &s.FenceTime,
	})
	require.NoError(s.t, err)
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", s.address)
	require.NoError(s.t, err)

	ctx, cancel := context.WithCancel(context.Background())
	ended, config := make(chan error), s.Config
	go func() { ended <- server.Serve(ctx, listener, opened, config) }()
	s.Store, s.stop = opened, sync.OnceFunc(func() {
		s.http.CloseIdleConnections()
		cancel()
		require.NoError(s.t, <-ended)
		require.NoError(s.t, opened.Close())
	})
}

// AwaitStart returns once the server has noted its start, which a test that moves the clock must wait for.
func (s *Server) AwaitStart() { s.Get("/healthz").Is(http.StatusOK) }

// Stop shuts the server down.
func (s *Server) Stop() { s.stop() }

// Log returns all that the server has logged.
func (s *Server) Log() string { return s.log.String() }

// Exec changes the catalog behind the server's back, and fails unless that affects a row.
func (s *Server) Exec(statement string, args ...any) {
	s.t.Helper()
	require.NoError(s.t, s.Store.Catalog.Write(s.t.Context(), func(tx *catalog.Tx) error {
		changed, err := tx.Changed(s.t.Context(), statement, args...)
		require.NoError(s.t, err)
		require.True(s.t, changed, statement)
		return nil
	}))
}

// Count returns the number of rows in a table, or in a table followed by a condition.
func (s *Server) Count(from string) int {
	s.t.Helper()
	count, _, err := catalog.Value[int](s.t.Context(), s.Store.Catalog, `SELECT COUNT(*) FROM `+from)
	require.NoError(s.t, err)
	return count
}

// StateKey returns the key of the blob that holds a version's state, in a store with only one such version.
func (s *Server) StateKey(number int) string {
	s.t.Helper()
	keys, err := catalog.Values[string](s.t.Context(), s.Store.Catalog,
		`SELECT 'objects/' || stack_id || '/' || state_object FROM versions WHERE number = $1`, number)
	require.NoError(s.t, err)
	require.Len(s.t, keys, 1)
	return keys[0]
}

type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(text)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
