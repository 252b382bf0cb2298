package change_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
)

func TestAJournalBatchTakesAtMostFourRoundTrips(t *testing.T) {
	t.Parallel()
	storetest.On(t, "by default", storetest.PostgresWithLedger, requireFewRoundTrips)
	storetest.On(t, "as behind a pooler", withoutNamedStatements, requireFewRoundTrips)
}

// withoutNamedStatements has the setting that the server chooses when it detects a pooler.
func withoutNamedStatements(t testing.TB) store.Location {
	t.Helper()
	location := storetest.PostgresWithLedger(t)
	location.Database += "&default_query_exec_mode=cache_describe"
	return location
}

func requireFewRoundTrips(t *testing.T, location store.Location) {
	t.Helper()
	w, relay := behindRelay(t, location)
	s := w.newScene(t, "writer").withUpdate("update", 2)
	s.update.journal().Is(http.StatusNoContent) // A connection learns each statement's types once.

	const batches = 50
	before := relay.roundTrips.Load()
	for range batches {
		s.update.journal().Is(http.StatusNoContent)
	}
	each := float64(relay.roundTrips.Load()-before) / batches
	t.Logf("%.2f round trips for each batch", each)
	require.Positive(t, each)
	require.LessOrEqual(t, each, 4.0)
	require.Equal(t, batches+1, s.count(`journal_batches`))
}

func TestATerraformWriteTakesAtMostFifteenRoundTrips(t *testing.T) {
	t.Parallel()
	w, relay := behindRelay(t, storetest.PostgresWithLedger(t))
	s := w.newScene(t, "writer").withLock()
	var trips []int64
	for resources := range 10 {
		before := relay.roundTrips.Load()
		s.userTerraform().Post(s.address()+"?ID="+s.lock, s.state(4+resources)).Is(http.StatusOK)
		trips = append(trips, relay.roundTrips.Load()-before)
	}
	t.Log("round trips:", trips)
	slices.Sort(trips) // A connection's first use of a statement takes one more.
	require.Positive(t, trips[0])
	require.LessOrEqual(t, trips[len(trips)/2], int64(15))
}

func behindRelay(t *testing.T, location store.Location) (*world, *relay) {
	t.Helper()
	database, err := url.Parse(location.Database)
	require.NoError(t, err)
	relay := newRelay(t, database.Host)
	database.Host = relay.address
	location.Database = database.String()
	return newWorld(t, location), relay
}

// A relay passes TCP connections on, and counts how often a client speaks after its server has.
type relay struct {
	address    string
	roundTrips atomic.Int64
}

func newRelay(t *testing.T, server string) *relay {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	r := &relay{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(t.Context(), client, server)
		}
	}()
	return r
}

func (r *relay) pass(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()

	var answered atomic.Bool
	noteAnswer := onWrite(func() { answered.Store(true) })
	noteRequest := onWrite(func() {
		if answered.Swap(false) {
			r.roundTrips.Add(1)
		}
	})
	go func() { _, _ = io.Copy(io.MultiWriter(noteAnswer, client), server) }()
	_, _ = io.Copy(io.MultiWriter(noteRequest, server), client)
}

type onWrite func()

func (note onWrite) Write(data []byte) (int, error) {
	note()
	return len(data), nil
}
