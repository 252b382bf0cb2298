package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/durable"
)

// A Folder is a [Tree] on disk, by its absolute path.
type Folder string

func openFolder(name string) (Folder, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: name the folder that it is in", name)
	}
	name, err = filepath.Abs(name)
	return Folder(name), err
}

// Path returns where a key is on disk.
func (f Folder) Path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

// List implements [Tree].
func (f Folder) List(_ context.Context, prefix string) (files []File, _ error) {
	start := path.Dir(prefix)
	err := fs.WalkDir(os.DirFS(string(f)), start, func(key string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return fmt.Errorf("in %s: %w", f, err)
		case entry.IsDir() && key != start && !strings.HasPrefix(key, prefix):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasPrefix(key, prefix):
			return nil
		}
		file := File{Key: key}
		// If the file cannot be looked at, Open will say what is wrong.
		if info, err := os.Stat(f.Path(key)); err == nil {
			if info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0 {
				return nil // Reading one of these could wait for ever.
			}
			file.Size = info.Size()
			file.Modified = info.ModTime()
		}
		files = append(files, file)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Key, b.Key) })
	return files, nil
}

// Open implements [Tree].
func (f Folder) Open(_ context.Context, file File) (io.ReadCloser, error) {
	return os.Open(f.Path(file.Key))
}

// Create implements [Tree].
func (f Folder) Create(_ context.Context, key string, content *io.SectionReader) error {
	if err := durable.MkdirAll(filepath.Dir(f.Path(key))); err != nil {
		return err
	}
	return durable.Publish(f.Path(key), content)
}

// Delete implements [Tree].
func (f Folder) Delete(_ context.Context, key string) error { return os.Remove(f.Path(key)) }

func (f Folder) String() string { return string(f) }

// Close implements [Tree].
func (Folder) Close() error { return nil }
