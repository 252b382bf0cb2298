package terraform_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

// watchForConflict returns a proxy's URL, and a channel that is closed when a 409 passes through it.
func watchForConflict(t *testing.T, target string) (string, <-chan struct{}) {
	t.Helper()
	parsed, err := url.Parse(target)
	require.NoError(t, err)
	seen, forward := make(chan struct{}), httputil.NewSingleHostReverseProxy(parsed)
	announce := sync.OnceFunc(func() { close(seen) })
	forward.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusConflict {
			announce()
		}
		return nil
	}
	proxy := httptest.NewServer(forward)
	t.Cleanup(proxy.Close)
	return proxy.URL, seen
}

func TestASecondRunIsToldWhoHoldsTheLockOrWaits(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		apply, finish := m.startSlowApply()
		shown := strings.Join(strings.Fields(m.Fail("plan")), " ")
		require.Regexp(t, `Info: Held by admin \(from 127.0.0.1\) for \d+m?\d*s\. .*force-unlock `+s.History(name).Lock.ID, shown)

		proxy, conflict := watchForConflict(t, s.URL)
		patient := newModule(t, m.tool)
		patient.useBackend(proxy+address, proxy+address, "")
		patient.Run("init")
		plan := patient.Start("plan", "-lock-timeout=5m")
		plan.Await(conflict)
		finish()
		apply.Succeeds()
		require.Contains(t, plan.Succeeds(), "0 to add, 0 to change, 1 to destroy")
	})
}

func TestForceUnlockFencesTheHolderAndKeepsItsState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.apply()
		before := s.History(name).Stack.Version
		apply, finish := m.startSlowApply()
		m.Run("force-unlock", "-force", s.History(name).Lock.ID)
		finish()
		require.Contains(t, apply.Fails(), "409")

		history := s.History(name)
		require.Equal(t, before, history.Stack.Version)
		require.NotEmpty(t, history.Refused)
		m.write("refused.tfstate", s.Get(api+"/state?refused="+history.Refused[0].ID).Body)
		m.Run("state", "push", "refused.tfstate")
		require.Contains(t, m.Run("state", "list"), "terraform_data.slow")
	})
}

func TestAKilledRunKeepsItsLockEvenFromARunWithoutLocking(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		apply, _ := m.startSlowApply()
		apply.Kill()
		require.Contains(t, m.Fail("apply", "-auto-approve", "-lock=false"), "409")
		require.Empty(t, s.History(name).Versions)

		m.Run("force-unlock", "-force", s.History(name).Lock.ID)
		m.apply()
		m.requireNoChanges()
	})
}
