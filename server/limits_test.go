package server_test

import (
	"fmt"
	"io"
	stdnet "net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/server/servertest"
)

func behindProxy(s *servertest.Server) {
	s.Config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("10.0.0.0/8")}
}

func TestForwardedHeadersCountOnlyFromNamedProxies(t *testing.T) {
	s := newServer(t)
	createStack(s.Client, dev)
	s.Post(devPath+"/import", withSecrets(s, "dev", encrypt(s), encrypt(s))).Is(http.StatusOK)
	visit := func(forwardedFor string) (address, state string) {
		c := s.With("X-Forwarded-For", forwardedFor).With("X-Forwarded-Proto", "https").
			With("X-Forwarded-Host", "state.example.com")
		state = c.Get(devPath + "/export").Is(http.StatusOK).Body
		return s.Audit(audit.ReadState)[0].Address, state
	}
	address, state := visit("203.0.113.7")
	require.Equal(t, "127.0.0.1", address)
	require.Contains(t, state, s.URL)

	s.Stop()
	behindProxy(s)
	s.Start()
	for header, want := range map[string]string{
		"203.0.113.7": "203.0.113.7", "1.1.1.1, 203.0.113.7, 10.0.0.2": "203.0.113.7",
		"10.0.0.3,203.0.113.7:4711": "203.0.113.7",
		"[2001:db8::1]:80":          "2001:db8::1", "1.1.1.1, =bad": "127.0.0.1", "": "127.0.0.1",
	} {
		address, state = visit(header)
		require.Equal(t, want, address, header)
		require.Contains(t, state, "https://state.example.com")
	}
}

func TestFailedSignInsAreLimitedAndValidTokensAreNot(t *testing.T) {
	s := newServer(t, behindProxy)
	valid, jwt := s.NewToken("ci", auth.Reader, "*"), trusted(t, s).Token(nil)
	from := func(address string) servertest.Client { return s.With("X-Forwarded-For", address) }
	failures := 0
	for ; from(fmt.Sprintf("2001:db8::%x", failures)).As("wrong").
		Get("/api/user").Status == http.StatusUnauthorized; failures++ {
		require.Less(t, failures, 200)
	}
	require.GreaterOrEqual(t, failures, 30)
	s.Clock.Advance(-time.Hour) // so that a slow machine earns no new tries
	limited := from("2001:db8::1")
	require.Equal(t, "2", limited.WithPassword("wrong").Get(netTF).
		Is(http.StatusTooManyRequests).Header.Get("Retry-After"))
	exchange(limited, "wrong").Is(http.StatusTooManyRequests)
	require.Len(t, s.Audit(audit.FailSignIn), failures)
	s.Clock.Advance(time.Hour)

	limited.As(valid).Get("/api/user").Is(http.StatusOK)
	exchange(limited, jwt).Is(http.StatusOK)
	from("2001:db8:1::1").As("wrong").Get("/api/user").Is(http.StatusUnauthorized)
	s.Clock.Advance(time.Minute)
	limited.As("wrong").Get("/api/user").Is(http.StatusUnauthorized)
}

func dial(t *testing.T, s *servertest.Server, start string) stdnet.Conn {
	t.Helper()
	connection, err := new(stdnet.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	require.NoError(t, connection.SetDeadline(time.Now().Add(2*time.Minute)))
	_, err = io.WriteString(connection, start)
	require.NoError(t, err)
	return connection
}

func headersOf(request, token string, size int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: a\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n",
		request, servertest.BasicAuth(token), size)
}

func impatient(s *servertest.Server) { s.Config.ClientTimeout = 500 * time.Millisecond }

func TestATrickleIsCutOff(t *testing.T) {
	s := newServer(t, impatient)
	for name, start := range map[string]string{
		"headers":                 "GET /healthz HTTP/1.1\r\nHost: a\r\nX: ",
		"a body":                  headersOf("POST "+netTF, servertest.Token, 100_000),
		"a body that is not read": headersOf("POST "+netTF, "wrong", 100_000),
	} {
		connection := dial(t, s, start)
		var err error
		for ticks := time.Tick(20 * time.Millisecond); err == nil; <-ticks {
			_, err = io.WriteString(connection, " ")
		}
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded, name)
	}
}

// padded returns a state of about that many bytes.
func padded(size int) string {
	return fmt.Sprintf(`{"version":4,"serial":1,"lineage":"l","pad":%q}`, strings.Repeat("x", size))
}

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	watch := logWatch{"request aborted", make(chan struct{})}
	s := newServer(t)
	s.WithPassword(servertest.Token).Post(netTF, padded(32<<20)).Is(http.StatusOK)
	s.Stop()
	impatient(s)
	s.Config.Log = s.Config.Log.Output(watch)
	s.Start()
	dial(t, s, headersOf("GET "+netTF, servertest.Token, 0))
	await(t, watch.seen)
}

func TestAClientsTimeIsNotSpentWhileTheServerWorks(t *testing.T) {
	s := newServer(t, impatient)
	working, goOn := make(chan struct{}), make(chan struct{})
	var once sync.Once
	s.Faults.Set(func(string, string) error {
		once.Do(func() { close(working) })
		select {
		case <-goOn:
		case <-t.Context().Done():
		}
		return nil
	})
	answer := make(chan servertest.Response, 1)
	go func() { answer <- s.WithPassword(servertest.Token).Post(netTF, tfBody) }()
	await(t, working)
	// Each silent client is cut off when the server's patience has run out once more.
	for range 2 {
		_, err := io.ReadAll(dial(t, s, ""))
		require.NoError(t, err)
	}
	close(goOn)
	await(t, answer).Is(http.StatusOK)
}

