// Package blobtest holds every blob store to the contract of [blobstore.Store].
package blobtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/storetest"
)

// Run tests an empty store.
func Run(t *testing.T, store blobstore.Store) {
	t.Helper()
	for name, test := range map[string]func(*testing.T, blobstore.Store){
		"round trip":    roundTrip,
		"absent key":    absentKey,
		"failed upload": failedUpload,
		"listing":       listing,
		"racing puts":   racingPuts,
		"large object":  largeObject,
	} {
		t.Run(name, func(t *testing.T) { test(t, store) })
	}
}

func roundTrip(t *testing.T, store blobstore.Store) {
	for _, size := range []int{0, 1, 1 << 20, 2<<20 + 1} {
		key := fmt.Sprintf("trip/of/%d", size)
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		require.NoError(t, store.Put(t.Context(), key, bytes.NewReader(content)))
		require.True(t, bytes.Equal(content, storetest.ReadBlob(t, store, key)), key)

		require.NoError(t, store.Delete(t.Context(), key))
		_, err := store.Open(t.Context(), key)
		require.ErrorIs(t, err, fault.Missing)
	}
}

// largeObject has one that every cloud takes in parts.
func largeObject(t *testing.T, store blobstore.Store) {
	const key = "large/object"
	content := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	require.NoError(t, store.Put(t.Context(), key, bytes.NewReader(content)))
	require.ErrorIs(t, store.Put(t.Context(), key, bytes.NewReader(content[1:])), blobstore.ErrExists)
	require.True(t, bytes.Equal(content, storetest.ReadBlob(t, store, key)))
	require.NoError(t, store.Delete(t.Context(), key))
}

func absentKey(t *testing.T, store blobstore.Store) {
	_, err := store.Open(t.Context(), "never/there")
	require.ErrorIs(t, err, fault.Missing)
	require.NoError(t, store.Delete(t.Context(), "never/there"))
	require.Empty(t, storetest.BlobKeys(t, store, "never/"))
}

// failingAt is a body that breaks at an offset.
type failingAt int64

func (limit failingAt) ReadAt(into []byte, offset int64) (int, error) {
	if offset+int64(len(into)) > int64(limit) {
		return 0, errors.New("the body broke")
	}
	return len(into), nil
}

func failedUpload(t *testing.T, store blobstore.Store) {
	require.Error(t, store.Put(t.Context(), "failed/half", io.NewSectionReader(failingAt(3<<19), 0, 3<<20)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, store.Put(ctx, "failed/cancelled", strings.NewReader("x")))

	require.Empty(t, storetest.BlobKeys(t, store, "failed/"))
	_, err := store.Open(t.Context(), "failed/half")
	require.ErrorIs(t, err, fault.Missing)
}

func listing(t *testing.T, store blobstore.Store) {
	keys := []string{"list/a-b", "list/a.b", "list/a/b", "list/b", "list.json", "lists/c"}
	const many = 1005 // more than any store's page
	for i := range many {
		keys = append(keys, fmt.Sprintf("many/%d", i))
	}
	for _, key := range keys {
		require.NoError(t, store.Put(t.Context(), key, strings.NewReader(key)))
	}
	require.ElementsMatch(t, keys[:3], storetest.BlobKeys(t, store, "list/a"))
	require.ElementsMatch(t, keys[:4], storetest.BlobKeys(t, store, "list/"))
	require.ElementsMatch(t, keys[:6], storetest.BlobKeys(t, store, "list"))
	require.ElementsMatch(t, keys[6:], storetest.BlobKeys(t, store, "many/"))
	require.Subset(t, storetest.BlobKeys(t, store, ""), keys)
	for object, err := range store.List(t.Context(), "many/") {
		require.NoError(t, err)
		require.EqualValues(t, len(object.Key), object.Size)
		break // A listing must also be able to stop early.
	}
}

func racingPuts(t *testing.T, store blobstore.Store) {
	results := make([]error, 8)
	content := func(writer int) string { return strings.Repeat(fmt.Sprint(writer), 100_000) }
	var writers sync.WaitGroup
	for i := range results {
		writers.Go(func() { results[i] = store.Put(t.Context(), "race/new/key", strings.NewReader(content(i))) })
	}
	writers.Wait()
	winner := slices.Index(results, nil)
	require.True(t, content(winner) == string(storetest.ReadBlob(t, store, "race/new/key")))
	for _, err := range slices.Delete(results, winner, winner+1) {
		require.ErrorIs(t, err, blobstore.ErrExists)
	}
}
