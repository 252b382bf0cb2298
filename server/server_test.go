package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestHealthNeedsNoTokenAndReadinessFollowsTheStore(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		anyone := s.With("Authorization", "")
		anyone.Get("/readyz").Is(http.StatusOK)
		require.NoError(t, s.Store.Catalog.Close())
		anyone.Get("/readyz").Fails(http.StatusServiceUnavailable, "catalog")
		anyone.Get("/healthz").Is(http.StatusOK)
	})
}

// logWatch tells when a line is logged.
type logWatch struct {
	phrase string
	seen   chan struct{}
}

func (w logWatch) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.phrase) {
		close(w.seen)
	}
	return len(line), nil
}

func TestAWriteInProgressFinishesDuringShutdown(t *testing.T) {
	const state = `{"version":4,"serial":1,"lineage":"l"}`
	watch, stopped := logWatch{"shutting down", make(chan struct{})}, make(chan struct{})
	s := servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) {
		s.Config.Log = s.Config.Log.Output(watch)
	})
	s.Faults.Set(func(string, string) error {
		go func() {
			s.Stop()
			close(stopped)
		}()
		<-watch.seen
		return nil
	})
	tf := s.WithPassword(servertest.Token)
	tf.Post("/tf/a/b/c", state).Is(http.StatusOK)
	await(t, stopped)
	require.Error(t, tf.Get("/healthz").Err)

	require.Equal(t, state, servertest.New(t, s.Location).WithPassword(servertest.Token).Get("/tf/a/b/c").Body)
}

func TestAPanicBreaksOnlyItsOwnConnection(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t))
	s.Faults.Set(func(string, string) error { panic("a bug") })
	require.Error(t, s.Post("/api/stacks/a/b", `{"stackName":"c"}`).Err)
	require.Contains(t, s.Log(), `"panic":"a bug"`)
	s.Faults.Set(nil)
	s.Post("/api/stacks/a/b", `{"stackName":"c"}`).Is(http.StatusOK)
}
