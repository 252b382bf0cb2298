package export

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/statekeep/statekeep/internal/store"
)

const scratchPattern = "statekeep-scratch-*"

// A scratchFile is gone once it is closed, and where the system allows that, also once its process is killed.
type scratchFile struct{ *os.File }

func newScratchFile() (scratchFile, error) {
	file, err := os.CreateTemp("", scratchPattern)
	if err == nil {
		_ = os.Remove(file.Name()) // Windows refuses while it is open
	}
	return scratchFile{file}, err
}

func (f scratchFile) Close() error {
	err := f.File.Close()
	_ = os.Remove(f.Name())
	return err
}

func wholeOf(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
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

// withScratch calls use with a destination that is removed afterwards. It is sealed under the backup's own key, so
// what a killed run leaves behind reveals no more than a store does.
func (b *Backup) withScratch(blobs string, adjust func(*store.Options), use func(Destination) error) error {
	folder, err := os.MkdirTemp("", scratchPattern)
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	return use(Destination{SameKey: true, AcceptLoss: true, Open: func(ctx context.Context, options store.Options) (*store.Store, error) {
		adjust(&options)
		return store.Open(ctx, store.Location{Data: folder, Blobs: blobs, Key: b.key}, options)
	}})
}
