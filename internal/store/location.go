package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/database"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/encryption/keyfile"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

// Location says where a store's three parts are. A part that is left empty has its default.
type Location struct {
	Data     string // the folder of the embedded catalog, blobs and key file
	Database string // postgres://…
	Blobs    string // file://… or "database"
	Key      string // file://…
}

const (
	blobsInDatabase = "database"
	fileScheme      = "file://"
)

// Validate says what is wrong with the location, without touching it.
func (l Location) Validate() error {
	switch {
	case !l.embedded() && !strings.HasPrefix(l.Database, "postgres://") && !strings.HasPrefix(l.Database, "postgresql://"):
		return fault.Invalid.Errorf("--database must start with postgres://; leave it out to use SQLite in --data")
	case l.Blobs != "" && l.Blobs != blobsInDatabase && filePath(l.Blobs) == "":
		return fault.Invalid.Errorf(`--blobs must be file://FOLDER or "database"`)
	case l.Key != "" && filePath(l.Key) == "":
		return fault.Invalid.Errorf("--key must be file://PATH")
	case l.Key == "" && !l.embedded():
		return fault.Invalid.Errorf("a store in Postgres needs --key, since every server must have the same one. Make one with " +
			"`(umask 077; openssl rand -hex 32 > statekeep.key)`, keep a copy somewhere safe, and pass --key file://statekeep.key")
	case l.Data == "" && l.embedded():
		return fault.Invalid.Errorf("--data must name a folder for the store")
	}
	return nil
}

// String describes the location without its credentials.
func (l Location) String() string {
	catalogAt, blobsAt := l.catalogFile(), "in the database"
	if !l.embedded() {
		catalogAt = "in Postgres"
		if parsed, err := url.Parse(l.Database); err == nil {
			catalogAt = parsed.Scheme + "://" + parsed.Host + parsed.Path
		}
	}
	if folder := l.blobFolder(); folder != "" {
		blobsAt = folder
	}
	return fmt.Sprintf("catalog %s, blobs %s, key %s", catalogAt, blobsAt, l.KeyFile())
}

// KeyBesideData reports whether losing the data folder would also lose the key.
func (l Location) KeyBesideData() bool {
	relative, err := filepath.Rel(absolute(l.Data), l.KeyFile())
	return l.embedded() && err == nil && filepath.IsLocal(relative)
}

// KeyFile returns the path of the key.
func (l Location) KeyFile() string {
	if l.Key != "" {
		return filePath(l.Key)
	}
	return filepath.Join(absolute(l.Data), "key")
}

func (l Location) embedded() bool { return l.Database == "" }

func (l Location) catalogFile() string { return filepath.Join(absolute(l.Data), "catalog.db") }

// blobFolder is empty for blobs in the database.
func (l Location) blobFolder() string {
	if l.Blobs == "" && l.embedded() {
		return filepath.Join(absolute(l.Data), "blobs")
	}
	return filePath(l.Blobs)
}

func (l Location) openCatalog(ctx context.Context, options Options) (*catalog.DB, error) {
	settings := catalog.Options{ClockOffset: options.ClockOffset}
	if !l.embedded() {
		return catalog.OpenPostgres(ctx, l.Database, settings)
	}
	if _, err := os.Stat(l.catalogFile()); errors.Is(err, fs.ErrNotExist) && !options.Create {
		return nil, errNoStore(l)
	}
	if err := durable.MkdirAll(absolute(l.Data)); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	db, err := catalog.OpenSQLite(ctx, l.catalogFile(), settings)
	return db, fault.Within(err, "%s", l.catalogFile())
}

func (l Location) openBlobs(db *catalog.DB) blobstore.Store {
	if folder := l.blobFolder(); folder != "" {
		return disk.New(folder)
	}
	return database.New(db)
}

func (l Location) prepareBlobs() error {
	if folder := l.blobFolder(); folder != "" {
		return durable.MkdirAll(folder)
	}
	return nil
}

// openKey makes a key file only for a new store, and only the default one.
func (l Location) openKey(forNewStore bool) (encryption.Provider, error) {
	if forNewStore && l.Key == "" {
		if err := keyfile.Create(l.KeyFile()); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("making the key file: %w", err)
		}
	}
	provider, err := keyfile.Open(l.KeyFile())
	switch {
	case errors.Is(err, fs.ErrNotExist) && forNewStore:
		return nil, fmt.Errorf("the key file %[1]s does not exist: make it with `(umask 077; openssl rand -hex 32 > %[1]s)`", l.KeyFile())
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the key file %s is missing, and this store is sealed under its key: put it back, or pass --key", l.KeyFile())
	case err != nil:
		return nil, err
	}
	return provider, nil
}

// filePath reads a file:// URL as Pulumi users write it: file:///absolute, file://relative or file://~/in-home.
// It returns the empty string for anything else.
func filePath(address string) string {
	path, isFile := strings.CutPrefix(address, fileScheme)
	if !isFile || path == "" {
		return ""
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if withDrive := strings.TrimPrefix(path, "/"); filepath.VolumeName(withDrive) != "" {
		path = withDrive // file:///C:/…
	}
	return absolute(filepath.FromSlash(path))
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
