// Package disk keeps blobs as files in a folder.
package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

// Store is a [blobstore.Store] in a folder.
type Store struct{ root string }

// New uses an existing folder. A folder that goes away is never made again: it may be a volume that was unmounted.
func New(root string) *Store { return &Store{root: root} }

// Put implements [blobstore.Store].
func (s *Store) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	dir := s.root
	names := strings.Split(key, "/")
	for _, name := range names[:len(names)-1] {
		dir = filepath.Join(dir, name)
		if err := durable.Mkdir(dir); err != nil {
			return unavailable(err)
		}
	}
	err := durable.Publish(s.path(key), body)
	if errors.Is(err, fs.ErrExist) {
		return blobstore.ErrExists
	}
	return unavailable(err)
}

// Open implements [blobstore.Store].
func (s *Store) Open(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := os.Open(s.path(key))
	switch {
	case err == nil:
		return file, nil
	case s.isAbsent(err):
		return nil, blobstore.Missing(key)
	default:
		return nil, unavailable(err)
	}
}

// List implements [blobstore.Store].
func (s *Store) List(_ context.Context, prefix string) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		err := fs.WalkDir(os.DirFS(s.root), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
			if err != nil {
				return s.unlessAbsent(err)
			}
			if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || !strings.HasPrefix(key, prefix) {
				return nil
			}
			info, err := entry.Info()
			if err != nil {
				return s.unlessAbsent(err)
			}
			if !yield(blobstore.Object{Key: key, Size: info.Size()}, nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield(blobstore.Object{}, unavailable(err))
		}
	}
}

// Delete implements [blobstore.Store].
func (s *Store) Delete(_ context.Context, key string) error {
	err := os.Remove(s.path(key))
	return unavailable(s.unlessAbsent(err))
}

func (s *Store) path(key string) string { return filepath.Join(s.root, filepath.FromSlash(key)) }

func (s *Store) unlessAbsent(err error) error {
	if s.isAbsent(err) {
		return nil
	}
	return err
}

// isAbsent reports whether err is about one missing file, and not about the store's whole folder being gone.
func (s *Store) isAbsent(err error) bool {
	if !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	_, err = os.Stat(s.root)
	return err == nil
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	if trouble := durable.Trouble(err); trouble != "" {
		return fault.Unavailable.Wrap(err, "the blob folder is unavailable: %s", trouble)
	}
	if slices.ContainsFunc(networkErrors, func(passing error) bool { return errors.Is(err, passing) }) {
		return fault.Transient.Wrap(err, "the blob folder is unavailable")
	}
	return fault.Unavailable.Wrap(err, "the blob folder is unavailable")
}

// networkErrors are those of a shared folder whose server is away.
var networkErrors = []error{syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT, syscall.ENOTCONN, syscall.EHOSTDOWN}
