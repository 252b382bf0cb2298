package pulumi_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// numbered returns the names of the resources from first up to end.
func numbered(first, end int) (names []string) {
	for i := first; i < end; i++ {
		names = append(names, "r"+strconv.Itoa(i))
	}
	return names
}

func importState(s *servertest.Server, names ...string) {
	s.Post(dev+"/import", stateOf(names...)).Is(http.StatusOK)
}

func beginRefresh(s *servertest.Server) update {
	return beginWith(s, `{"updateKind":"refresh","journalVersion":2}`)
}

// vanishing is the entries with which a refresh drops the base's first n resources. Their sequence numbers end at n.
func vanishing(n int) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(
			`{"version":1,"kind":3,"sequenceID":%d,"operationID":%[1]d,"removeOld":%d,"isRefresh":true}`, i+1, i)
	}
	return strings.Join(entries, ",")
}

// refreshAway returns the CLI's warning.
func refreshAway(s *servertest.Server, n int) string {
	u := beginRefresh(s)
	u.journal(vanishing(n)).Is(http.StatusNoContent)
	return u.complete().Is(http.StatusNoContent).Header.Get("X-Pulumi-Warning")
}

func guarded(t *testing.T, guard guard.Policy, resources int) *servertest.Server {
	t.Helper()
	s := servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) { s.Policy.Guard = guard })
	createStack(s, "dev")
	importState(s, numbered(0, resources)...)
	return s
}

func held(s *servertest.Server) bool { return s.History(devName).Stack.Hold != nil }

func TestWhereTheGuardTrips(t *testing.T) {
	t.Parallel()
	standard, strict := guard.DefaultPolicy(), guard.Policy{Mode: stack.GuardHold, Percent: 10, Count: 1, All: 5}
	for _, c := range []struct {
		guard       guard.Policy
		dropped, of int
		trips       bool
	}{
		{standard, 10, 20, true}, {standard, 10, 21, false}, {standard, 9, 10, false}, {standard, 2, 2, true},
		{standard, 1, 1, false},
		{strict, 1, 10, true}, {strict, 1, 11, false},
	} {
		s := guarded(t, c.guard, c.of)
		require.Equal(t, c.trips, refreshAway(s, c.dropped) != "", "%+v", c)
		require.Equal(t, c.trips, held(s), "%+v", c)
	}
}

func TestTheGuardsOtherModes(t *testing.T) {
	t.Parallel()
	for _, m := range modes {
		for guardMode, pins := range map[stack.GuardMode][]int{stack.GuardFlag: {1}, stack.GuardOff: nil} {
			guard := guard.DefaultPolicy()
			guard.Mode = guardMode
			s := guarded(t, guard, 2)
			u := beginWith(s, beginRequest(m.journalVersion, false))
			if m.journalVersion > 0 {
				u.journal(vanishing(2), creating(2, "r0"), creating(3, "r1")).Is(http.StatusNoContent)
			} else {
				m.save(u).Is(http.StatusNoContent)
				u.checkpoint(stateOf("r0", "r1")).Is(http.StatusNoContent)
			}
			warning := u.complete().Is(http.StatusNoContent).Header.Get("X-Pulumi-Warning")
			require.Equal(t, pins != nil, strings.Contains(warning, "--to 1"), "%s %s", m.name, guardMode)
			require.Equal(t, pins, s.History(devName).Stack.Pins)
			require.False(t, held(s))
		}
	}
}

func TestARefusedBatchKeepsAllButTheChangesThatNeverRan(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		importState(s, numbered(0, 12)...)
		u := begin(s)
		u.journal(vanishing(9), beginning(10, "let through"), beginning(11, "in flight")).Is(http.StatusNoContent)
		// a repeat adds nothing to the count
		u.journal(vanishing(9), beginning(11, "in flight")).Is(http.StatusNoContent)
		done := strings.TrimPrefix(creating(10, "let through"), beginning(10, "let through")+",")
		deleting := strings.Replace(beginning(13, "r11"), "creating", "deleting", 1)
		for range 2 {
			u.on(s.Replica()).journal(vanishing(10), done, beginning(12, "r0"), deleting).
				Fails(http.StatusPreconditionFailed, "dropped 10 of its 12", "--to 1")
		}
		u.journal(beginning(14, "r1")).Is(http.StatusPreconditionFailed)
		u.journal(`{"version":1,"kind":4,"sequenceID":40}`).Is(http.StatusNoContent)

		// Its CLI dies, so the next writer is the one to fold it.
		s.Clock.Advance(time.Hour)
		s.Post(dev+"/begin-update", beginRequest(2, false)).Fails(http.StatusPreconditionFailed, "is held")
		require.Equal(t, []string{"let through", "r10", "r11", "?in flight"}, contents(s.Get(dev+"/export")))
		require.Equal(t, &client.Trip{Dropped: 10, Of: 12, Pinned: 1}, s.History(devName).Versions[0].Guard)
	})
}

func TestCheckpointsThatNeverAnnounceAChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		checkpoints  int
		ending       string
		pinned, held bool
	}{{1, "succeeded", false, false}, {1, "failed", true, false}, {2, "succeeded", true, true},
		{2, "failed", true, true}} {
		s := guarded(t, guard.DefaultPolicy(), 2)
		u := beginWith(s, beginRequest(0, false))
		for range c.checkpoints {
			u.checkpoint(stateOf()).Is(http.StatusNoContent)
		}
		u.Post(u.path()+"/complete", `{"status":"`+c.ending+`"}`).Is(http.StatusNoContent)
		require.Equal(t, c.held, held(s), "%+v", c)
		require.Equal(t, c.pinned, len(s.History(devName).Stack.Pins) > 0, "%+v", c)
	}
}

func TestOnlyEnoughOfThePinnedVersionLiftsTheHold(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		importState(s, "early", "days")
		importState(s, append(numbered(0, 30), "early", "days")...)
		refreshAway(s, 20)
		refreshAway(s, 12)
		history := s.History(devName)
		require.Equal(t, []int{2, 3}, history.Stack.Pins)
		require.Equal(t, 2, history.Stack.Hold.Good)
		s.Do(http.MethodDelete, devAPI+"/pins/2", "").Fails(http.StatusPreconditionFailed, "stays pinned")
		require.Contains(t, s.Post(dev+"/begin-update", beginRequest(2, true)).
			Is(http.StatusOK).Header.Get("X-Pulumi-Warning"), "--to 2")

		require.False(t, s.Plan(devName, 3, false).LiftsHold)
		s.Rollback(devName, 1, false)
		importState(s, numbered(100, 140)...)
		importState(s, numbered(0, 16)...)
		require.True(t, held(s))
		importState(s, numbered(0, 17)...)
		require.False(t, held(s))
		begin(s)
	})
}

func TestAnImportThatDropsAsMuchIsFlaggedAndPinnedButNotHeld(t *testing.T) {
	s := guarded(t, guard.DefaultPolicy(), 20)
	importState(s, numbered(10, 30)...)
	history := s.History(devName)
	require.Equal(t, []string{"guard"}, history.Versions[0].Flags)
	require.Equal(t, []string{"pinned"}, history.Versions[1].Flags)
	require.Nil(t, history.Stack.Hold)
}

func TestARestrictionThatArrivesDuringAWriteStopsIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		createStack(s, "dev")
		other := s.Replica()
		s.Faults.Set(func(string, string) error {
			return other.Do(http.MethodPut, devAPI+"/freeze", `{"reason":"just now"}`).Err
		})
		s.Post(dev+"/import", stateOf("a")).Fails(http.StatusPreconditionFailed, "just now")
		other.Do(http.MethodDelete, devAPI+"/freeze", "").Is(http.StatusOK)
		s.Post(dev+"/begin-update", beginRequest(2, false)).Fails(http.StatusPreconditionFailed, "just now")
		require.Empty(t, s.History(devName).Versions)
	})
}

func TestAnUpdateIsStoppedOnceAllOfOneAccountHasVanished(t *testing.T) {
	t.Parallel()
	in := func(account, kind string, count int) (resources []string) {
		for i := range count {
			resources = append(resources, fmt.Sprintf(`{"urn":"urn:pulumi:dev::shop::%s::%s-%d","type":%[1]q,"custom":true,`+
				`"id":"%[2]s-%[3]d","outputs":{"arn":"arn:aws:iam::%[2]s:role/r"}}`, kind, account, i))
		}
		return resources
	}
	for label, c := range map[string]struct {
		resources []string
		holds     bool
	}{
		"one account of two":     {append(in("111111111111", "aws:iam:Role", 2), in("222222222222", "aws:iam:Role", 9)...), true},
		"among passwords":        {append(in("a", "aws:iam:Role", 2), in("b", "random:index:Password", 9)...), true},
		"only what is in a file": {in("a", "random:index:Password", 2), false},
	} {
		s := guarded(t, guard.DefaultPolicy(), 0)
		s.Post(dev+"/import", `{"version":3,"deployment":{"resources":[`+strings.Join(c.resources, ",")+`]}}`).
			Is(http.StatusOK)
		u := begin(s)
		stopped := u.journal(vanishing(2), beginning(3, "again")).Status == http.StatusPreconditionFailed
		u.complete()
		require.Equal(t, []bool{c.holds, c.holds}, []bool{stopped, held(s)}, label)
	}
}
