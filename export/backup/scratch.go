package backup

import (
	"os"
	"path/filepath"
	"time"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/store"
)

const scratchPattern = "statekeep-scratch-*"

// A scratchFile is gone once it is closed, and where the system allows that, also once its process is killed.
type scratchFile struct{ *os.File }

func newScratchFile() (scratchFile, error) {
	file, err := os.CreateTemp("", scratchPattern)
	if err != nil {
		return scratchFile{}, err
	}
	_ = os.Remove(file.Name()) // Windows refuses while the file is open, so Close tries again.
	return scratchFile{file}, nil
}

func (f scratchFile) Close() error {
	err := f.File.Close()
	_ = os.Remove(f.Name())
	return err
}

// A scratchFolder is a temporary folder, which Close removes.
type scratchFolder string

func newScratchFolder() (scratchFolder, error) {
	removeAbandonedScratch()
	folder, err := os.MkdirTemp("", scratchPattern)
	return scratchFolder(folder), err
}

// removeAbandonedScratch removes the folders of runs that were killed, each of which can hold a whole store. A failure
// only wastes space.
func removeAbandonedScratch() {
	const abandonedAfter = 2 * period.Day
	folders, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPattern))
	for _, folder := range folders {
		if info, err := os.Lstat(folder); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(folder)
		}
	}
}

func (f scratchFolder) Close() error { return os.RemoveAll(string(f)) }

// scratchLocation is the place for a temporary store. That store is sealed under the backup's own key, so what a killed
// run leaves behind reveals no more than any store does.
func (b *Backup) scratchLocation(folder scratchFolder) store.Location {
	return store.Location{Data: string(folder), Key: b.keyURL}
}

func scratchDestination(open export.Opener) export.Destination {
	return export.Destination{Open: open, SameKey: true, AcceptLoss: true}
}