func TestLargeUploadsQueueAndSmallOnesPass(t *testing.T) {
	const size = 2 << 20
	s := newServer(t, func(s *servertest.Server) { s.Config.MaxStateMemory = 9 * size }, withMetrics(t))
	tf := s.WithPassword(servertest.Token)
	first := padded(size)
	holder := dial(t, s, headersOf("POST "+netTF, servertest.Token, len(first))+first[:size])
	awaitMetric(t, s, "statekeep_state_memory_bytes", float64(4*len(first)))

	var uploads sync.WaitGroup
	for i, send := range []func(path, state string) servertest.Response{
		tf.Post,
		func(path, state string) servertest.Response {
			return tf.With("Content-Encoding", "gzip").Post(path, servertest.Gzip(state))
		},
		func(path, state string) servertest.Response { // its last member claims a small size
			return tf.With("Content-Encoding", "gzip").
				Post(path, servertest.Gzip(state[:size])+servertest.Gzip(state[size:]))
		},
		func(path, state string) servertest.Response {
			return tf.Stream(http.MethodPost, path, io.MultiReader(strings.NewReader(state)))
		},
		func(path, _ string) servertest.Response { return tf.Post(path, padded(8*size)) },
	} {
		uploads.Go(func() { assert.Equal(t, http.StatusOK, send(fmt.Sprint(netTF, i), first).Status, i) })
	}
	awaitMetric(t, s, "statekeep_requests_waiting", 5)
	tf.Post(netTF+"-small", tfBody).Is(http.StatusOK)
	require.NoError(t, holder.Close())
	uploads.Wait()
	awaitMetric(t, s, "statekeep_state_memory_bytes", 0)
}

func TestLargeDownloadsQueueAndHoldUpNoWriter(t *testing.T) {
	const size = 16 << 20 // more than a connection buffers
	s := newServer(t, func(s *servertest.Server) { s.Config.MaxStateMemory = 4 * size }, withMetrics(t))
	createStack(s.Client, dev)
	s.Post(devPath+"/import", `{"version":3,"deployment":{"padding":"`+strings.Repeat("a", size)+`"}}`).
		Is(http.StatusOK)
	awaitMetric(t, s, "statekeep_state_memory_bytes", 0)
	holder := dial(t, s, "GET "+devPath+"/export HTTP/1.1\r\nHost: a\r\nAuthorization: token "+servertest.Token+
		"\r\n\r\n")
	_, err := holder.Read(make([]byte, 1))
	require.NoError(t, err)

	var reads sync.WaitGroup
	for range 3 {
		reads.Go(func() { assert.Greater(t, len(s.Get(devPath+"/export").Body), size) })
	}
	awaitMetric(t, s, "statekeep_requests_waiting", 3)
	s.WithPassword(servertest.Token).Post(netTF, padded(2<<20)).Is(http.StatusOK)
	running := beginOn(s.Client, dev)
	running.save(s.Client, `{"version":3,"deployment":{"padding":"`+strings.Repeat("b", size)+`"}}`).
		Is(http.StatusNoContent)
	running.complete(s.Client).Is(http.StatusNoContent)
	require.NoError(t, holder.Close())
	reads.Wait()
	awaitMetric(t, s, "statekeep_state_memory_bytes", 0)
}

func TestAJournalAndItsBaseTakeTheirMemoryTogether(t *testing.T) {
	const size = 16 << 20 // more than a connection buffers
	s := newServer(t, withMetrics(t))
	createStack(s.Client, dev)
	s.Post(devPath+"/import", `{"version":3,"deployment":{"padding":"`+strings.Repeat("a", size)+`"}}`).
		Is(http.StatusOK)
	both := len(s.Get(devPath + "/export").Body)
	begun := servertest.Decode[struct{ UpdateID, Token string }](s.Post(devPath+"/begin-update",
		`{"updateKind":"update","journalVersion":2}`))
	path, lease := devPath+"/update/"+begun.UpdateID, s.With("Authorization", "update-token "+begun.Token)
	for i := 1; i <= 8; i++ {
		batch := fmt.Sprintf(`{"entries":[{"version":2,"kind":1,"sequenceID":%d,"operationID":%[1]d,`+
			`"state":{"urn":"urn:pulumi:dev::shop::t::r%[1]d","type":"t","id":%q}}]}`, i, strings.Repeat("a", size/32))
		lease.Do(http.MethodPatch, path+"/journalentries", batch).Is(http.StatusNoContent)
		both += len(batch)
	}
	holder := dial(t, s, "GET "+devPath+"/export HTTP/1.1\r\nHost: a\r\nAuthorization: token "+servertest.Token+
		"\r\n\r\n")
	_, err := holder.Read(make([]byte, 1))
	require.NoError(t, err)
	awaitMetric(t, s, "statekeep_state_memory_bytes", float64(both))

	lease.Post(path+"/complete", `{"status":"succeeded"}`).Is(http.StatusNoContent)
	require.NoError(t, holder.Close())
	awaitMetric(t, s, "statekeep_state_memory_bytes", 0)
}
