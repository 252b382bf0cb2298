package pulumi_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// Every test here deploys a chain of eight things, and something happens when six exist and r6 is being created.
const (
	chainLength = 8
	inFlight    = "r6"
)

func startAndHold(p *pulumitest.Project) (*binarytest.Process, *fakecloud.Hold) {
	p.T.Helper()
	p.Declare(fakecloud.Chain(chainLength))
	hold, up := p.Cloud.Hold(inFlight), p.Start("up", "--skip-preview")
	up.Await(hold.Reached)
	require.Len(p.T, p.Cloud.IDs(), 6)
	return up, hold
}

func requireInterrupted(t *testing.T, state pulumitest.State, created []string) {
	t.Helper()
	require.Equal(t, created, state.IDs())
	require.Equal(t, []string{"creating " + inFlight}, state.Pending())
}

// requireFinished also shows that nothing was created twice.
func requireFinished(p *pulumitest.Project) {
	p.T.Helper()
	require.Equal(p.T, chainLength, p.Cloud.Creates())
	require.Equal(p.T, p.Cloud.IDs(), p.State().IDs())
}

func results(s servertest.Client) (results []string) {
	for _, version := range s.History(devName).Versions {
		results = append([]string{version.Result}, results...)
	}
	return results
}

func TestACreateFailsHalfway(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Declare(fakecloud.Chain(chainLength))
		p.Cloud.FailCreate(inFlight)
		require.Contains(t, p.Fail("up", "--skip-preview"), "the cloud refused the create")
		state := p.State()
		require.Len(t, state.IDs(), 6)
		require.Equal(t, p.Cloud.IDs(), state.IDs())
		require.Empty(t, state.Pending())

		p.Cloud.FailCreate("")
		p.Run("up", "--skip-preview")
		requireFinished(p)
		require.Equal(t, []string{"failed", "succeeded"}, results(s.Client))
	})
}

func TestTheCLIIsKilled(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		up, _ := startAndHold(p)
		up.Kill()
		requireInterrupted(t, p.State(), p.Cloud.IDs())
		require.Regexp(t, `(?s)\[409\] Conflict: .*admin.*heartbeat.*pulumi cancel`, p.Fail("up", "--skip-preview"))
		p.Run("preview")

		p.Run("cancel")
		requireInterrupted(t, p.State(), p.Cloud.IDs())
		require.Contains(t, p.Run("up", "--skip-preview"), "pending operations")
		requireFinished(p)
		require.Equal(t, []string{"cancelled", "succeeded"}, results(s.Client))
	})
}

func TestTheUpdateIsCancelledUnderALiveCLI(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		up, hold := startAndHold(p)
		created := p.Cloud.IDs()
		p.Run("cancel")
		hold.Release()
		require.Contains(t, up.Fails(), "was cancelled")

		require.Len(t, p.Cloud.IDs(), 7, "the create in flight went through, and none began after it")
		requireInterrupted(t, p.State(), created)
		p.Run("refresh", "--skip-preview", "--clear-pending-creates")
		p.Run("import", fakecloud.ThingType, inFlight, inFlight+"-7", "--generate-code=false")
		p.Run("up", "--skip-preview")
		requireFinished(p)
		require.Equal(t, "cancelled", results(s.Client)[0])
	})
}

// stallingProxy returns the server's address behind a proxy. From stall to resume, the first update's requests wait
// there: a live CLI sends its events on a timer, and each batch is a heartbeat.
func stallingProxy(t *testing.T, s *servertest.Server) (url string, stall func() (resume func())) {
	t.Helper()
	var gate sync.RWMutex
	var first atomic.Value
	url = servertest.Proxy(t, func(_ http.ResponseWriter, r *http.Request) string {
		token := r.Header.Get("Authorization")
		if strings.HasPrefix(token, "update-token ") && (first.CompareAndSwap(nil, token) || first.Load() == token) {
			gate.RLock()
			context.AfterFunc(r.Context(), gate.RUnlock)
		}
		return s.URL
	})
	return url, func() func() {
		gate.Lock()
		resume := sync.OnceFunc(gate.Unlock)
		t.Cleanup(resume)
		return resume
	}
}

