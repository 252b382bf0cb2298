package upkeep_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// command opens the store as a command does, beside the running server.
func (w *world) command() *upkeep.Service {
	return storetest.Open(w.t, w.Location, store.Options{}).Upkeep
}

func (w *world) rotate() {
	w.t.Helper()
	_, err := w.command().RotateKeys(w.t.Context(), operator)
	require.NoError(w.t, err)
}

func (w *world) addKey(url string) {
	w.t.Helper()
	_, err := w.command().AddKey(w.t.Context(), operator, url)
	require.NoError(w.t, err)
}

func generationOf(t *testing.T, secret string) int {
	t.Helper()
	var answer struct{ Ciphertext []byte }
	require.NoError(t, json.Unmarshal([]byte(secret), &answer))
	return int(answer.Ciphertext[4])
}

func TestAllThatWasSealedOpensAfterRotationsEvenWithTheOfflineKeyAlone(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		identity, recipient := storetest.NewAgeKey(t)
		w.addKey(recipient)
		for range 2 {
			w.rotate()
			w.grow(1)
		}
		w.requireIntact(w.Client)
		require.Equal(t, 3, generationOf(t, w.secrets[len(w.secrets)-1]))
		require.Equal(t, []string{"keys/000000000004"}, storetest.BlobKeys(t, w.Store.Blobs, "keys/"))

		w.Location.Key = identity
		recovered, _ := w.recovered()
		w.requireIntact(recovered.Client)
	})
}

func TestTheLastSlotThatIsKnownToOpenStays(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		first, second := w.Location.Key, storetest.NewKey(t)
		remove := func(url string) error {
			_, err := w.command().RemoveKey(t.Context(), operator, url)
			return err
		}
		_, recipient := storetest.NewAgeKey(t)
		lost := storetest.NewKey(t)
		w.addKey(recipient)
		w.addKey(lost)
		require.NoError(t, os.Remove(strings.TrimPrefix(lost, "file://")))
		require.ErrorIs(t, remove(first), fault.Blocked)
		require.ErrorIs(t, remove("file:///no/such/slot"), fault.NotFound)
		_, err := w.command().RotateKeys(t.Context(), operator)
		require.ErrorContains(t, err, lost)
		_, err = w.command().AddKey(t.Context(), operator, recipient)
		require.ErrorIs(t, err, fault.Conflict)

		w.addKey(second)
		require.NoError(t, remove(lost))
		require.NoError(t, remove(first))
		_, err = store.Open(t.Context(), w.Location, store.Options{})
		require.ErrorContains(t, err, "does not open this store")
		_, err = recoverAt(t, w.elsewhere(storetest.SQLite(t)), vouched)
		require.ErrorContains(t, err, "does not open this store", "no older ring is left in the blobs")

		w.grow(1) // the running server has the root key until a rotation shuts it out
		w.Location.Key = second
		w.rotate()
		w.tf.Get(net).Fails(http.StatusServiceUnavailable, "cannot open the new one")
		w.Get("/readyz").Fails(http.StatusServiceUnavailable)
		w.requireIntact(servertest.New(t, w.Location).Client)
	})
}

type flakyProvider struct {
	encryption.Provider
	down *atomic.Bool
}

func (p flakyProvider) Unwrap(ctx context.Context, wrapped []byte, label string) ([]byte, error) {
	if p.down.Load() {
		return nil, errors.New("connection refused")
	}
	return p.Provider.Unwrap(ctx, wrapped, label)
}

func TestAKeyServiceThatIsDownMattersOnlyAtStartAndAfterARotation(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		var down atomic.Bool
		w.Stop()
		w.OpenKey = func(ctx context.Context, url string) (encryption.Provider, error) {
			provider, err := store.OpenKey(ctx, url)
			return flakyProvider{provider, &down}, err
		}
		w.Start()
		down.Store(true)
		w.addKey(storetest.NewKey(t))
		w.grow(1)
		w.tf.Post("/tf/acme/net/new", w.terraformState("new")).Is(http.StatusOK)
		w.Get("/readyz").Is(http.StatusOK)
		_, err := store.Open(t.Context(), w.Location, store.Options{OpenKey: w.OpenKey})
		require.ErrorContains(t, err, "slot "+w.Location.Key+": connection refused")

		w.rotate()
		w.tf.Get(net).Is(http.StatusServiceUnavailable)
		down.Store(false)
		w.requireIntact(w.Client)
	})
}

func TestOfTwoKeyChangesAtOnceNeitherIsSilentlyLost(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		second, overtaking := storetest.NewKey(t), w.command()
		w.Faults.SetAll(func(method, key string) (err error) {
			if method == "Put" && strings.HasPrefix(key, "keys/") {
				w.Faults.SetAll(nil)
				for range 2 { // so that the slow command's revision number is free again
					_, err = overtaking.RotateKeys(t.Context(), operator)
				}
			}
			return err
		})
		_, err := w.Store.Upkeep.AddKey(t.Context(), operator, second)
		require.ErrorIs(t, err, fault.Conflict)
		w.addKey(second)
		w.Location.Key = second
		recovered, _ := w.recovered()
		w.requireIntact(recovered.Client)
	})
}

func TestASlotThatWasSlippedIntoTheRingIsNoticed(t *testing.T) {
	w := embeddedWorld(t)
	ring := string(storetest.ReadBlob(t, w.Store.Blobs, "keys/000000000001"))
	forged := strings.NewReplacer(`"revision":1`, `"revision":2`, `"slots":[`,
		`"slots":[{"url":"age://age1intruder"},`).Replace(ring)
	require.NoError(t, w.Store.Blobs.Put(t.Context(), "keys/000000000002", strings.NewReader(forged)))
	_, err := w.Store.Upkeep.RotateKeys(t.Context(), operator)
	require.ErrorContains(t, err, "the key ring is corrupt")
}
