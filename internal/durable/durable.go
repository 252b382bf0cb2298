// Package durable writes files and folders so that they survive power loss. Only their owner may read them.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// MkdirAll creates dir and its missing parents.
func MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if parent := filepath.Dir(dir); parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	return Mkdir(dir)
}

// Mkdir creates dir unless it exists. It syncs the parent either way: whoever made dir may not have done so yet.
func Mkdir(dir string) error {
	switch err := os.Mkdir(dir, 0o700); {
	case err == nil:
		handOver(dir)
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return syncDir(filepath.Dir(dir))
}

// Create writes a file that must not exist yet.
func Create(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := fill(file, from(content)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return syncDir(filepath.Dir(path))
}

// Publish is Create for a file that must appear whole or not at all. Until then it has a name that starts with a dot.
func Publish(path string, content io.Reader) error { return PublishWith(path, from(content)) }

// PartialPrefix starts the name of a file that is still being written, or whose writer was killed.
const PartialPrefix = ".partial-"

// PublishWith is Publish for a file that write fills.
func PublishWith(path string, write func(*os.File) error) error { return place(path, write, link) }

// Replace is Publish for a file that may exist.
func Replace(path string, content io.Reader, mode fs.FileMode) error {
	write := func(file *os.File) error {
		if _, err := io.Copy(file, content); err != nil {
			return err
		}
		return file.Chmod(mode)
	}
	return place(path, write, os.Rename)
}

func place(path string, write func(*os.File) error, rename func(from, to string) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), PartialPrefix+"*"+filepath.Ext(path))
	if err != nil {
		return err
	}
	// A partial file that cannot be removed only wastes space.
	if err := fill(file, write); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	renameErr := rename(file.Name(), path)
	_ = os.Remove(file.Name())
	// The folder is synced even if the file was there already, because whoever made it may not have synced yet.
	if err := syncDir(filepath.Dir(path)); err != nil {
		return err
	}
	return renameErr
}

func from(content io.Reader) func(*os.File) error {
	return func(file *os.File) error {
		_, err := io.Copy(file, content)
		return err
	}
}

// link never replaces a file, except in a race on a file system that has no hard links.
func link(from, to string) error {
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
}

func fill(file *os.File, write func(*os.File) error) error {
	handOver(file.Name())
	if err := write(file); err != nil {
		return errors.Join(err, file.Close())
	}
	return errors.Join(file.Sync(), file.Close())
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a folder.
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
