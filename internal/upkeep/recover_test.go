package upkeep_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// busyDay makes one change of each kind.
func (w *world) busyDay() {
	w.t.Helper()
	const shop = "/api/stacks/acme/shop"
	for _, name := range []string{"a", "b", "deleted", "purged"} {
		w.Post(shop, `{"stackName":"`+name+`"}`).Is(http.StatusOK)
	}
	for _, rename := range [][2]string{{"a", "swap"}, {"b", "a"}, {"swap", "b"}} {
		w.Post(shop+"/"+rename[0]+"/rename", `{"newName":"`+rename[1]+`"}`).Is(http.StatusNoContent)
	}
	w.Do(http.MethodDelete, shop+"/deleted", "").Is(http.StatusNoContent)
	w.Do(http.MethodDelete, shop+"/purged", "").Is(http.StatusNoContent)
	w.Post(api+"acme/shop/purged/purge", `{}`).Is(http.StatusOK)
	w.tf.Post(net+"?ID=lost", w.terraformState("refused")).Is(http.StatusConflict)
	w.tf.Post("/tf/acme/net/new", w.terraformState("new")).Is(http.StatusOK)
	w.rotate()
	u := w.mustBegin(false)
	u.create("journalled").Is(http.StatusNoContent)
	u.complete().Is(http.StatusNoContent)
	w.acknowledged(devName, "journalled")
	w.grow(2)
	w.Do(http.MethodPut, api+netName+"/pins/1", "").Is(http.StatusOK)
	w.Do(http.MethodPut, api+"acme/shop/a/protection", "").Is(http.StatusOK)
	w.Post(shop+"/b/import", `{"version":3,"deployment":{"resources":[{"urn":"1","type":"t","custom":true},`+
		`{"urn":"2","type":"t","custom":true}]}}`).Is(http.StatusOK)
	refresh := servertest.Decode[struct{ UpdateID, Token string }](w.Post(shop+"/b/begin-update",
		`{"updateKind":"refresh"}`))
	bad := update{w.With("Authorization", "update-token "+refresh.Token), shop + "/b/update/" + refresh.UpdateID}
	bad.Do(http.MethodPatch, bad.path+"/checkpoint", `{"version":3,"deployment":{}}`).Is(http.StatusNoContent)
	bad.complete().Is(http.StatusNoContent)
	w.Do(http.MethodPut, api+"acme/shop/b/freeze", `{"reason":"sealed"}`).
		Is(http.StatusOK, `"hold":`, `"reason":"sealed"`)
	w.Do(http.MethodPatch, dev+"/tags", `{"team":"platform"}`).Is(http.StatusNoContent)
}

func TestALostCatalogComesBackFromTheBlobsAndAKey(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, empty store.Location) {
		w := newWorld(t, store.Location{Data: t.TempDir(), Blobs: "file://" + t.TempDir(), Key: storetest.NewKey(t)})
		w.busyDay()
		w.mustBegin(true).complete().Is(http.StatusNoContent)
		w.mustBegin(false)
		want := everything(t, w.Server)
		w.Stop()

		location := w.elsewhere(empty)
		_, err := store.Open(t.Context(), location, store.Options{Create: true})
		require.ErrorContains(t, err, "statekeep recover")
		report, err := recoverAt(t, location, vouched)
		require.NoError(t, err)
		require.Len(t, report.Interrupted, 1)
		require.Equal(t, devName, report.Interrupted[0].Stack)
		require.Empty(t, report.Unconfirmed)

		w.use(servertest.New(t, location))
		w.Post(api+devName+"/accept", "").Is(http.StatusOK, `"liftedInterruption":true`)
		require.Equal(t, want, everything(t, w.Server))
		require.NotContains(t, want, "purged")
		w.requireIntact(w.Client)
		w.Get(dev+"/update/3/events").Is(http.StatusOK, `"sequence":0`)
		w.Post(api+devName+"/unlock", "{}").Is(http.StatusOK)
		w.grow(1)
		require.False(t, w.verify().Damaged())

		again, err := recoverAt(t, location, vouched)
		require.NoError(t, err)
		require.Equal(t, upkeep.RecoverReport{Stacks: report.Stacks, Unconfirmed: report.Unconfirmed}, again)
	})
}

