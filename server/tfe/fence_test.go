package tfe_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestTwoRunsWithOneTokenShareNoLock(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		first, second := newRun(s), newRun(s.Replica())
		first.Lock().Is(http.StatusOK)
		first.Lock().Is(http.StatusOK) // as after an answer that was lost
		second.Lock().Is(http.StatusConflict)
		s.WithPassword(servertest.Token).Do("LOCK", address, `{"ID":"1"}`).Is(http.StatusConflict, "Held by admin")
		second.Write(state(2, 2)).Is(http.StatusConflict)
		second.Unlock().Is(http.StatusOK)
		require.NotNil(t, s.History(name).Stack.Lock)

		first.Write(state(2, 3)).Is(http.StatusCreated)
		first.Write(state(2, 3)).Is(http.StatusCreated)
		first.Unlock().Is(http.StatusOK)
		second.Lock().Is(http.StatusOK)
		first.Unlock().Is(http.StatusOK)

		history := s.History(name)
		require.NotNil(t, history.Stack.Lock)
		require.Equal(t, []int{2, 3, 1}, []int{history.Stack.Version, history.Stack.Resources, len(history.Refused)})
	})
}

func TestAnotherUserCannotUseARunsID(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		run := newRun(s)
		run.Lock().Is(http.StatusOK)
		copied := servertest.Workspace{Client: s.AsCloudBackend(s.NewToken("other", auth.Writer, name)), Path: run.Path}
		copied.Lock().Is(http.StatusConflict)
		copied.Write(state(2, 2)).Is(http.StatusConflict)
		copied.Unlock().Is(http.StatusForbidden)
		copied.ForceUnlock().Is(http.StatusForbidden)
		require.Equal(t, 1, s.History(name).Stack.Version)
	})
}

func TestARunThatLostItsLockNeverPassesForOneWithout(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		var zombies []servertest.Workspace
		for range 3 {
			run := newRun(s)
			run.Lock().Is(http.StatusOK)
			newRun(s).ForceUnlock().Is(http.StatusOK)
			zombies = append(zombies, run)
		}
		for i, zombie := range zombies {
			zombie.Write(state(9, 2+i)).Is(http.StatusConflict)
		}

		finished := newRun(s)
		finished.Lock().Is(http.StatusOK)
		finished.Write(state(3, 1)).Is(http.StatusCreated)
		finished.Unlock().Is(http.StatusOK)
		finished.Write(state(2, 1)).Is(http.StatusConflict) // a request that was held up on its way

		history := s.History(name)
		require.Equal(t, 2, history.Stack.Version)
		require.Len(t, history.Refused, 4)
	})
}

func TestADeletionEndsALockForGood(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		tf := s.WithPassword(servertest.Token)
		lockAndDelete := func() servertest.Workspace {
			run := newRun(s)
			run.Lock().Is(http.StatusOK)
			tf.Do(http.MethodDelete, address+"?force=true&ID="+s.History(name).Stack.Lock.ID, "").Is(http.StatusOK)
			return run
		}
		first := newRun(s)
		first.Lock().Is(http.StatusOK)
		first.ForceUnlock().Is(http.StatusOK)

		second := lockAndDelete()
		s.Post(api+"/undelete", "{}").Is(http.StatusOK)
		second.Write(state(2, 2)).Is(http.StatusConflict)

		lockAndDelete()
		s.Post(api+"/purge", "{}").Is(http.StatusOK)
		s.Post(api, "").Is(http.StatusOK)
		first.Write(state(2, 2)).Is(http.StatusConflict)
		require.Empty(t, s.History(name).Versions)
	})
}

func TestRunsWithoutALockTakeTurnsOrCollide(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		unlocked, stale, plan := newRun(s), newRun(s), newRun(s)
		plan.Lock().Is(http.StatusOK)
		plan.Unlock().Is(http.StatusOK)
		unlocked.Write(state(2, 2)).Is(http.StatusCreated)
		unlocked.Write(state(3, 3)).Is(http.StatusCreated)
		stale.Write(state(2, 1)).Is(http.StatusPreconditionFailed)

		history := s.History(name)
		require.Equal(t, 3, history.Stack.Resources)
		require.NotNil(t, history.Stack.Collision)
	})
}

func TestARunWhoseStackWasDeletedHasItsStateKept(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		run := newRun(s)
		s.WithPassword(servertest.Token).Do(http.MethodDelete, address+"?force=true", "").Is(http.StatusOK)
		run.Write(state(2, 2)).Is(http.StatusGone)
		s.Post(api+"/undelete", "{}").Is(http.StatusOK)
		require.Len(t, s.History(name).Refused, 1)
	})
}

