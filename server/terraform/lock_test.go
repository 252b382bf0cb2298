package terraform_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestEverySpellingOfLockAndUnlock(t *testing.T) {
	each(t, func(_ *testing.T, s *servertest.Server, tf servertest.Client) {
		for _, c := range []struct{ path, lock, unlock string }{
			{address, "LOCK", "UNLOCK"}, {address + "/lock", "LOCK", "UNLOCK"}, {address + "/lock", "POST", "DELETE"},
		} {
			for range 2 {
				tf.Do(c.lock, c.path, lock("mine")).Is(http.StatusOK)
			}
			tf.Get(address).Is(http.StatusNotFound)
			s.Clock.Advance(1000 * time.Hour)
			holder := []string{`"ID":"mine"`, `"Who":"ci@runner"`, `"Created":"2026-01-02T03:04:05.678Z"`,
				"for 1000h0m", "force-unlock mine"}
			tf.Do(c.lock, c.path, lock("other")).Is(http.StatusConflict, holder...)
			tf.Do(c.unlock, c.path, lock("other")).Is(http.StatusConflict, holder...)
			for range 2 {
				tf.Do(c.unlock, c.path, lock("mine")).Is(http.StatusOK)
			}
		}
	})
}

func TestForceUnlockAsEachProgramSendsIt(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		for _, body := range []string{"", `{"ID":"stuck","Operation":"","Info":"","Who":"","Version":"",` +
			`"Created":"0001-01-01T00:00:00Z","Path":""}`} {
			tf.Do("LOCK", address, lock("stuck")).Is(http.StatusOK)
			tf.Do("UNLOCK", address, body).Is(http.StatusOK)
			require.Nil(t, s.History(name).Stack.Lock)
		}
	})
}

func TestABadLockIsRefusedAndBreaksNone(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		for body, cause := range map[string]string{"": "no ID", "{}": "no ID", "{": "broken JSON",
			`{"Created":"today"}`: "a time", lock(`a\u0000`): "printable"} {
			tf.Do("LOCK", address, body).Fails(http.StatusBadRequest, cause)
		}
		require.Zero(t, s.Count("stacks"))
		tf.Do("LOCK", address, lock("mine")).Is(http.StatusOK)
		tf.Do("UNLOCK", address, "{").Fails(http.StatusBadRequest, "broken JSON")
		require.NotNil(t, s.History(name).Stack.Lock)
	})
}

func TestAWriterWithoutTheLockIsRefusedAndItsStateKept(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Do("LOCK", address, lock("lost")).Is(http.StatusOK)
		tf.Post(address+"?ID=lost", state(1)).Is(http.StatusOK)
		for _, query := range []string{"", "?ID=other"} {
			tf.Post(address+query, state(1)).Is(http.StatusConflict, `"ID":"lost"`) // though it repeats the head
		}
		require.Empty(t, s.History(name).Refused, "that state is safe already")

		tf.Do("UNLOCK", address, "").Is(http.StatusOK)
		for range 2 {
			tf.Post(address+"?ID=lost", state(2)).Is(http.StatusConflict, "force-unlocked")
		}
		tf.Post(address+"?ID=lost", "{}").Fails(http.StatusBadRequest)
		tf.Post(address+"?ID=lost;", state(2)).Fails(http.StatusBadRequest, "query")
		require.Equal(t, "ci@runner", s.History(name).Refused[0].Terraform.Who)
		tf.Do("LOCK", address, lock("next")).Is(http.StatusOK)
		tf.Post(address+"?ID=lost", state(3)).Is(http.StatusConflict, `"ID":"next"`)
		tf.Post(address, state(4)).Is(http.StatusConflict, `"ID":"next"`)

		require.Equal(t, state(1), tf.Get(address).Body)
		history := s.History(name)
		require.Len(t, history.Versions, 1)
		require.Len(t, history.Refused, 3)
		for i, refused := range history.Refused {
			require.Equal(t, "refused", refused.Result)
			require.Zero(t, refused.Number)
			require.Equal(t, state(4-i), s.Get(api+"/state?refused="+refused.ID).Body)
		}
	})
}

func TestAWriteThatLosesItsLockWhileUploadingIsKeptAside(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		replica := s.Replica().WithPassword(servertest.Token)
		tf.Do("LOCK", address, lock("mine")).Is(http.StatusOK)
		s.Faults.Set(func(string, string) error { return replica.Do("UNLOCK", address, "").Err })
		tf.Post(address+"?ID=mine", state(1)).Is(http.StatusConflict)
		tf.Get(address).Is(http.StatusNotFound)
		require.Len(t, s.History(name).Refused, 1)
	})
}

func TestALockPastTheOperatorsLimitCanBeTaken(t *testing.T) {
	s := servertest.New(t, storetest.SQLite(t), func(s *servertest.Server) { s.Policy.TerraformLockLimit = time.Hour })
	tf := s.WithPassword(servertest.Token)
	tf.Do("LOCK", address, lock("slow")).Is(http.StatusOK)
	s.Clock.Advance(59 * time.Minute)
	tf.Do("LOCK", address, lock("next")).Is(http.StatusConflict)
	s.Clock.Advance(2 * time.Minute)
	tf.Post(address+"?ID=slow", state(1)).Is(http.StatusOK)
	tf.Do("LOCK", address, lock("next")).Is(http.StatusOK)
	tf.Post(address+"?ID=slow", state(2)).Is(http.StatusConflict, `"ID":"next"`)
}

