package export

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export/archive"
	"github.com/statekeep/statekeep/internal/store"
)

// A Backup is one that has been opened.
type Backup struct {
	*archive.Reader
	io.Closer

	// Name says where it is.
	Name string
	file *io.SectionReader
	key  string
}

// OpenBackup opens the backup at an address that [BackUp] takes, with the key at a URL. It needs no store.
func OpenBackup(ctx context.Context, address, key string) (*Backup, error) {
	return openBackupOf(ctx, uuid.Nil, address, key)
}

// openBackupOf picks, from a folder, a backup of the given store.
func openBackupOf(ctx context.Context, of uuid.UUID, address, key string) (*Backup, error) {
	provider, err := store.OpenKey(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("the backup's key: %w", err)
	}
	if closer, needsClosing := provider.(io.Closer); needsClosing {
		defer closer.Close()
	}
	place, err := openShelf(ctx, address)
	if err == nil && place.name == "" {
		place.name, err = place.newest(ctx, of)
	}
	if err != nil {
		return nil, err
	}
	backup := &Backup{key: key}
	if backup.file, backup.Closer, err = place.get(ctx); err != nil {
		return nil, err
	}
	backup.Name = place.String()
	if backup.Reader, err = archive.Open(ctx, backup.file, provider); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", backup.Name, err), backup.Close())
	}
	return backup, nil
}
