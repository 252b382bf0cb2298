package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

var errAway = fault.Transient.Errorf("an injected outage")

const smallState = `{"version":4,"serial":1,"lineage":"l"}`

// patient makes a server wait for longer than a test may take.
func patient(s *servertest.Server) { s.Config.Patience = 30 * time.Minute }

// A sentOnce is a request that its client does not repeat.
type sentOnce struct {
	// prepare, unless nil, gets a new Pulumi stack ready.
	prepare            func(s *servertest.Server, stack string)
	method, path, body string
	// action is what the audit log must have once more afterwards.
	action audit.Action
	// versions is how many the stack has afterwards, or 0 if the name is free by then.
	versions int
}

const emptyDeployment = `{"version":3,"deployment":{}}`

func withRunningUpdate(s *servertest.Server, stack string) {
	beginOn(s.Client, stack).save(s.Client, emptyDeployment).Is(http.StatusNoContent)
}

func withOneVersion(s *servertest.Server, stack string) {
	s.Post("/api/stacks/"+stack+"/import", emptyDeployment).Is(http.StatusOK)
}

func withDamagedJournal(s *servertest.Server, stack string) {
	running := servertest.Decode[update](
		s.Post("/api/stacks/"+stack+"/begin-update", `{"updateKind":"update","journalVersion":2}`))
	running.stack = stack
	s.With("Authorization", "update-token "+running.Token).Do(http.MethodPatch, running.path()+"/journalentries",
		`{"entries":[{"version":2,"kind":0,"sequenceID":1,"operationID":1}]}`).Is(http.StatusNoContent)
	s.Exec(`UPDATE journal_batches SET entries = $1`, []byte("damage"))
}

var sentOnceRequests = map[string]sentOnce{
	"import": {nil, http.MethodPost, pulumiStack + "/import", emptyDeployment, audit.ImportState, 1},
	"begin":  {nil, http.MethodPost, pulumiStack + "/begin-update", `{"updateKind":"update"}`, audit.StartUpdate, 1},
	"tags":   {withOneVersion, http.MethodPatch, pulumiStack + "/tags", `{"a":"b"}`, audit.TagStack, 1},
	"rename": {withOneVersion, http.MethodPost, pulumiStack + "/rename", `{"newProject":"c"}`, audit.RenameStack, 0},
	"delete": {withOneVersion, http.MethodDelete, pulumiStack, "", audit.DeleteStack, 0},
	"freeze": {withOneVersion, http.MethodPut, apiStack + "/freeze", `{"reason":"r"}`, audit.Freeze, 1},
	"upload": {withOneVersion, http.MethodPost, apiStack + "/state", emptyDeployment, audit.ImportState, 2},
	"unlock": {withRunningUpdate, http.MethodPost, apiStack + "/unlock", `{}`, audit.FoldUpdate, 1},
	"set aside": {
		withDamagedJournal, http.MethodPost, apiStack + "/unlock", `{"setAsideJournal":true}`, audit.FoldUpdate, 1,
	},
}

// Each round fails one later call. A put that fails after "Did" has happened, and so has a commit that it follows.
func TestARequestOutlastsAFailureAtAnyCallAndTakesEffectOnce(t *testing.T) {
	t.Parallel()
	for name, request := range sentOnceRequests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Each(t, func(t *testing.T, location store.Location) {
				s := servertest.New(t, location, patient)
				failing := int32(1)
				for request.sendFailing(t, s, failing) {
					failing++
				}
				require.Greater(t, failing, int32(10), "the hook saw the calls")
			})
		})
	}
}

// sendFailing sends the request for a new stack, and fails one of its calls. It reports whether there were that many.
func (r sentOnce) sendFailing(t *testing.T, s *servertest.Server, failing int32) bool {
	t.Helper()
	stack := fmt.Sprint("a/b/call-", failing)
	createStack(s.Client, stack)
	if r.prepare != nil {
		r.prepare(s, stack)
	}
	entries := fmt.Sprintf(`audit_entries WHERE action = '%s'`, r.action)
	before := s.Count(entries)
	var calls atomic.Int32
	s.Faults.SetAll(func(string, string) error {
		if calls.Add(1) == failing {
			return errAway
		}
		return nil
	})
	reply := s.Do(r.method, strings.Replace(r.path, "{org}/{project}/{stack}", stack, 1), r.body)
	s.Faults.SetAll(nil)
	require.Less(t, reply.Status, http.StatusMultipleChoices, "call %d failed: %s", failing, reply.Body)
	require.Equal(t, before+1, s.Count(entries), "call %d failed", failing)
	if r.versions == 0 {
		s.Get("/api/stacks/" + stack).Is(http.StatusNotFound)
	} else {
		require.Len(t, s.History(stack).Versions, r.versions)
	}
	return calls.Load() >= failing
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

// refuseSegments is a hook that keeps commits from becoming durable.
var refuseSegments = storetest.Failing("Put", string(ledger.Segments), errAway)

// A 403 stops the CLI for good, and a failover could still undo a cancellation that the blobs lack.
func TestALeaseIsRefusedOnlyOnceItsEndIsDurable(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.PostgresWithLedger(t))
	createStack(s.Client, dev)
	running := beginOn(s.Client, dev)
	lease := s.With("Authorization", "update-token "+running.Token)
	s.Faults.SetAll(refuseSegments)
	s.Post(running.path()+"/cancel", "").Is(http.StatusServiceUnavailable)
	lease.Post(running.path()+"/renew_lease", `{}`).Is(http.StatusServiceUnavailable)
	s.With("Authorization", "update-token wrong").Post(running.path()+"/renew_lease", `{}`).Is(http.StatusForbidden)
	s.Faults.SetAll(nil)
	lease.Post(running.path()+"/renew_lease", `{}`).Is(http.StatusForbidden)
}

// The checkpoint is committed after the export has found the stack, so that the first check does not cover it.
func TestAnExportShowsARunningUpdatesCheckpointOnlyOnceItIsDurable(t *testing.T) {
	t.Parallel()
	const checkpoint = `{"version":3,"deployment":{"resources":[{"urn":"urn:pulumi:dev::p::t::saved","type":"t"}]}}`
	s := servertest.New(t, storetest.PostgresWithLedger(t))
	createStack(s.Client, dev)
	running := beginOn(s.Client, dev)
	saving := make(chan servertest.Response, 1)
	var hasSaved atomic.Bool
	s.Faults.SetAll(func(method, subject string) error {
		readsUpdate := method == "SQL" && strings.Contains(subject, "FROM updates")
		if readsUpdate && hasSaved.CompareAndSwap(false, true) {
			saving <- running.save(s.Client, checkpoint)
		}
		return refuseSegments(method, subject)
	})
	s.Get("/api/stacks/" + dev + "/export").Is(http.StatusServiceUnavailable)
	(<-saving).Is(http.StatusServiceUnavailable)
	s.Faults.SetAll(nil)
	export := s.Get("/api/stacks/" + dev + "/export").Is(http.StatusOK)
	require.Contains(t, export.Body, "::saved")
}
