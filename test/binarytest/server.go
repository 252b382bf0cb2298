package binarytest

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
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
		"STATEKEEP_DATA=" + location.Data, "STATEKEEP_DATABASE=" + location.Database, "STATEKEEP_BLOBS=" + location.Blobs, "STATEKEEP_KEY=" + location.Key,
	}, storetest.AWSEnvironment...)
}

// Prepare returns a server that is not running yet, on a store, with [servertest.Token] as the admin's.
func Prepare(t testing.TB, binary string, location store.Location, env ...string) *Server {
	t.Helper()
	return prepare(t, binary, slices.Concat(Settings(location), env, []string{"STATEKEEP_ADMIN_TOKEN=" + servertest.Token}))
}

func prepare(t testing.TB, binary string, env []string) *Server {
	t.Helper()
	address := servertest.FreeAddress(t)
	return &Server{URL: "http://" + address, program: Program{T: t, Path: binary, Env: append(env, "STATEKEEP_LISTEN="+address)}}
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
	s.program.T.Helper()
	s.Process = s.program.prepare([]string{"serve"})
	banner := &bannerWatch{complete: make(chan struct{})}
	s.cmd.Stdout = io.MultiWriter(&s.stdout, banner)
	s.start()
	return func() {
		s.Await(banner.complete)
		s.Banner = banner.text.String()
	}
}

// bannerWatch waits for the end of the backend block, which is the last thing printed before serving.
type bannerWatch struct {
	text     bytes.Buffer
	complete chan struct{}
}

func (w *bannerWatch) Write(text []byte) (int, error) {
	select {
	case <-w.complete:
	default:
		if w.text.Write(text); strings.Contains(w.text.String(), "\n  }\n") {
			close(w.complete)
		}
	}
	return len(text), nil
}
