package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/blobstore/database"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

func (l Location) openCatalog(ctx context.Context, options Options) (*catalog.DB, error) {
	options.Catalog.OnlyExisting = !options.Create && !options.Recover
	options.Catalog.Connections = l.Connections
	if !l.embedded() {
		return catalog.OpenPostgres(ctx, l.Database, options.Catalog)
	}
	if options.Catalog.OnlyExisting && !exists(l.catalogFile()) {
		return nil, catalog.ErrNoCatalog
	}
	if err := durable.MkdirAll(absolute(l.Data)); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	db, err := catalog.OpenSQLite(ctx, l.catalogFile(), options.Catalog)
	return db, fault.Within(err, "%s", l.catalogFile())
}

// explainNoCatalog tells a lost catalog from a place that holds nothing.
func (l Location) explainNoCatalog(ctx context.Context) error {
	if l.blobsInDatabase() || (!l.blobsAreRemote() && !exists(l.blobFolder())) {
		return errNoStore(l)
	}
	blobs, err := l.openBlobs(ctx, nil)
	if err != nil {
		return err
	}
	used, err := holdsAStore(ctx, blobs)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", l.shownBlobs(), err)
	case used:
		return errCatalogLost(l)
	}
	return errNoStore(l)
}

func (l Location) openBlobs(ctx context.Context, db *catalog.DB) (blobstore.Store, error) {
	switch {
	case l.blobsInDatabase():
		return database.New(db), nil
	case !l.blobsAreRemote():
		return disk.New(l.blobFolder()), nil
	}
	return bucket.Open(ctx, l.Blobs)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
