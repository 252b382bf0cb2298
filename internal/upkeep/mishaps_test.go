package upkeep_test

import (
	"bytes"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func (w *world) deleteBlobs(prefixes ...string) {
	w.t.Helper()
	for _, prefix := range prefixes {
		for _, key := range storetest.BlobKeys(w.t, w.Store.Blobs, prefix) {
			require.NoError(w.t, w.Store.Blobs.Delete(w.t.Context(), key))
		}
	}
}

func TestNothingIsWrittenToAnEmptyMountPoint(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	unused := servertest.New(t,
		store.Location{Data: t.TempDir(), Blobs: "file://" + t.TempDir(), Key: storetest.NewKey(t)})
	for _, s := range []*servertest.Server{w.Server, unused} {
		folder, tf := strings.TrimPrefix(s.Location.Blobs, "file://"), s.WithPassword(servertest.Token)
		require.NoError(t, os.Rename(folder, folder+"-real"))
		require.NoError(t, os.Mkdir(folder, 0o700))
		tf.Post(net, w.terraformState("hidden")).Fails(http.StatusServiceUnavailable, "not be mounted")
		tf.Do("LOCK", net, `{"ID":"1"}`).Is(http.StatusServiceUnavailable)

		require.NoError(t, os.RemoveAll(folder))
		require.NoError(t, os.Rename(folder+"-real", folder))
		tf.Post(net, w.terraformState("back")).Is(http.StatusOK)
	}
	w.requireSoundToTheEnd()
}

func TestBlobsThatLostTheirLedgerTakeWritesOnceItIsRepaired(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.deleteBlobs("watermarks/")
		w.grow(1)

		w.deleteBlobs("watermarks/", "log/")
		w.tf.Post(net, w.terraformState("x")).Is(http.StatusServiceUnavailable)
		w.requireIntact(w.Client)
		require.True(t, w.verify().Damaged())

		elsewhere := w.copied()
		_, err := recoverAt(t, elsewhere, vouched)
		require.ErrorContains(t, err, "all of log/ is missing")
		servertest.New(t, elsewhere).WithPassword(servertest.Token).Get(net).Is(http.StatusServiceUnavailable)

		_, err = recoverAt(t, w.Location, vouched)
		require.NoError(t, err)
		require.NoError(t, w.Store.Keeper.Watch(t.Context()))
		w.grow(1)
		w.requireSoundToTheEnd()
	})
}

func TestAnotherStoresKeyRingIsNotAdopted(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	other := newWorld(t, store.Location{Data: t.TempDir(), Blobs: "file://" + t.TempDir(), Key: w.Location.Key})
	other.rotate()
	stray := encryption.RingCopies.Key(2)
	require.NoError(t, w.Store.Blobs.Put(t.Context(), stray,
		bytes.NewReader(storetest.ReadBlob(t, other.Store.Blobs, stray))))

	_, err := store.Open(t.Context(), w.Location, store.Options{})
	require.ErrorContains(t, err, stray+" in the blobs is another store's")
	_, err = recoverAt(t, w.elsewhere(storetest.SQLite(t)), vouched)
	require.ErrorContains(t, err, "strayed in")

	w.deleteBlobs(stray)
	w.Stop()
	w.Start()
	w.requireSoundToTheEnd()
}

func TestOfTwoRecoveriesOnlyTheLaterFinishes(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		location := w.elsewhere(storetest.SQLite(t))
		first := storetest.Open(t, location, store.Options{Recover: true, FenceTime: new(time.Duration)})
		second := storetest.Open(t, location, store.Options{Recover: true, FenceTime: new(time.Duration)})
		w.Do(http.MethodPatch, dev+"/tags", `{"to":"lose"}`).Is(http.StatusNoContent)
		require.NoError(t, w.Store.Tend(t.Context()))
		require.NoError(t, w.Store.Blobs.Delete(t.Context(), w.lastSegment()))
		_, err := first.Upkeep.Recover(t.Context(), upkeep.Operator{Progress: func(step string, done, _ int) {
			if step == "reading records" && done == 1 {
				_, err := second.Upkeep.Recover(t.Context(), operator, vouched)
				require.ErrorIs(t, err, fault.Blocked, "it starts, and stops half way")
			}
		}}, lossy)
		require.ErrorContains(t, err, "takes over")
		s := servertest.New(t, location)
		s.WithPassword(servertest.Token).Get(net).Is(http.StatusServiceUnavailable)

		_, err = recoverAt(t, location, lossy)
		require.NoError(t, err)
		w.requireIntact(s.Client)
	})
}

