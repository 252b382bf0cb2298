package upkeep_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

var errFault = fault.Unavailable.Errorf("an injected fault")

// failEachCall runs act once for each call that it makes to the blobs or the catalog, with that call failing. Every
// other time all later calls fail too, as in a crash. Each crash point and each single failure gets its turn.
func (w *world) failEachCall(act func(), check func()) {
	w.t.Helper()
	w.failCalls(1, act, check)
}

// failCalls is failEachCall with only one turn in each step. An odd step has both crashes and single failures.
func (w *world) failCalls(step int32, act func(), check func()) {
	w.t.Helper()
	for turn := int32(0); ; turn += step {
		var calls atomic.Int32
		target, crash := 1+turn/2, turn%2 == 1
		w.Faults.SetAll(func(string, string) error {
			if call := calls.Add(1); call == target || (crash && call > target) {
				return errFault
			}
			return nil
		})
		act()
		w.Faults.SetAll(nil)
		check()
		if calls.Load() < target {
			require.Greater(w.t, target, int32(10), "the hook saw the calls")
			return
		}
	}
}

// requireNewestSurvives checks the newest acknowledged version, also with the catalog gone, before anything else has a
// chance to publish its record.
func (w *world) requireNewestSurvives(name, mark string) {
	w.t.Helper()
	recovered, _ := w.recovered()
	defer recovered.Stop()
	recovered.Get(api+name+"/state").Is(http.StatusOK, mark)
	w.acknowledged(name, mark)
}

func (w *world) requireSoundToTheEnd() {
	w.t.Helper()
	w.requireIntact(w.Client)
	require.False(w.t, w.verify().Damaged())
	recovered, _ := w.recovered()
	w.requireIntact(recovered.Client)
}

func TestEachCallOfACommitFailsInTurn(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		var mark, state string
		var status int
		w.failEachCall(func() {
			mark = w.nextMark()
			state = w.terraformState(mark)
			status = w.tf.Post(net, state).Status
		}, func() {
			before := len(w.saved)
			if status != http.StatusOK {
				require.Equal(w.t, http.StatusServiceUnavailable, status)
				w.tf.Post(net, state).Is(http.StatusOK) // as the client would
			}
			w.requireNewestSurvives(netName, mark)
			require.Equal(w.t, before+1, w.History(netName).Stack.Version+2,
				"one version, however the first attempt ended")
		})
		w.requireSoundToTheEnd()
	})
}

func TestEachCallOfAnUpdateFailsInTurn(t *testing.T) {
	eachWorld(t, func(_ *testing.T, w *world) {
		var mark string
		var u update
		var began, saved, completed bool
		w.failEachCall(func() {
			mark, saved, completed = w.nextMark(), false, false
			if u, began = w.begin(false); began {
				saved = u.create(mark).Status == http.StatusNoContent
				completed = saved && u.complete().Status == http.StatusNoContent
			}
		}, func() {
			if !completed {
				w.Post(api+devName+"/unlock", `{}`).Is(http.StatusOK)
			}
			if saved {
				w.Get(dev+"/export").Is(http.StatusOK, mark)
				w.acknowledged(devName, mark)
			}
		})
		w.requireSoundToTheEnd()
	})
}

func TestEachCallOfAKeyChangeFailsInTurn(t *testing.T) {
	oneOrEachWorld(t, func(t *testing.T, w *world) {
		bystander, second := w.Replica(), storetest.NewKey(t)
		check := func() {
			secret := bystander.Post(dev+"/encrypt", `{"plaintext":"aHVzaA=="}`).Is(http.StatusOK).Body
			w.secrets = append(w.secrets[:2], secret)
			w.Stop()
			w.Start()
			w.requireIntact(w.Client)
		}
		w.failEachCall(func() {
			_, _ = w.Store.Upkeep.AddKey(t.Context(), operator, second)
			_, _ = w.Store.Upkeep.RemoveKey(t.Context(), operator, second)
		}, check)
		w.failEachCall(func() { _, _ = w.Store.Upkeep.RotateKeys(t.Context(), operator) }, check)
		w.requireSoundToTheEnd()
		require.Len(t, storetest.BlobKeys(t, w.Store.Blobs, "keys/"), 1)
	})
}

