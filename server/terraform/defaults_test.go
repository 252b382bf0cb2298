package terraform_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestAnUnlockedWriteThatWouldOverwriteAnotherIsKeptAsideAndHolds(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		receiver := s.NewReceiver(client.WebhookRequest{Name: "chat", Events: []string{"guard.tripped"}})
		tf.Post(address, estate{serial: 1, cloud: 1}.String()).Is(http.StatusOK)
		winner := estate{serial: 2, cloud: 1, random: 1}.String()
		tf.Post(address, winner).Is(http.StatusOK)
		for _, loser := range []estate{{serial: 2, cloud: 2}, {serial: 2, cloud: 2}, {serial: 3, cloud: 3}} {
			tf.Post(address, loser.String()).Is(http.StatusPreconditionFailed)
		}
		require.Equal(t, winner, tf.Get(address).Body)
		tf.Do("LOCK", address, lock("next")).Is(http.StatusLocked)
		require.Len(t, receiver.Events(s), 1)

		s.Clock.Advance(time.Hour)
		collect(t, s, stack.Retention{For: time.Minute})
		h := s.History(name)
		require.Len(t, h.Refused, 2)
		require.Equal(t, h.Refused[1].ID, h.Stack.Collision.Refused)
		s.SignIn(servertest.Token).Get("/stacks/"+name).Is(http.StatusOK, h.Stack.Collision.Refused)

		s.Post(api+"/state", s.Get(api+"/state?refused="+h.Refused[0].ID).Body).Is(http.StatusOK)
		require.Equal(t, 4, s.Rollback(name, 2, true).Version.Resources)
		require.True(t, servertest.Decode[client.Accepted](s.Post(api+"/accept", "")).LiftedCollision)
		run[string](s, applying)
	})
}

func TestWhichUnlockedWritesCollide(t *testing.T) {
	t.Parallel()
	for label, c := range map[string]struct {
		write    string
		collides bool
	}{
		"in turn, with less":         {estate{serial: 6, cloud: 1}.String(), false},
		"out of turn, with more":     {estate{serial: 5, cloud: 3}.String(), false},
		"an older serial, with less": {estate{serial: 4, cloud: 1}.String(), true},
		"the same addresses":         {estate{serial: 5, cloud: 2, ids: "twin"}.String(), true},
		"another lineage":            {strings.Replace(estate{serial: 9, cloud: 1}.String(), `"l"`, `"m"`, 1), true},
		"encrypted, out of turn":     {`{"serial":5,"lineage":"l","encrypted_data":"AAAA"}`, true},
		"encrypted, in turn":         {`{"serial":6,"lineage":"l","encrypted_data":"AAAA"}`, false},
	} {
		s := newServer(t)
		run(s, applying, estate{serial: 5, cloud: 2})
		answer := s.WithPassword(servertest.Token).Post(address, c.write)
		require.Equal(t, c.collides, answer.Status != http.StatusOK, label)
		require.Equal(t, c.collides, s.History(name).Stack.Held(), label)
	}
}

func TestARunThatWasOvertakenCannotWinWithItsNextSerial(t *testing.T) {
	t.Parallel()
	for _, own := range []int{1, 2} {
		s := newServer(t)
		tf := s.WithPassword(servertest.Token)
		for serial := 1; serial <= 1+own; serial++ {
			tf.Post(address, estate{serial: serial, cloud: 1}.String()).Is(http.StatusOK)
		}
		for serial := 2; serial <= 1+own; serial++ {
			tf.Post(address, estate{serial: serial, cloud: 1, random: serial}.String()).Is(http.StatusOK)
		}
		tf.Post(address, estate{serial: 2 + own, cloud: 2}.String()).Is(http.StatusPreconditionFailed)
		require.True(t, s.History(name).Stack.Held())
	}
}

