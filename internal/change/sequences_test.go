package change_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/migrate"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// These tests are for rules that only show over several operations.

func TestEveryFormerAddressOfATerraformStackIsGone(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "reader").withTerraform()
		var former []string
		for _, next := range []string{"b", "c", "d"} {
			former = append(former, s.address())
			s.adminTerraform().Do(http.MethodDelete, s.address()+"?force=true", "").Is(http.StatusOK)
			name := "acme/" + s.project + "/" + next
			s.admin.Post(s.api()+"/undelete", `{"as":"`+name+`"}`).Is(http.StatusOK)
			s.name = name
		}
		rebuilt := w.recoverInto(t, storetest.SQLite(t))
		for _, on := range []*world{w, rebuilt} {
			terraform := on.newScene(t, "reader").adminTerraform()
			for _, address := range former {
				terraform.Get(address).Is(http.StatusGone)
				terraform.Do("LOCK", address, lockInfo("late", apply)).Is(http.StatusGone)
			}
			terraform.Get(s.address()).Is(http.StatusOK)
			terraform.Get("/tf/acme/" + s.project + "/_").Is(http.StatusNotFound) // A name is no wildcard.
		}
	})
}

// recoverInto runs a recovery with another catalog over a copy of the world's blobs, and serves the result.
func (w *world) recoverInto(t *testing.T, location store.Location) *world {
	t.Helper()
	location = storetest.OverCopyOfBlobs(t, location, w.location)
	opened, err := store.Open(t.Context(), location, w.options(store.Options{Recover: true}))
	require.NoError(t, err)
	_, err = opened.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{BlobsAreCurrent: true})
	require.NoError(t, err)
	require.NoError(t, opened.Close())
	rebuilt := serveWorld(t, location)
	rebuilt.projects = w.projects
	return rebuilt
}

// loseTail has the catalog forget the ledger's last segment.
func (s *scene) loseTail() { s.exec(`UPDATE log SET newest = newest - 1, published = published - 1`) }

func TestRecoverHoldsTheStacksWhoseRunsItCutsOff(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		applying := w.newScene(t, "writer").withLock()
		updating := w.newScene(t, "writer").withUpdate("update", 2)
		planning := w.newScene(t, "writer").withTerraform()
		planning.userTerraform().Do("LOCK", planning.address(), lockInfo("a", "OperationTypePlan")).Is(http.StatusOK)
		idle := w.newScene(t, "writer").withTerraform()
		idle.loseTail()

		report, err := w.store.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{})
		require.NoError(t, err)
		var interrupted []string
		for _, run := range report.Interrupted {
			interrupted = append(interrupted, run.Stack)
		}
		require.ElementsMatch(t, []string{applying.name, updating.name}, interrupted)

		// A second recovery finds nothing to do, and must leave the holds in place.
		_, err = w.store.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{})
		require.NoError(t, err)
		// Each run keeps its lock, and can save and end.
		applying.userTerraform().Post(applying.address()+"?ID="+applying.lock, applying.state(5)).Is(http.StatusOK)
		applying.userTerraform().Do("UNLOCK", applying.address(), lockInfo(applying.lock, apply)).Is(http.StatusOK)
		updating.update.journal().Is(http.StatusNoContent)
		updating.update.complete().Is(http.StatusNoContent)
		planning.userTerraform().Do("UNLOCK", planning.address(), lockInfo("a", "OperationTypePlan")).Is(http.StatusOK)

		applying.userTerraform().Do("LOCK", applying.address(), lockInfo("next", apply)).Is(http.StatusLocked)
		updating.user.Post(updating.pulumi()+"/begin-update", beginRequest("update", 2)).
			Is(http.StatusPreconditionFailed)
		for _, s := range []*scene{planning, idle} {
			s.userTerraform().Do("LOCK", s.address(), lockInfo("next", apply)).Is(http.StatusOK)
		}
		applying.admin.Post(applying.api()+"/accept", "").Is(http.StatusOK)
		applying.userTerraform().Do("LOCK", applying.address(), lockInfo("next", apply)).Is(http.StatusOK)
	})
}

func TestADeleteThatEndsAnotherUsersLockIsAuditedAsABreak(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withLock()
		s.adminTerraform().Do(http.MethodDelete, s.address()+"?force=true&ID="+s.lock, "").Is(http.StatusOK)
		require.Len(t, s.admin.Audit("lock.break"), 1)
		require.Len(t, s.admin.Audit("stack.delete"), 1)
	})
}

func TestRotateCountsOnlyTheStacksThatItRotated(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.newScene(t, "reader").withTerraform()
		moved := w.newScene(t, "reader").withTerraform()
		moved.move()
		report, err := w.store.Upkeep.RotateKeys(t.Context(), upkeep.Operator{})
		require.NoError(t, err)
		require.Equal(t, 1, moved.count(`stack_keys WHERE generation = 2`))
		require.Equal(t, 1, report.RotatedStacks)
		require.Equal(t, []string{moved.name}, report.MovedStacks)
	})
}

func TestAnOvertakenWriteIsJudgedAgainstTheNewerHead(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withTerraform()
		w.before(change.WriteState, func() { s.write(30) })
		s.userTerraform().Post(s.address(), s.stateAhead(3)).Is(http.StatusOK)
		head := s.admin.History(s.name).Versions[0]
		require.NotNil(t, head.Guard)
		require.Equal(t, []int{27, 30, 3}, []int{head.Guard.Dropped, head.Guard.Of, head.Guard.Pinned})
	})
}