func TestAnUploadThatNeverCommittedIsNoVersion(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		uploaded := false
		w.Faults.SetAll(func(method, _ string) error {
			if uploaded = uploaded || method == "Did Put"; uploaded && method == "SQL" {
				return errFault
			}
			return nil
		})
		w.tf.Post(net, w.terraformState("never")).Is(http.StatusServiceUnavailable)
		w.Faults.SetAll(nil)

		recovered, report := w.recovered()
		require.Len(t, report.Unconfirmed, 1)
		require.Equal(t, 2, recovered.History(netName).Stack.Version)
	})
}

// backUp copies an embedded catalog, and returns a place that has the copy.
func (w *world) backUp() store.Location {
	w.t.Helper()
	w.Stop()
	copied := w.elsewhere(store.Location{Data: w.t.TempDir()})
	require.NoError(w.t, os.CopyFS(copied.Data, os.DirFS(w.Location.Data)))
	w.Start()
	return copied
}

func embeddedWorld(t *testing.T) *world {
	t.Helper()
	return newWorld(t, store.Location{Data: t.TempDir(), Blobs: "file://" + t.TempDir(), Key: storetest.NewKey(t)})
}

func TestARestoredCatalogServesNothingUntilItIsRecovered(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	w.tf.Do("LOCK", net, `{"ID":"old"}`).Is(http.StatusOK)
	running := w.mustBegin(false)
	backup := w.backUp()
	w.tf.Do("UNLOCK", net, "").Is(http.StatusOK)
	running.complete().Is(http.StatusNoContent)
	w.busyDay()
	w.collect(upkeep.Collection{Retention: stack.Retention{Versions: 3}})
	want, blobs := everything(t, w.Server), storetest.BlobKeys(t, w.Store.Blobs, "objects/")
	w.Stop()

	w.use(servertest.New(t, backup))
	for _, refused := range []servertest.Response{
		w.Get("/readyz"), w.tf.Get(net), w.tf.Get("/tf/acme/net/new"), w.tf.Do("LOCK", net, `{"ID":"old"}`),
		w.tf.Post(net+"?ID=old", w.terraformState("x")),
		w.Get(dev + "/export"), w.Get("/api/user/stacks"), w.Post(dev+"/begin-update", `{}`),
		w.Post("/api/stacks/acme/shop", `{"stackName":"a"}`),
	} {
		refused.Fails(http.StatusServiceUnavailable, "statekeep recover")
	}
	_, err := w.Store.Upkeep.Collect(t.Context(), operator,
		upkeep.Collection{Retention: stack.Retention{Versions: 1}})
	require.ErrorIs(t, err, ledger.ErrStale)
	require.ElementsMatch(t, blobs, storetest.BlobKeys(t, w.Store.Blobs, "objects/"))

	_, err = recoverAt(t, backup, vouched)
	require.NoError(t, err)
	require.Equal(t, want, everything(t, w.Server), "the running server resumes by itself")
	w.requireIntact(w.Client, versionPath(devName, 1), versionPath(devName, 2))
	w.grow(1)
	require.False(t, w.verify().Damaged())
}

func TestAnUpdateWhoseJournalWasRolledBackMaySaveAndIsHeld(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	running := w.mustBegin(false)
	running.create("early").Is(http.StatusNoContent)
	backup := w.backUp()
	w.tf.Post(net, w.terraformState("later")).Is(http.StatusOK)
	w.Stop()

	report, err := recoverAt(t, backup, vouched)
	require.NoError(t, err)
	require.Len(t, report.Interrupted, 1)
	w.Location = backup
	w.Start()
	running.complete().Is(http.StatusNoContent)
	w.Post(dev+"/begin-update", `{"updateKind":"update"}`).Is(http.StatusPreconditionFailed)
	w.Post(api+devName+"/accept", "").Is(http.StatusOK)
	w.mustBegin(false)
	w.Get(versionPath(devName, 3)).Is(http.StatusOK, "early")
}

