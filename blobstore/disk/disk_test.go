package disk_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore/blobtest"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/internal/fault"
)

func TestConformance(t *testing.T) { blobtest.Run(t, disk.New(t.TempDir())) }

func TestAFolderThatIsGoneIsUnavailableAndNotEmpty(t *testing.T) {
	root := filepath.Join(t.TempDir(), "unmounted")
	store := disk.New(root)

	_, err := store.Open(t.Context(), "a/b")
	require.ErrorIs(t, err, fault.Unavailable)
	require.ErrorIs(t, store.Put(t.Context(), "a/b", strings.NewReader("x")), fault.Unavailable)
	require.ErrorIs(t, store.Delete(t.Context(), "a/b"), fault.Unavailable)
	var listed error
	for _, listed = range store.List(t.Context(), "a/") {
		require.Error(t, listed)
	}
	require.ErrorIs(t, listed, fault.Unavailable)
	require.NoDirExists(t, root)
}
