package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

var errAway = fault.Transient.Errorf("an injected outage")

const smallState = `{"version":4,"serial":1,"lineage":"l"}`

// patient makes a server wait for longer than a test may take.
func patient(s *servertest.Server) { s.Config.Patience = 30 * time.Minute }

// Each round fails one later call. A put that fails after "Did" has happened, and so has a commit that it follows.
func TestARequestOutlastsAFailureAtAnyCallAndTakesEffectOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		s := servertest.New(t, location, patient)
		s.Post("/api/stacks/a/b", `{"stackName":"c"}`).Is(http.StatusOK)
		for failing := int32(1); ; failing++ {
			var calls atomic.Int32
			s.Faults.SetAll(func(string, string) error {
				if calls.Add(1) == failing {
					return errAway
				}
				return nil
			})
			s.Post("/api/stacks/a/b/c/import", `{"version":3,"deployment":{}}`).Is(http.StatusOK)
			s.Faults.SetAll(nil)
			require.EqualValues(t, failing, s.History("a/b/c").Stack.Version)
			if calls.Load() < failing {
				require.Greater(t, failing, int32(10), "the hook saw the calls")
				return
			}
		}
	})
}

func TestForbiddenMissingAndCorruptNeverWait(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLite(t), patient)
	tf := s.WithPassword(servertest.Token)
	tf.Post("/tf/a/b/c", smallState).Is(http.StatusOK)
	s.WithPassword("wrong").Get("/tf/a/b/c").Is(http.StatusUnauthorized)
	s.WithPassword(s.NewToken("reader", auth.Reader, "*")).Post("/tf/a/b/c", smallState).Is(http.StatusForbidden)
	tf.Get("/tf/a/b/unknown").Is(http.StatusNotFound)

	key := s.StateKey(1)
	require.NoError(t, s.Store.Blobs.Delete(t.Context(), key))
	tf.Get("/tf/a/b/c").Is(http.StatusInternalServerError)
	require.NoError(t, s.Store.Blobs.Put(t.Context(), key, strings.NewReader("damage")))
	tf.Get("/tf/a/b/c").Is(http.StatusInternalServerError)
}

// A request that woke up after its client had gone could overwrite what the client has written since.
func TestAWaitingRequestEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLite(t), patient)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	var failures atomic.Int32
	s.Faults.SetAll(func(string, string) error {
		if failures.Add(1) > 2 {
			hangUp()
		}
		return errAway
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/tf/a/b/c", strings.NewReader(smallState))
	require.NoError(t, err)
	request.SetBasicAuth("admin", servertest.Token)
	_, err = http.DefaultClient.Do(request) //nolint:bodyclose // No answer comes.
	require.ErrorIs(t, err, context.Canceled)
	hasEnded := func() bool { return strings.Contains(s.Log(), `"path":"/tf/a/b/c"`) }
	require.Eventually(t, hasEnded, time.Minute, 10*time.Millisecond)
	s.Faults.SetAll(nil)
}
