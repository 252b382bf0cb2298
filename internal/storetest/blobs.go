package storetest

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/blobstore"
)

// A Hook runs before a call to the blobs, whose method and key it gets. It may block, or fail the call.
type Hook func(method, key string) error

// Faults lets a test step in before a store's calls to its blobs.
type Faults struct{ hook atomic.Pointer[Hook] }

// Set installs a hook, or with nil removes it.
func (f *Faults) Set(hook Hook) { f.hook.Store(&hook) }

// Wrap is for [store.Options].
func (f *Faults) Wrap(blobs blobstore.Store) blobstore.Store { return hooked{blobs, f} }

func (f *Faults) before(method, key string) error {
	if hook := f.hook.Load(); hook != nil && *hook != nil {
		return (*hook)(method, key)
	}
	return nil
}

type hooked struct {
	blobstore.Store
	faults *Faults
}

func (h hooked) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	if err := h.faults.before("Put", key); err != nil {
		return err
	}
	return h.Store.Put(ctx, key, body)
}

func (h hooked) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := h.faults.before("Open", key); err != nil {
		return nil, err
	}
	return h.Store.Open(ctx, key)
}

func (h hooked) Delete(ctx context.Context, key string) error {
	if err := h.faults.before("Delete", key); err != nil {
		return err
	}
	return h.Store.Delete(ctx, key)
}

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
