package binarytest

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/store"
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

// NewServer starts the binary on a store, with [servertest.Token] as the admin's.
func NewServer(t testing.TB, binary string, location store.Location) *Server {
	t.Helper()
	return Serve(t, binary, "STATEKEEP_ADMIN_TOKEN="+servertest.Token, "STATEKEEP_DATA="+location.Data,
		"STATEKEEP_DATABASE="+location.Database, "STATEKEEP_BLOBS="+location.Blobs, "STATEKEEP_KEY="+location.Key)
}

// Serve starts the binary on a free port, with no other settings than those in env.
func Serve(t testing.TB, binary string, env ...string) *Server {
	t.Helper()
	address := servertest.FreeAddress(t)
	s := &Server{URL: "http://" + address, program: Program{T: t, Path: binary, Env: append(env, "STATEKEEP_LISTEN="+address)}}
	s.Start()
	return s
}

// Start starts the server, at the same address each time, and waits until it takes requests.
func (s *Server) Start() {
	s.program.T.Helper()
	s.Process = s.program.prepare([]string{"serve"})
	banner := &bannerWatch{complete: make(chan struct{})}
	s.cmd.Stdout = io.MultiWriter(&s.stdout, banner)
	s.start()
	s.Await(banner.complete)
	s.Banner = banner.text.String()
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
