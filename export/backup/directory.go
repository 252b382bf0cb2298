package backup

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
	"time"

	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/export/internal/tree"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
)

// A directory is the folder, or the prefix in a bucket, that backups are in.
type directory struct{ files tree.Tree }

// A place is a file in a directory, or with an empty name, the directory itself.
type place struct {
	dir  directory
	name string
}

func (d directory) fileAt(name string) place { return place{dir: d, name: name} }

// String says where the place is, without credentials.
func (p place) String() string { return p.dir.pathOf(p.name) }

func parseAddress(ctx context.Context, address string) (place, error) {
	if bucket.IsURL(address) {
		return parseBucketAddress(ctx, address)
	}
	endsInSeparator := address != "" && os.IsPathSeparator(address[len(address)-1])
	if strings.Contains(address, "://") {
		address = store.FilePath(address)
	}
	if address == "" {
		return place{}, fault.Invalid.Errorf("a backup is at a path, or at file://, %s", bucket.Schemes)
	}
	absolute, err := filepath.Abs(address)
	if err != nil {
		return place{}, err
	}
	if endsInSeparator || isFolder(absolute) {
		return place{dir: directory{tree.Folder(absolute)}}, nil
	}
	return place{dir: directory{tree.Folder(filepath.Dir(absolute))}, name: filepath.Base(absolute)}, nil
}

func parseBucketAddress(ctx context.Context, address string) (place, error) {
	var name string
	prefix, query, _ := strings.Cut(address, "?")
	if _, inBucket, _ := strings.Cut(prefix, "://"); strings.Contains(inBucket, "/") {
		prefix, name = path.Split(prefix)
	}
	files, err := tree.OpenBucket(ctx, prefix+"?"+query)
	if err != nil {
		return place{}, err
	}
	return place{dir: directory{files}, name: name}, nil
}

// directoryAt takes an address for a directory, whether or not it ends in a slash.
func directoryAt(ctx context.Context, address string) (directory, error) {
	if bucket.IsURL(address) {
		files, err := tree.OpenBucket(ctx, address)
		return directory{files}, err
	}
	at, err := parseAddress(ctx, address)
	if err != nil || at.name == "" {
		return at.dir, err
	}
	return directory{tree.Folder(at.String())}, nil
}

// openDirectory is [directoryAt], and refuses the path of a file.
func openDirectory(ctx context.Context, address string) (directory, error) {
	dir, err := directoryAt(ctx, address)
	if folder, onDisk := dir.files.(tree.Folder); onDisk {
		if info, err := os.Stat(string(folder)); err == nil && !info.IsDir() {
			return directory{}, fault.Invalid.Errorf("%s is a file: name the folder that backups are in", folder)
		}
	}
	return dir, err
}

// listFiles returns the files that lie in the directory itself. It fails for a folder that does not exist.
func (d directory) listFiles(ctx context.Context) ([]tree.File, error) {
	if folder, onDisk := d.files.(tree.Folder); onDisk && !isFolder(string(folder)) {
		return nil, fault.NotFound.Errorf("there is no folder %s", folder)
	}
	files, err := d.files.List(ctx, "")
	isElsewhere := func(file tree.File) bool {
		return strings.Contains(file.Key, "/") || strings.HasPrefix(file.Key, durable.PartialPrefix)
	}
	return slices.DeleteFunc(files, isElsewhere), err
}

// stat returns a file, and whether there is one.
func (d directory) stat(ctx context.Context, name string) (tree.File, bool, error) {
	files, err := d.files.List(ctx, name)
	for _, file := range files {
		if file.Key == name {
			return file, true, nil
		}
	}
	return tree.File{}, false, err
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// pathOf says where a file is, without credentials.
func (d directory) pathOf(name string) string {
	return strings.TrimSuffix(d.files.String(), "/") + "/" + name
}

func (d directory) checkFree(ctx context.Context, name string) error {
	_, taken, err := d.stat(ctx, name)
	if taken {
		return d.errTaken(name)
	}
	return err
}

func (d directory) errTaken(name string) error {
	return fault.Conflict.Errorf("%s exists, and a backup never replaces a file: give another name, or a folder",
		d.pathOf(name))
}

// put calls write to fill a file, which appears under its name only once it is complete.
func (d directory) put(ctx context.Context, name string, write func(*os.File) error) (err error) {
	if folder, onDisk := d.files.(tree.Folder); onDisk {
		err = publish(ctx, folder, name, write)
	} else {
		err = d.upload(ctx, name, write)
	}
	if errors.Is(err, fs.ErrExist) {
		return d.errTaken(name)
	}
	return err
}

func publish(ctx context.Context, folder tree.Folder, name string, write func(*os.File) error) error {
	if err := durable.MkdirAll(string(folder)); err != nil {
		return err
	}
	if filepath.Ext(name) == archive.Extension {
		removeLeftovers(ctx, folder)
	}
	return durable.PublishWith(folder.Path(name), write)
}

// removeLeftovers removes the partial files of runs that were killed. A failure only wastes space.
func removeLeftovers(ctx context.Context, folder tree.Folder) {
	const abandonedAfter = time.Hour
	files, _ := folder.List(ctx, durable.PartialPrefix)
	for _, file := range files {
		if strings.HasSuffix(file.Key, archive.Extension) && time.Since(file.Modified) > abandonedAfter {
			_ = folder.Delete(ctx, file.Key)
		}
	}
}

func (d directory) upload(ctx context.Context, name string, write func(*os.File) error) error {
	file, err := newScratchFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file.File); err != nil {
		return err
	}
	content, err := contentOf(file.File)
	if err != nil {
		return err
	}
	return d.files.Create(ctx, name, content)
}

// get opens a backup. One that is in a bucket is downloaded first.
func (d directory) get(ctx context.Context, name string) (*io.SectionReader, io.Closer, error) {
	opened, err := d.files.Open(ctx, tree.File{Key: name})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the backup: %w", err)
	}
	file, onDisk := opened.(*os.File)
	if !onDisk {
		defer opened.Close()
		return download(opened)
	}
	content, err := contentOf(file)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return content, file, nil
}

func download(source io.Reader) (*io.SectionReader, io.Closer, error) {
	file, err := newScratchFile()
	if err != nil {
		return nil, nil, err
	}
	size, err := io.Copy(file, source)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, size), file, nil
}

func contentOf(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}
