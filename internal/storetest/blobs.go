package storetest

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/store"
)

// Damage replaces a blob with what change makes of it, or deletes it if that is nil.
func Damage(t testing.TB, blobs blobstore.Store, key string, change func([]byte) []byte) {
	t.Helper()
	changed := change(ReadBlob(t, blobs, key))
	require.NoError(t, blobs.Delete(t.Context(), key))
	if changed != nil {
		require.NoError(t, blobs.Put(t.Context(), key, bytes.NewReader(changed)))
	}
}

// ReadBlob returns a blob's bytes as they are stored.
func ReadBlob(t testing.TB, blobs blobstore.Store, key string) []byte {
	t.Helper()
	object, err := blobs.Open(t.Context(), key)
	require.NoError(t, err)
	defer object.Close()
	content, err := io.ReadAll(object)
	require.NoError(t, err)
	return content
}

// BlobKeys returns the keys that start with prefix.
func BlobKeys(t testing.TB, blobs blobstore.Store, prefix string) []string {
	t.Helper()
	var keys []string
	for object, err := range blobs.List(t.Context(), prefix) {
		require.NoError(t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

// FlipAByte damages a file, and leaves its size as it is.
func FlipAByte(t testing.TB, name string) {
	t.Helper()
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	require.NoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	at := len(content) / 3
	_, err = file.WriteAt([]byte{content[at] ^ 1}, int64(at))
	require.NoError(t, err)
}

// ReadFolder returns the content of every file below a folder, joined.
func ReadFolder(t testing.TB, folder string) string {
	t.Helper()
	var all []byte
	files := os.DirFS(folder)
	require.NoError(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		all = append(all, content...)
		return err
	}))
	return string(all)
}

// OverCopyOfBlobs returns a catalog's place with a copy of a store's folder of blobs, and that store's key. A recovery
// there leaves the store itself alone.
func OverCopyOfBlobs(t testing.TB, catalog, of store.Location) store.Location {
	t.Helper()
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(store.FilePath(of.Blobs))))
	catalog.Blobs = "file://" + folder
	catalog.Key = of.Key
	return catalog
}