func TestTheLaterStackKeepsANameWhoseReleaseWasLost(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.Do(http.MethodDelete, dev+"?force=true", "").Is(http.StatusNoContent)
		deletion := w.lastSegment()
		w.Post("/api/stacks/acme/shop", `{"stackName":"dev","tags":{"age":"new"}}`).Is(http.StatusOK)
		w.deleteBlobs(deletion)

		location := w.elsewhere(storetest.SQLite(t))
		report, err := recoverAt(t, location, lossy)
		require.NoError(t, err)
		require.Len(t, report.Renamed, 1)
		s := servertest.New(t, location)
		s.Get(dev).Is(http.StatusOK, `"age":"new"`)
		require.Equal(t, 2, s.History(report.Renamed[0]).Stack.Version)

		again, err := recoverAt(t, location, vouched)
		require.NoError(t, err)
		require.Empty(t, again.Renamed)
	})
}

func TestALostRecordThatTurnsUpIsRead(t *testing.T) {
	t.Parallel()
	for _, writtenSince := range []bool{false, true} {
		w := embeddedWorld(t)
		last := w.lastSegment()
		require.NoError(t, w.Store.Tend(t.Context()))
		record := storetest.ReadBlob(t, w.Store.Blobs, last)
		w.deleteBlobs(last)
		location := w.elsewhere(storetest.SQLite(t))
		_, err := recoverAt(t, location, lossy)
		require.NoError(t, err)
		recovered := servertest.New(t, location)
		recovered.Post(api+netName+"/accept", "").Is(http.StatusOK)
		tf, want := recovered.WithPassword(servertest.Token), "mark-2-"
		if writtenSince {
			want = "since"
			tf.Post(net, w.terraformState(want)).Is(http.StatusOK)
		}

		require.NoError(t, w.Store.Blobs.Put(t.Context(), last, bytes.NewReader(record)))
		_, err = recoverAt(t, location, vouched)
		require.NoError(t, err)
		tf.Get(net).Is(http.StatusOK, want)
	}
}

func TestACollectionKeepsTheTraceOfARunningUpdate(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.mustBegin(false)
		w.collect(keep(1, 0))
		_, report := w.recovered()
		require.Len(t, report.Interrupted, 1)
	})
}

func TestACatalogThatGoesBackIsNoticedByTheNextRead(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		w.Exec(`UPDATE log SET newest = newest - 1, published = published - 1`)
		w.tf.Get(net).Fails(http.StatusServiceUnavailable, "statekeep recover")
	})
}

func TestStrayObjectsAreReportedWhereverTheyLie(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		stray := []string{"log/junk", "notes.txt"}
		for _, key := range stray {
			require.NoError(t, w.Store.Blobs.Put(t.Context(), key, strings.NewReader("?")))
		}
		require.Equal(t, stray, w.collect(upkeep.Collection{}).Unknown)
	})
}

func TestPostgresEndsAWriteWhoseServerFroze(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t, storetest.Postgres(t), store.Options{Create: true}).Catalog
	require.NoError(t, db.Write(t.Context(), func(tx *catalog.Tx) error {
		limit, _, err := catalog.Value[string](t.Context(), tx, `SHOW idle_in_transaction_session_timeout`)
		require.Equal(t, "15s", limit)
		return err
	}))
}