func TestTheLeaseExpiresAndIsTaken(t *testing.T) {
	t.Parallel()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			services.OnMainStore(t, func(t *testing.T, location store.Location) {
				s := servertest.New(t, location)
				url, stall := stallingProxy(t, s)
				p := m.project(t, url)
				stalled, hold := startAndHold(p)
				created, resume := p.Cloud.IDs(), stall()
				s.Clock.Advance(6 * time.Minute)
				p.Run("up", "--skip-preview")
				requireFinished(p)
				requireInterrupted(t, p.State("--version", "1"), created)

				before := s.Get(devPath + "/export").Body
				resume()
				hold.Release()
				require.Contains(t, stalled.Fails(), "lost its expired lease")
				require.Equal(t, before, s.Get(devPath+"/export").Body)
				require.Equal(t, []string{"expired", "succeeded"}, results(s.Client))
			})
		})
	}
}

func TestTheServerIsDownForLongerThanTheLease(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		up, hold := startAndHold(p)
		s.Stop()
		s.Clock.Advance(time.Hour)
		s.Start()
		requireInterrupted(t, p.State(), p.Cloud.IDs())

		hold.Release()
		up.Succeeds()
		requireFinished(p)
		require.Equal(t, []string{"succeeded"}, results(s.Client))
	})
}

func TestTheServerIsKilledInMidUpdate(t *testing.T) {
	t.Parallel()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			services.OnMainStore(t, func(t *testing.T, location store.Location) {
				server := binarytest.NewServer(t, pulumitest.Statekeep, location)
				p := m.project(t, server.URL)
				up, hold := startAndHold(p)
				server.Kill()
				server.Start()
				requireInterrupted(t, p.State(), p.Cloud.IDs())

				hold.Release() // the second kill lands among the CLI's writes
				server.Kill()
				server.Start()
				up.Succeeds()
				requireFinished(p)
				require.Equal(t, []string{"succeeded"}, results(servertest.NewClient(t, server.URL)))
			})
		})
	}
}

// withOutage returns a project behind a proxy that answers 503 to the journal batches which fails picks by their
// number.
func withOutage(t *testing.T, s *servertest.Server, fails func(request int32) bool) *pulumitest.Project {
	t.Helper()
	var requests atomic.Int32
	url := servertest.Proxy(t, func(w http.ResponseWriter, r *http.Request) (target string) {
		if strings.HasSuffix(r.URL.Path, "/journalentries") && fails(requests.Add(1)) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return ""
		}
		return s.URL
	})
	return modes[0].project(t, url)
}

func TestAnOutageOutlastsTheRetriesOfAWriteThatTheCLIWaitsFor(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	s := servertest.New(t, services.MainStore(t))
	p := withOutage(t, s, func(int32) bool { return down.Load() })
	up, hold := startAndHold(p)
	created := p.Cloud.IDs()
	down.Store(true)
	hold.Release()
	up.Fails()

	requireInterrupted(t, p.State(), created)
	require.Len(t, p.Cloud.IDs(), 7, "nothing was created that the state does not at least have as pending")
}

func TestAnOutageSwallowsABatchThatTheCLIDoesNotWaitFor(t *testing.T) {
	t.Parallel()
	const attempts = 4
	var seen, from atomic.Int32
	s := servertest.New(t, services.MainStore(t))
	p := withOutage(t, s, func(request int32) bool {
		seen.Store(request)
		return from.Load() > 0 && request >= from.Load() && request < from.Load()+attempts
	})
	p.Env = append(p.Env, "PULUMI_JOURNALING_BATCH_SIZE=4")
	p.Up(fakecloud.Chain(20))

	from.Store(seen.Load() + 5)
	p.Run("up", "--skip-preview")
	require.Equal(t, []string{"journal-gap"}, s.History(devName).Versions[0].Flags)
	p.Run("preview", "--expect-no-changes")
}

func TestAnUpdateWhoseLastCheckpointIsRefusedDoesNotPassForASuccess(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, services.MainStore(t), func(s *servertest.Server) { s.Config.MaxStateSize = 20 << 10 })
	p := modes[1].project(t, s.URL)
	p.Env = append(p.Env, "PULUMI_EXPERIMENTAL=true", "PULUMI_SKIP_CHECKPOINTS=true")
	p.Declare(fakecloud.Program{Resources: []fakecloud.Resource{{Name: "large", Value: strings.Repeat("x", 20<<10)}}})
	require.Contains(t, p.Fail("up", "--skip-preview"), "last checkpoint was not saved")
	history := s.History(devName)
	require.Equal(t, "failed", history.Versions[0].Result)
	require.Nil(t, history.Stack.Lock)
}
