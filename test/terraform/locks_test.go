package terraform_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

// watchForRetry returns a proxy's URL, and a channel that is closed when a second LOCK passes through it.
func watchForRetry(t *testing.T, target string) (string, <-chan struct{}) {
	t.Helper()
	var locks atomic.Int32
	retried := make(chan struct{})
	return servertest.Proxy(t, func(_ http.ResponseWriter, r *http.Request) string {
		if r.Method == "LOCK" && locks.Add(1) == 2 {
			close(retried)
		}
		return target
	}), retried
}

func TestASecondRunIsToldWhoHoldsTheLockOrWaits(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		apply, finish := m.StartSlowApply()
		shown := strings.Join(strings.Fields(m.Fail("plan")), " ")
		require.Regexp(t, `Info: Held by admin \(from 127.0.0.1\) for \d+m?\d*s\. .*force-unlock `+
			s.History(name).Stack.Lock.ID, shown)

		proxy, retried := watchForRetry(t, s.URL)
		patient := newModule(t, m.tool)
		patient.UseBackend(proxy+address, proxy+address, "")
		patient.Run("init")
		plan := patient.Start("plan", "-lock-timeout=5m")
		plan.Await(retried)
		finish()
		apply.Succeeds()
		require.Contains(t, plan.Succeeds(), "0 to add, 0 to change, 1 to destroy")
	})
}

func TestForceUnlockFencesTheHolderAndKeepsItsState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.apply()
		before := s.History(name).Stack.Version
		apply, finish := m.StartSlowApply()
		m.Run("force-unlock", "-force", s.History(name).Stack.Lock.ID)
		finish()
		require.Contains(t, apply.Fails(), "409")

		history := s.History(name)
		require.Equal(t, before, history.Stack.Version)
		require.NotEmpty(t, history.Refused)
		m.Write("refused.tfstate", s.Get(api+"/state?refused="+history.Refused[0].ID).Body)
		m.Run("state", "push", "refused.tfstate")
		require.Contains(t, m.Run("state", "list"), "terraform_data.slow")
	})
}

func TestAKilledRunKeepsItsLockEvenFromARunWithoutLocking(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		apply, _ := m.StartSlowApply()
		apply.Kill()
		require.Contains(t, m.Fail("apply", "-auto-approve", "-lock=false"), "409")
		require.Empty(t, s.History(name).Versions)

		m.Run("force-unlock", "-force", s.History(name).Stack.Lock.ID)
		m.apply()
		m.requireNoChanges()
	})
}

func TestForceUnlockByDeleteAtTheWrongAddressDeletesNothing(t *testing.T) {
	each(t, func(_ *testing.T, s *servertest.Server, m *module) {
		m.apply()
		m.UseBackend(s.URL+address, s.URL+address, `unlock_method = "DELETE"`)
		m.Run("init", "-reconfigure")
		m.Fail("force-unlock", "-force", "any")
		s.WithPassword(servertest.Token).Get(address).Is(http.StatusOK)
	})
}

func TestOfTwoAppliesWithoutLocksNeitherIsLost(t *testing.T) {
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		s := servertest.New(t, storetest.SQLite(t))
		slow, quick := newModule(t, tool), newModule(t, tool)
		for _, m := range []*module{slow, quick} {
			m.UseAddressAlone(s.URL + address)
			m.Run("init")
			m.apply()
		}
		apply, finish := slow.StartSlowApply()
		quick.declare(3)
		quick.apply()
		finish()
		apply.Fails()

		quick.requireNoChanges()
		history := s.History(name)
		require.True(t, history.Stack.Held())
		s.Get(api+"/state?refused="+history.Stack.Collision.Refused).Is(http.StatusOK, `"slow"`)
	})
}
