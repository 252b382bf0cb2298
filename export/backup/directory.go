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

// parseAddress returns the directory of an address and the file's name, which is empty if the address names no file.
func parseAddress(ctx context.Context, address string) (dir directory, name string, _ error) {
	if bucket.IsURL(address) {
		return parseBucketAddress(ctx, address)
	}
	endsInSeparator := address != "" && os.IsPathSeparator(address[len(address)-1])
	if strings.Contains(address, "://") {
		address = store.FilePath(address)
	}
	if address == "" {
		return directory{}, "", fault.Invalid.Errorf("a backup is at a path, or at file://, %s", bucket.Schemes)
	}
	absolute, err := filepath.Abs(address)
	if err != nil {
		return directory{}, "", err
	}
	if endsInSeparator || isFolder(absolute) {
		return directory{tree.Folder(absolute)}, "", nil
	}
	return directory{tree.Folder(filepath.Dir(absolute))}, filepath.Base(absolute), nil
}

func parseBucketAddress(ctx context.Context, address string) (dir directory, name string, _ error) {
	prefix, query, _ := strings.Cut(address, "?")
	if _, place, _ := strings.Cut(prefix, "://"); strings.Contains(place, "/") {
		prefix, name = path.Split(prefix)
	}
	files, err := tree.OpenBucket(ctx, prefix+"?"+query)
	if err != nil {
		return directory{}, "", err
	}
	return directory{files}, name, nil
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
	files, err := d.files.List(ctx, name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(file tree.File) bool { return file.Key == name }) {
		return d.errTaken(name)
	}
	return nil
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