func TestOfManyFirstLocksOnTwoServersOneWins(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		clients := []servertest.Client{tf, s.Replica().WithPassword(servertest.Token)}
		statuses := make([]int, 6)
		var lockers sync.WaitGroup
		for i := range statuses {
			lockers.Go(func() { statuses[i] = clients[i%2].Do("LOCK", address, lock(fmt.Sprint(i))).Status })
		}
		lockers.Wait()
		require.ElementsMatch(t, []int{200, 409, 409, 409, 409, 409}, statuses)
		require.Equal(t, 1, s.Count("stacks"))
	})
}

func TestDeleteRespectsTheLockAndCanBeUndone(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Do("LOCK", address, lock("mine")).Is(http.StatusOK)
		tf.Post(address+"?ID=mine", state(1)).Is(http.StatusOK)
		tf.Do(http.MethodDelete, address+"?ID=mine", lock("mine")).Fails(http.StatusBadRequest, "looks like an unlock")
		s.Post(api+"/purge", `{}`).Fails(http.StatusNotFound, "no deleted stack")
		tf.Do(http.MethodDelete, address, "").Is(http.StatusConflict, `"ID":"mine"`)
		tf.Do(http.MethodDelete, address+"?force=true&ID=mine", "").Is(http.StatusOK)

		for _, gone := range []servertest.Response{
			tf.Get(address), tf.Get(address + "/outputs"), tf.Post(address, state(2)),
			tf.Post(address+"?ID=mine", state(3)),
			tf.Do("LOCK", address, lock("next")), tf.Do(http.MethodDelete, address, ""),
		} {
			gone.Fails(http.StatusGone, "statekeep undelete "+name)
		}
		s.Post(api+"/undelete", `{}`).Is(http.StatusOK)
		require.Equal(t, state(1), tf.Get(address).Body)
		require.Equal(t, state(3), s.Get(api+"/state?refused="+s.History(name).Refused[0].ID).Body)

		tf.Do(http.MethodDelete, address+"?force=true", "").Is(http.StatusOK)
		s.Post(api+"/purge", `{}`).Is(http.StatusOK)
		tf.Get(address).Is(http.StatusGone)
		_, err := s.Store.Upkeep.Collect(t.Context(), upkeep.Operator{}, upkeep.Collection{})
		require.NoError(t, err)
		require.Empty(t, storetest.BlobKeys(t, s.Store.Blobs, "objects/"))
		require.Zero(t, s.Count("stack_keys")+s.Count("versions")+s.Count("objects"))
	})
}

func TestAnAddressThatAStackWasMovedFromDoesNotReadAsEmpty(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		tf.Post(address, state(1)).Is(http.StatusOK)
		tf.Do(http.MethodDelete, address+"?force=true", "").Is(http.StatusOK)
		s.Post(api+"/undelete", `{"as":"acme/network/old"}`).Is(http.StatusOK)

		require.Equal(t, state(1), tf.Get("/tf/acme/network/old").Body)
		for _, gone := range []servertest.Response{tf.Get(address), tf.Do("LOCK", address, lock("1")),
			tf.Post(address+"?ID=1", state(2))} {
			gone.Fails(http.StatusGone, "now called acme/network/old")
		}
	})
}

func TestACommandThatMayOnlyReadIsLetInWhereAPlanIs(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, tf servertest.Client) {
		const console, migrateOut = "OperationTypeInvalid", "migration source state"
		tf.Post(address, state(1)).Is(http.StatusOK)
		planner := s.WithPassword(s.NewToken("planner", auth.Planner, name))
		for _, operation := range []string{console, migrateOut} {
			planner.Do("LOCK", address, lockFor(operation)).Is(http.StatusOK)
			planner.Do("UNLOCK", address, lockFor(operation)).Is(http.StatusOK)
		}

		// `import` names the same operation as `tofu console`, and a writer may run it on a protected stack.
		s.Do(http.MethodPut, api+"/protection", "").Is(http.StatusOK)
		writer := s.WithPassword(s.NewToken("writer", auth.Writer, name))
		writer.Do("LOCK", address, lockFor(console)).Is(http.StatusOK)
		writer.Post(address+"?ID=run", state(2)).Is(http.StatusOK)
		writer.Do("UNLOCK", address, lockFor(console)).Is(http.StatusOK)

		s.Do(http.MethodPut, api+"/freeze", `{"reason":"r"}`).Is(http.StatusOK)
		for _, operation := range []string{console, migrateOut} {
			tf.Do("LOCK", address, lockFor(operation)).Is(http.StatusOK)
			tf.Post(address+"?ID=run", state(3)).Fails(http.StatusPreconditionFailed)
			tf.Do("UNLOCK", address, lockFor(operation)).Is(http.StatusOK)
		}
		require.Equal(t, 2, s.History(name).Stack.Version)
	})
}