func TestOfTwoCopiesOfACatalogOnlyOneGoesOn(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	twin := servertest.New(t, w.backUp())
	// The original writes after the twin has checked, so that both commit the same segment.
	twin.Faults.SetAll(func(method, key string) error {
		if method == "Put" && filepath.Dir(key) == "log" {
			twin.Faults.SetAll(nil)
			return w.tf.Post(net, w.terraformState("winner")).Err
		}
		return nil
	})
	twinTF := twin.WithPassword(servertest.Token)
	twinTF.Post(net, w.terraformState("loser")).Fails(http.StatusServiceUnavailable, "copy of one that is in use")
	twinTF.Get(net).Fails(http.StatusServiceUnavailable)
	w.acknowledged(netName, "winner")
	w.grow(1)
	want := everything(t, w.Server)
	w.Stop()

	_, err := recoverAt(t, twin.Location, vouched)
	require.NoError(t, err)
	require.Equal(t, want, everything(t, twin))
	w.requireIntact(twin.Client)
}

func TestACatalogThatFallsBehindUnderARunningServerIsNoticed(t *testing.T) {
	t.Parallel()
	for name, notice := range map[string]func(*servertest.Server){
		"by tending": func(s *servertest.Server) { require.ErrorIs(t, s.Store.Tend(t.Context()), ledger.ErrStale) },
		"by a lock": func(s *servertest.Server) {
			s.WithPassword(servertest.Token).Do("LOCK", net, `{"ID":"1"}`).Is(http.StatusServiceUnavailable)
		},
		"by an unknown stack": func(s *servertest.Server) {
			s.WithPassword(servertest.Token).Get("/tf/acme/net/new").Is(http.StatusServiceUnavailable)
		},
	} {
		w := embeddedWorld(t)
		behind := servertest.New(t, w.backUp())
		w.tf.Post("/tf/acme/net/new", w.terraformState(name)).Is(http.StatusOK)
		notice(behind)
		behind.Get(dev + "/export").Is(http.StatusServiceUnavailable)
	}
}

func TestALostRecordStopsARecoveryUnlessTheLossIsAccepted(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		last := w.lastSegment()
		require.NoError(t, w.Store.Tend(t.Context()))
		require.NoError(t, w.Store.Blobs.Delete(t.Context(), last))
		location := w.elsewhere(storetest.SQLite(t))
		_, err := recoverAt(t, location, vouched)
		require.ErrorIs(t, err, fault.Blocked)
		require.ErrorContains(t, err, last)
		unfinished := servertest.New(t, location)
		unfinished.WithPassword(servertest.Token).Get(net).Is(http.StatusServiceUnavailable)

		report, err := recoverAt(t, location, lossy)
		require.NoError(t, err)
		require.Len(t, report.LostRecords, 1)
		require.Equal(t, 1, unfinished.History(netName).Stack.Version)
	})
}

func TestRecoveryRepairsRecordsFromTheCatalogAndRowsFromTheRecords(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		damaged := w.lastSegment()
		storetest.Damage(t, w.Store.Blobs, damaged, func(b []byte) []byte { return b[1:] })
		w.Exec(`DELETE FROM versions WHERE number = 1`)
		before := w.verify()
		require.Equal(t, []string{damaged}, before.DamagedRecords)
		require.Equal(t, []string{"version 1 is missing from the catalog"}, before.Findings[0].Damage)

		report, err := recoverAt(t, w.Location, vouched)
		require.NoError(t, err)
		require.Equal(t, before.DamagedRecords, report.RepairedRecords)
		require.False(t, w.verify().Damaged())
		w.requireIntact(w.Client)
	})
}