func TestAnUnlockedRunThatALockRefusedCannotWinAfterwards(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	tf := s.WithPassword(servertest.Token)
	run(s, applying, estate{serial: 1, cloud: 1})
	tf.Do("LOCK", address, lock("run")).Is(http.StatusOK)
	tf.Post(address+"?ID=run", estate{serial: 2, cloud: 2}.String()).Is(http.StatusOK)
	tf.Post(address, estate{serial: 2, cloud: 1, random: 1}.String()).Is(http.StatusConflict)
	tf.Post(address+"?ID=run", estate{serial: 3, cloud: 3}.String()).Is(http.StatusOK)
	tf.Do("UNLOCK", address, lock("run")).Is(http.StatusOK)
	tf.Post(address, estate{serial: 4, cloud: 1, random: 2}.String()).Is(http.StatusPreconditionFailed)
}

func TestADeletedStackWithResourcesNeverReadsAsEmpty(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		const destroyed, former = address + "-destroyed", address + "-former"
		tf.Post(destroyed, estate{serial: 1, cloud: 12}.String()).Is(http.StatusOK)
		tf.Post(destroyed, estate{serial: 2}.String()).Is(http.StatusOK)
		tf.Post(former, estate{serial: 1, cloud: 12}.String()).Is(http.StatusOK)
		tf.Do(http.MethodDelete, former+"?force=true", "").Is(http.StatusOK)
		s.Post(api+"-former/undelete", `{"as":"`+name+`"}`).Is(http.StatusOK)
		for _, deleted := range []string{destroyed, address} {
			tf.Do(http.MethodDelete, deleted+"?force=true", "").Is(http.StatusOK)
		}
		s.Clock.Advance(time.Hour)
		report := collect(t, s, stack.Retention{For: time.Minute})
		require.Equal(t, []upkeep.StackPlan{{Stack: name + "-destroyed", Purge: true}}, report.Stacks)
		require.Equal(t, []string{name}, report.KeptStacks)
		tf.Get(destroyed).Is(http.StatusNotFound)

		s.Post(api+"/purge", `{}`).Is(http.StatusOK)
		for _, gone := range []string{address, former} {
			tf.Get(gone).Is(http.StatusGone)
			tf.Do("LOCK", gone, lock("run")).Is(http.StatusGone)
			tf.Post(gone, state(1)).Is(http.StatusGone)
			tf.Post(gone+"?ID=run", state(1)).Is(http.StatusGone)
		}
		s.As(s.NewToken("ci", auth.Writer, "*")).Post(api, "").Is(http.StatusForbidden)
		s.Post(api, "").Is(http.StatusOK)
		s.Post(api, "").Is(http.StatusConflict)
		tf.Get(address).Is(http.StatusNotFound)
		tf.Get(former).Is(http.StatusGone)

		tf.Do(http.MethodDelete, address+"?force=true", "").Is(http.StatusOK)
		s.Post(api+"/purge", `{}`).Is(http.StatusOK)
		tf.Get(address).Is(http.StatusNotFound)
	})
}

func TestAStateThatNoClientLoadsIsRefusedAsAFileAndFlaggedAsAWrite(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	broken := strings.Replace(state(2), `"mode": "data"`, `"mode": "Data"`, 1)
	s.Post(api+"/state", broken).Fails(http.StatusBadRequest, "resource 1")
	s.Get(api).Is(http.StatusNotFound)

	isDamaged := func() bool {
		report, err := s.Store.Upkeep.VerifyOnly(t.Context(), upkeep.Operator{}, stack.Pattern{})
		require.NoError(t, err)
		return report.Damaged()
	}
	run(s, applying, state(1), broken)
	require.Equal(t, []string{history.FlagIntegrity}, s.History(name).Versions[0].Flags)
	require.True(t, isDamaged())
	s.Rollback(name, 1, false)
	require.False(t, isDamaged())
	require.NotEmpty(t, s.Plan(name, 2, false).Warnings)
}

func TestARunsResultIsNotClaimed(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	receiver := s.NewReceiver(client.WebhookRequest{Name: "chat"})
	run(s, applying, state(1))
	require.Equal(t, "saved", s.History(name).Versions[0].Result)
	require.Equal(t, "saved", receiver.Events(s)[0].Data.Result)
	for _, page := range []string{"/", "/stacks/" + name, "/stacks/" + name + "/updates/1"} {
		require.NotContains(t, s.SignIn(servertest.Token).Get(page).Is(http.StatusOK).Body, "succeeded", page)
	}
}