func TestAnUnlockedWriteCollidesWithOneThatOvertakesIt(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withTerraform()
		w.before(change.WriteState, func() { s.write(5) })
		s.userTerraform().Post(s.address(), s.state(4)).Is(http.StatusPreconditionFailed)
		history := s.admin.History(s.name)
		require.Equal(t, 5, history.Stack.Resources)
		require.Equal(t, history.Refused[0].ID, history.Stack.Collision.Refused)
	})
}

func TestTwoWhoSetAJournalAsideKeepItOnce(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withUpdate("update", 2)
		s.update.journal().Is(http.StatusNoContent)
		s.update.journal().Is(http.StatusNoContent)
		s.exec(`DELETE FROM journal_batches WHERE number = 1`)
		s.update.complete().Is(http.StatusPreconditionFailed)

		setAside := func() { s.admin.Post(s.api()+"/unlock", `{"setAsideJournal":true}`).Is(http.StatusOK) }
		w.before(change.FoldUpdate, setAside)
		setAside()
		history := s.admin.History(s.name)
		require.Len(t, history.Refused, 1)
		require.Equal(t, 3, history.Stack.Version)
	})
}

func TestAWriteToARenamedStackIsKeptAside(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withLock()
		s.rename()
		s.userTerraform().Post(s.address()+"?ID="+s.lock, s.state(5)).Is(http.StatusGone)
		require.Len(t, s.admin.History("acme/other-"+s.project+"/dev").Refused, 1)
	})
}

func TestAFormerNameGivesNoRightsOnTheRenamedStack(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withTerraform()
		s.rename()
		s.userTerraform().Post(s.address()+"?ID=made-up", s.state(5)).Is(http.StatusGone)
		require.Empty(t, s.admin.History("acme/other-"+s.project+"/dev").Refused)
	})
}

func TestTheFormerAddressOfAStackThatIsLeftBehindNeverReadsAsEmpty(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "reader").withTerraform()
		s.rename()
		s.adminTerraform().Post("/tf/acme/"+s.project+"/prod", s.state(1)).Is(http.StatusOK)
		pattern, err := stack.ParsePattern(s.pattern())
		require.NoError(t, err)
		partial, next, restored := w.another(t), w.another(t), w.another(t)
		_, err = migrate.Run(t.Context(), export.Options{Pattern: pattern}, w.store, settingsFor(partial))
		require.NoError(t, err)

		partial.projects = w.projects
		there := partial.newScene(t, "reader")
		_, err = there.backUp().Restore(t.Context(), export.Options{}, export.Destination{Open: restored.open}, false)
		require.NoError(t, err)
		_, err = there.migrateTo(next)
		require.NoError(t, err)
		for _, on := range []*world{partial, next, restored} {
			terraform := servertest.NewClient(t, on.url).WithPassword(servertest.Token)
			terraform.Get(s.address()).Is(http.StatusPreconditionFailed)
			terraform.Post(s.address(), s.state(0)).Is(http.StatusPreconditionFailed)
		}
		terraform := servertest.NewClient(t, next.url).WithPassword(servertest.Token)
		terraform.Get("/tf/acme/" + s.project + "/new").Is(http.StatusNotFound)
		_, err = migrate.ClaimNames(t.Context(), export.Options{}, next.store)
		require.NoError(t, err)
		terraform.Get(s.address()).Is(http.StatusNotFound)
	})
}

func TestUndoingAMigrationReturnsNoAccess(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		s := w.newScene(t, "writer").withTerraform()
		s.admin.Post(grants, s.grantRequest()).Is(http.StatusOK)
		s.admin.Post(trust, s.trustRequest()).Is(http.StatusOK)
		target := w.another(t)
		_, err := s.migrateTo(target)
		require.NoError(t, err)
		s.admin.Post(tokens, s.tokenRequest()).Is(http.StatusOK) // The target never had this one.

		undo := func(dryRun bool) error {
			_, err := migrate.Undo(t.Context(), export.Options{DryRun: dryRun}, w.store, settingsFor(target).Target,
				false)
			return err
		}
		for _, path := range []string{
			tokens + "/" + s.project, trust + "/" + s.project,
			grants + "?subject=group:ops&role=reader&on=" + s.pattern(),
		} {
			require.NoError(t, undo(true))
			servertest.NewClient(t, target.url).Do(http.MethodDelete, path, "").Is(http.StatusOK)
			require.ErrorIs(t, undo(false), fault.Conflict)
			s.admin.Do(http.MethodDelete, path, "").Is(http.StatusOK)
		}
		require.NoError(t, undo(false))
	})
}

func TestTheHoldOfARecoveryOutlivesTheCatalogAndSoDoesItsEnd(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		applying := w.newScene(t, "writer").withLock()
		updating := w.newScene(t, "writer").withUpdate("update", 2)
		w.newScene(t, "writer").withTerraform().loseTail()
		_, err := w.store.Upkeep.Recover(t.Context(), upkeep.Operator{}, upkeep.RecoverOptions{})
		require.NoError(t, err)
		updating.update.complete().Is(http.StatusNoContent)
		applying.admin.Post(applying.api()+"/unlock", "{}").Is(http.StatusOK)
		updating.admin.Post(updating.api()+"/accept", "").Is(http.StatusOK)

		rebuilt := w.recoverInto(t, storetest.SQLite(t))
		admin := servertest.NewClient(t, rebuilt.url)
		require.NotNil(t, admin.History(applying.name).Stack.Interrupted)
		require.Nil(t, admin.History(updating.name).Stack.Interrupted)
	})
}