func TestAStackKeyIsInTheBlobsBeforeItsFirstUse(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.tf.Do(http.MethodDelete, net+"?force=true", "").Is(http.StatusOK)
		w.Post(api+netName+"/purge", `{}`).Is(http.StatusOK)
		w.Faults.SetAll(storetest.Failing("Put", "log/", errFault))
		_, err := w.Store.Upkeep.RotateKeys(t.Context(), operator)
		require.ErrorIs(t, err, fault.Unavailable)
		w.Post(dev+"/encrypt", `{"plaintext":"aHVzaA=="}`).Is(http.StatusServiceUnavailable)

		secret := w.Replica().Post(dev+"/encrypt", `{"plaintext":"aHVzaA=="}`).Is(http.StatusOK).Body
		require.Equal(t, 2, generationOf(t, secret))
		recovered, _ := w.recovered()
		recovered.Post(dev+"/decrypt", secret).Is(http.StatusOK)
	})
}

func TestEachCallOfACollectionFailsInTurn(t *testing.T) {
	oneOrEachWorld(t, func(t *testing.T, w *world) {
		w.failEachCall(func() { _, _ = w.Store.Upkeep.Collect(t.Context(), operator, keep(1, 0)) }, func() {
			head := versionPath(netName, w.History(netName).Stack.Version)
			w.Get(head).Is(http.StatusOK, w.saved[head])
			require.False(t, w.verify().Damaged())

			require.Empty(t, w.collect(keep(1, 0)).Unknown)
			clear(w.saved)
			mark := w.nextMark()
			w.tf.Post(net, w.terraformState(mark)).Is(http.StatusOK)
			w.acknowledged(netName, mark)
		})
		w.requireSoundToTheEnd()
	})
}

func TestEachCallOfARecoveryFailsInTurn(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	want := everything(t, w.Server)
	w.Stop()
	var location store.Location
	options := store.Options{Recover: true, WrapBlobs: w.Faults.Wrap}
	options.Catalog.Intercept = w.Faults.Intercept
	w.failCalls(longtest.Choose[int32](3, 1), func() {
		location = w.copied()
		if opened, err := store.Open(t.Context(), location, options); err == nil {
			_, _ = opened.Upkeep.Recover(t.Context(), operator, vouched)
			_ = opened.Close()
		}
	}, func() {
		_, err := recoverAt(t, location, vouched)
		require.NoError(t, err)
		recovered := servertest.New(t, location)
		defer recovered.Stop()
		require.Equal(t, want, everything(t, recovered))
	})
}

// requireRightOrError checks that a server gives each version and each current state as it was saved, or a named error.
func (w *world) requireRightOrError(on *servertest.Server, what string) {
	w.t.Helper()
	expected := maps.Clone(w.saved)
	for _, name := range []string{devName, netName} {
		expected[api+name+"/state"] = fmt.Sprintf("mark-%d-", w.serial)
	}
	for path, mark := range expected {
		response := on.Get(path)
		if response.Status == http.StatusOK {
			require.Contains(w.t, response.Body, mark, what)
		} else {
			require.Equal(w.t, http.StatusInternalServerError, response.Status, what)
			require.Regexp(w.t, "missing|corrupt", response.Body, what)
		}
	}
}

func TestEachBlobIsDamagedInEachWay(t *testing.T) {
	t.Parallel()
	w := embeddedWorld(t)
	require.NoError(t, w.Store.Ledger.TakeSnapshot(t.Context()))
	w.Do(http.MethodPatch, dev+"/tags", `{"after":"the snapshot"}`).Is(http.StatusNoContent)
	require.NoError(t, w.Store.Tend(t.Context()))
	blobs := w.Store.Blobs
	keys := storetest.BlobKeys(t, blobs, "")
	for i, key := range keys {
		original, neighbour := storetest.ReadBlob(t, blobs, key), storetest.ReadBlob(t, blobs, keys[(i+1)%len(keys)])
		flipped := append(slices.Clone(original), 0)[:max(1, len(original))]
		flipped[len(flipped)/2] ^= 1
		for how, damaged := range map[string][]byte{"deleted": nil, "cut": original[:len(original)/2],
			"flipped": flipped, "swapped": neighbour} {
			what := key + " " + how
			storetest.Damage(t, blobs, key, func([]byte) []byte { return damaged })
			w.requireRightOrError(w.Server, what)
			if strings.HasPrefix(key, "objects/") || strings.HasPrefix(key, "log/") || strings.HasPrefix(key, "parts/") {
				require.True(t, w.verify().Damaged(), what)
			}

			location := w.copied()
			if _, err := recoverAt(t, location, vouched); err != nil {
				require.Regexp(t, "missing|corrupt|does not open", err.Error(), what)
			} else {
				recovered := servertest.New(t, location)
				w.requireRightOrError(recovered, what)
				recovered.Stop()
			}
			require.NoError(t, blobs.Delete(t.Context(), key))
			require.NoError(t, blobs.Put(t.Context(), key, bytes.NewReader(original)))
		}
	}
	require.Equal(t, upkeep.VerifyReport{Stacks: 2, Versions: 4, Secrets: 2}, w.verify())
}
