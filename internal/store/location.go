package store

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/doctor"
	"github.com/statekeep/statekeep/internal/fault"
)

// Location says where a store's three parts are. A part that is left empty has its default.
type Location struct {
	Data     string // the folder of the embedded catalog, blobs and key file
	Database string // postgres://…
	Blobs    string // a bucket's URL, file://… or "database"
	Key      string // any URL that OpenKey takes

	// Connections bounds those to Postgres. With 0, the database's own limit decides.
	Connections int
}

const (
	blobsInDatabase = "database"
	fileScheme      = "file://"
)

// Validate says what is wrong with the location, without touching it.
func (l Location) Validate() error {
	if l.Key != "" {
		if err := CheckKeyURL(l.Key); err != nil {
			return fault.Within(err, "--key")
		}
	}
	isPostgres := strings.HasPrefix(l.Database, "postgres://") || strings.HasPrefix(l.Database, "postgresql://")
	switch {
	case !l.embedded() && !isPostgres:
		return fault.Invalid.Errorf("--database must start with postgres://; leave it out to use SQLite in --data")
	case l.Connections != 0 && l.Connections < catalog.FewestConnections:
		return fault.Invalid.Errorf("--database-connections must be at least %d", catalog.FewestConnections)
	case l.blobsAreRemote() && !bucket.IsURL(l.Blobs):
		return fault.Invalid.Errorf(`--blobs must be "database", file://FOLDER, or a bucket at %s`, bucket.Schemes)
	case l.Key == "" && (!l.embedded() || l.blobsAreRemote()):
		return fault.Invalid.Errorf("a store in Postgres or a bucket needs --key, since it outlives this machine. " +
			"If the store exists, give the key that it has. For a new one, name a key in KMS or Vault, or make one " +
			"with `(umask 077; openssl rand -hex 32 > statekeep.key)`, keep a copy somewhere safe, and pass " +
			"--key file://statekeep.key")
	case l.Data == "" && l.embedded():
		return fault.Invalid.Errorf("--data must name a folder for the store")
	case l.blobsAreRemote():
		_, err := bucket.Parse(l.Blobs)
		return fault.Within(err, "--blobs")
	}
	return nil
}

// String describes the location without its credentials.
func (l Location) String() string {
	catalogAt := l.catalogFile()
	if !l.embedded() {
		catalogAt = "in Postgres"
		if parsed, err := url.Parse(l.Database); err == nil {
			catalogAt = parsed.Scheme + "://" + parsed.Host + parsed.Path
		}
	}
	return fmt.Sprintf("catalog %s, %s, key %s", catalogAt, l.shownBlobs(), l.shownKey())
}

func (l Location) shownBlobs() string {
	if l.blobsInDatabase() {
		return "blobs in the database"
	}
	return "blobs " + cmp.Or(l.blobFolder(), l.Blobs)
}

// shownKey does not show an age secret key that was given in place of its recipient.
func (l Location) shownKey() string {
	if strings.Contains(strings.ToUpper(l.Key), "AGE-SECRET-KEY") {
		return "age://…"
	}
	return cmp.Or(l.KeyFile(), l.Key)
}

// SharesCatalog reports whether two locations spell their catalog alike.
func (l Location) SharesCatalog(other Location) bool {
	return l.Database == other.Database && (!l.embedded() || l.catalogFile() == other.catalogFile())
}

// IsBesideData reports whether losing the data folder would also lose the file at a path. A command that is given only
// a key does not know that folder, so a file beside any catalog counts too.
func (l Location) IsBesideData(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	relative, err := filepath.Rel(absolute(l.Data), path)
	isInFolder := l.embedded() && l.Data != "" && err == nil && filepath.IsLocal(relative)
	_, err = os.Stat(Location{Data: filepath.Dir(path)}.catalogFile())
	return isInFolder || err == nil
}

// HasOnlyKeysBesideData reports whether losing the data folder would lose every key of a ring that this location's key
// has opened. Only if that key lies there does it try the others.
func (l Location) HasOnlyKeysBesideData(ctx context.Context, ring encryption.Detached) bool {
	if !l.IsBesideData(l.KeyFile()) {
		return false
	}
	return !doctor.HasSpareKey(ring.TrySpares(ctx, OpenKey), l.IsBesideData)
}

// KeyFile returns the path of the key, or the empty string for one that is not a key file.
func (l Location) KeyFile() string { return FilePath(l.KeyURL()) }

// KeyURL returns the key's URL, which by default is that of a file in the data folder.
func (l Location) KeyURL() string {
	return cmp.Or(l.Key, fileScheme+filepath.Join(absolute(l.Data), "key"))
}

func (l Location) blobsInDatabase() bool {
	return l.Blobs == blobsInDatabase || (l.Blobs == "" && !l.embedded())
}

// blobsAreRemote reports whether the blobs are in a bucket.
func (l Location) blobsAreRemote() bool { return !l.blobsInDatabase() && l.blobFolder() == "" }

func (l Location) embedded() bool { return l.Database == "" }

func (l Location) catalogFile() string { return filepath.Join(absolute(l.Data), "catalog.db") }

// blobFolder is empty for blobs that are not on disk.
func (l Location) blobFolder() string {
	if l.Blobs == "" && l.embedded() {
		return filepath.Join(absolute(l.Data), "blobs")
	}
	return FilePath(l.Blobs)
}

// FilePath reads a file:// URL as Pulumi users write it: file:///absolute, file://relative or file://~/in-home.
// It returns the empty string for anything else.
func FilePath(address string) string {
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
