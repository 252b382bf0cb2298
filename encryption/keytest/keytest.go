// Package keytest holds every key provider to the contract of [encryption.Provider].
package keytest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// Run tests the keys at two URLs, which open resolves.
func Run(t *testing.T, open encryption.Resolver, url, otherURL string) {
	t.Helper()
	t.Run("wraps", func(t *testing.T) { wraps(t, open, url) })
	t.Run("opens only its own store", func(t *testing.T) { opensItsStore(t, open, url, otherURL) })
}

func wraps(t *testing.T, open encryption.Resolver, url string) {
	key := bytes.Repeat([]byte{0, '\n', 0xff, 'k'}, 8)
	provider, err := open(t.Context(), url)
	require.NoError(t, err)
	wrapped, err := provider.Wrap(t.Context(), key, "label")
	require.NoError(t, err)
	require.False(t, bytes.Contains(wrapped, key))

	provider, err = open(t.Context(), url)
	require.NoError(t, err)
	unwrapped, err := provider.Unwrap(t.Context(), wrapped, "label")
	require.NoError(t, err)
	require.Equal(t, key, unwrapped)

	_, err = provider.Unwrap(t.Context(), wrapped, "another label")
	require.Error(t, err)
	flipped := slices.Clone(wrapped)
	flipped[len(flipped)-8] ^= 1
	for _, damaged := range [][]byte{flipped, wrapped[:len(wrapped)-8], {}} {
		_, err = provider.Unwrap(t.Context(), damaged, "label")
		require.Error(t, err)
	}
}

func opensItsStore(t *testing.T, open encryption.Resolver, url, otherURL string) {
	options := store.Options{OpenKey: open}
	location := storetest.SQLite(t)
	location.Key = url
	opened := storetest.Open(t, location, options)

	location.Key = otherURL
	_, err := store.Open(t.Context(), location, options)
	require.ErrorContains(t, err, "does not open this store")

	_, err = opened.Upkeep.AddKey(t.Context(), upkeep.Operator{}, otherURL)
	require.NoError(t, err)
	_, err = opened.Upkeep.RotateKeys(t.Context(), upkeep.Operator{})
	require.NoError(t, err)
	for _, key := range []string{url, otherURL} {
		location.Key = key
		require.Equal(t, opened.ID, storetest.Open(t, location, options).ID)
	}
}

// Versions does in a key service what its operator would.
type Versions struct{ Rotate, RetireFirst func() }

// RunVersions tests a key that is at its first version. A backup keeps the ring that its store had, and so the version.
func RunVersions(t *testing.T, open encryption.Resolver, url string, versions Versions) {
	t.Helper()
	options := store.Options{OpenKey: open}
	location := storetest.SQLite(t)
	location.Key = url
	storetest.Open(t, location, options)
	provider, err := open(t.Context(), url)
	require.NoError(t, err)

	versions.Rotate()
	opened := storetest.Open(t, location, options)
	inOldBackup := opened.Ring.Detached().Text()
	_, err = opened.Upkeep.RotateKeys(t.Context(), upkeep.Operator{})
	require.NoError(t, err)
	_, err = encryption.OpenDetached(t.Context(), inOldBackup, provider)
	require.NoError(t, err)

	versions.RetireFirst()
	storetest.Open(t, location, options)
	_, err = encryption.OpenDetached(t.Context(), inOldBackup, provider)
	require.ErrorIs(t, err, encryption.ErrVersionGone)
}