func TestWhatAPersonMustEndRefusesALockWithItsReason(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		const advice = "plan -lock=false"
		for _, role := range []auth.Role{auth.Reader, auth.Planner} {
			s.Workspace(s.NewToken(string(role), role, name), name).Lock().Is(http.StatusLocked, advice)
		}

		holder := newRun(s)
		holder.Lock().Is(http.StatusOK)
		s.Do(http.MethodPut, api+"/freeze", `{"reason":"year end"}`).Is(http.StatusOK)
		newRun(s).Lock().Is(http.StatusLocked, "year end", advice)
		s.Do(http.MethodDelete, api+"/freeze", "").Is(http.StatusOK)
		s.Clock.Advance(store.DefaultLockOverdue + time.Minute)
		newRun(s).Lock().Is(http.StatusLocked, "Held by admin", "force-unlock acme/network.prod")

		holder.Write(state(2, 3)).Is(http.StatusCreated)
		holder.Unlock().Is(http.StatusOK)
		wrong := newRun(s)
		wrong.Lock().Is(http.StatusOK)
		wrong.Write(stateIn("222222222222", 3, 3)).Is(http.StatusCreated)
		wrong.Unlock().Is(http.StatusOK)
		require.NotNil(t, s.History(name).Stack.Hold)
		newRun(s).Lock().Is(http.StatusLocked, "222222222222", advice)

		s.Rollback(name, 2, false)
		newRun(s).Current().Is(http.StatusOK)
		pusher := newRun(s)
		pusher.Lock().Is(http.StatusOK)
		pusher.Push(stateIn("222222222222", 9, 3)).Is(http.StatusCreated)
		pusher.Unlock().Is(http.StatusOK)
		require.False(t, s.History(name).Stack.Held(), "a push is only flagged")
		require.Len(t, s.Audit(audit.TripGuard), 2)
		require.Len(t, s.Audit(audit.WriteState), 4)
		require.Len(t, s.Audit(audit.Lock), 3)
	})
}

func TestOnlyAMaintainerPushesToAProtectedStack(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		s.Do(http.MethodPut, api+"/protection", "").Is(http.StatusOK)
		writer := s.Workspace(s.NewToken("writer", auth.Writer, name), name)
		writer.Lock().Is(http.StatusOK)
		writer.Write(state(1, 0)).Is(http.StatusForbidden) // `state push -force` of the version before, from cloud
		writer.Write(state(5, 6)).Is(http.StatusCreated)
		writer.Write(state(5, 2)).Is(http.StatusCreated)
		writer.Push(state(6, 3)).Is(http.StatusForbidden, "force-unlock")
		writer.Write(state(4, 4)).Is(http.StatusForbidden)
		writer.Write(strings.Replace(state(6, 5), `"l"`, `"other"`, 1)).Is(http.StatusForbidden)
		writer.Unlock().Is(http.StatusOK)

		maintainer := newRun(s)
		maintainer.Lock().Is(http.StatusOK)
		maintainer.Write(state(4, 4)).Is(http.StatusCreated)
		require.Equal(t, []string{"serial-lowered"}, s.History(name).Versions[0].Flags)
	})
}

func TestARunFinishesAfterItsTokenHasExpired(t *testing.T) {
	each(t, func(_ *testing.T, s *servertest.Server) {
		run := s.Workspace(s.NewToken("job", auth.Writer, name), name)
		run.Lock().Is(http.StatusOK)
		s.Clock.Advance(2 * time.Hour)
		run.Current().Is(http.StatusOK)
		run.Download().Is(http.StatusOK, "aws_sqs_queue")
		run.Write(state(2, 2)).Is(http.StatusCreated)
		run.Unlock().Is(http.StatusOK)
		run.Lock().Is(http.StatusForbidden, "expired")
	})
}

func TestAScriptHasOneIDAndWritesOnlyUnderItsLock(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server) {
		ctx, workspaces := t.Context(), vendorsClient(t, s).Workspaces
		found, err := workspaces.Read(ctx, "acme", "network.prod")
		require.NoError(t, err)
		script := servertest.Workspace{Client: newRun(s).Client, Path: "/api/v2/workspaces/" + found.ID}
		script.Write(state(2, 2)).Is(http.StatusConflict)

		_, err = workspaces.Lock(ctx, found.ID, tfe.WorkspaceLockOptions{Reason: new("a repair")})
		require.NoError(t, err)
		_, err = workspaces.Lock(ctx, found.ID, tfe.WorkspaceLockOptions{})
		require.ErrorIs(t, err, tfe.ErrWorkspaceLocked)
		s.WithPassword(servertest.Token).Do("LOCK", address, `{"ID":"1"}`).Is(http.StatusConflict, "a repair")
		again, err := workspaces.Read(ctx, "acme", "network.prod")
		require.NoError(t, err)
		require.Equal(t, found.ID, again.ID)
		require.True(t, again.Locked)
		script.Write(state(2, 2)).Is(http.StatusCreated)
		_, err = workspaces.Unlock(ctx, found.ID)
		require.NoError(t, err)

		newRun(s).Lock().Is(http.StatusOK)
		_, err = workspaces.Unlock(ctx, found.ID)
		require.ErrorIs(t, err, tfe.ErrWorkspaceLockedByUser)
	})
}
