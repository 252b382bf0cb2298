package binarytest

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	startTimeout = 2 * time.Minute
	pollEvery    = 10 * time.Millisecond
)

// Server is `statekeep serve` as a process.
type Server struct {
	*Process
	URL string
	// Banner is what the last start printed.
	Banner  string
	program Program
}

// Settings returns the environment in which the binary uses a store.
func Settings(location store.Location) []string {
	return append([]string{
		"STATEKEEP_DATA=" + location.Data, "STATEKEEP_DATABASE=" + location.Database,
		"STATEKEEP_BLOBS=" + location.Blobs, "STATEKEEP_KEY=" + location.Key,
	}, storetest.CloudEnvironment...)
}

// Prepare returns a server that is not running yet, on a store, with [servertest.Token] as the admin's.
func Prepare(t testing.TB, binary string, location store.Location, env ...string) *Server {
	t.Helper()
	return prepare(t, binary, slices.Concat(Settings(location), env,
		[]string{"STATEKEEP_ADMIN_TOKEN=" + servertest.Token}))
}

func prepare(t testing.TB, binary string, env []string) *Server {
	t.Helper()
	address := servertest.FreeAddress(t)
	return &Server{URL: "http://" + address,
		program: Program{T: t, Path: binary, Env: append(env, "STATEKEEP_LISTEN="+address)}}
}

// NewServer is Prepare and Start.
func NewServer(t testing.TB, binary string, location store.Location, env ...string) *Server {
	t.Helper()
	s := Prepare(t, binary, location, env...)
	s.Start()
	return s
}

// Serve starts the binary on a free port, with no other settings than those in env.
func Serve(t testing.TB, binary string, env ...string) *Server {
	t.Helper()
	s := prepare(t, binary, env)
	s.Start()
	return s
}

// Start starts the server, at the same address each time, and waits until it takes requests.
func (s *Server) Start() {
	s.program.T.Helper()
	s.Launch()()
}

// Launch is Start, with the waiting left to the function that it returns.
func (s *Server) Launch() (await func()) {
	t := s.program.T
	t.Helper()
	// Unlike a pipe, a file has the whole banner by the time that the server answers.
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer stdout.Close()
	s.Process = s.program.prepare([]string{"serve"})
	s.cmd.Stdout = stdout
	s.start()
	return func() {
		t.Helper()
		s.awaitAnswer()
		banner, err := os.ReadFile(stdout.Name())
		require.NoError(t, err)
		s.Banner = string(banner)
	}
}

// awaitAnswer takes any answer to /readyz, since some tests start a server on a store that is not ready, or with TLS.
func (s *Server) awaitAnswer() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), startTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/readyz", nil)
	require.NoError(s.t, err)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for ticks := time.Tick(pollEvery); ; {
		response, err := client.Do(request)
		if err == nil {
			require.NoError(s.t, response.Body.Close())
			return
		}
		require.NoError(s.t, ctx.Err(), "the server does not answer: %v", err)
		select {
		case <-ticks:
		case <-s.ended:
			s.failEarlyEnd()
		}
	}
}
