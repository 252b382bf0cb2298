package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/encryption/agekey"
	"github.com/statekeep/statekeep/encryption/awskms"
	"github.com/statekeep/statekeep/encryption/azurekeyvault"
	"github.com/statekeep/statekeep/encryption/gcpkms"
	"github.com/statekeep/statekeep/encryption/keyfile"
	"github.com/statekeep/statekeep/encryption/vault"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

var keySchemes = []string{fileScheme, awskms.Scheme, gcpkms.Scheme, azurekeyvault.Scheme, vault.Scheme, agekey.Scheme}

// CheckKeyURL fails unless url names a key of a known kind.
func CheckKeyURL(url string) error {
	isSchemeOf := func(scheme string) bool { return len(url) > len(scheme) && strings.HasPrefix(url, scheme) }
	switch {
	case slices.ContainsFunc(keySchemes, isSchemeOf):
		return nil
	case strings.HasPrefix(url, "age1"):
		return fault.Invalid.Errorf("an age recipient's URL is %s%s", agekey.Scheme, url)
	}
	return fault.Invalid.Errorf("a key's URL must start with one of %s", strings.Join(keySchemes, ", "))
}

// OpenKey returns the provider that a URL names. It does not contact a key service yet.
func OpenKey(ctx context.Context, url string) (encryption.Provider, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	switch scheme + "://" {
	case fileScheme:
		return keyfile.Open(FilePath(url))
	case awskms.Scheme:
		return awskms.Open(ctx, url)
	case gcpkms.Scheme:
		return gcpkms.Open(ctx, url)
	case azurekeyvault.Scheme:
		return azurekeyvault.Open(url)
	case vault.Scheme:
		return vault.Open(url, os.Getenv)
	case agekey.Scheme:
		if strings.ContainsAny(rest, `/\.`) {
			return agekey.OpenIdentity(FilePath(fileScheme + rest))
		}
		return agekey.ForRecipient(rest)
	default:
		return nil, CheckKeyURL(url)
	}
}

// SlotURL spells a key's URL as its slot does.
func SlotURL(url string) string {
	if path := FilePath(url); path != "" {
		return keyfile.URL(path)
	}
	return url
}

// openKey makes a key file only for a new store, and only the default one.
func (l Location) openKey(
	ctx context.Context, open encryption.Resolver, forNewStore bool,
) (encryption.Provider, error) {
	if forNewStore && l.Key == "" {
		if err := keyfile.Create(l.KeyFile()); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("making the key file: %w", err)
		}
	}
	provider, err := open(ctx, l.KeyURL())
	missing := l.KeyFile() != "" && errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && forNewStore:
		return nil, fmt.Errorf(
			"the key file %[1]s does not exist: make it with `(umask 077; openssl rand -hex 32 > %[1]s)`", l.KeyFile())
	case missing:
		return nil, fmt.Errorf("the key file %s is missing, and this store is sealed: put it back, "+
			"or pass another of its keys as --key", l.KeyFile())
	case err != nil:
		return nil, fmt.Errorf("the key %s: %w", l.shownKey(), err)
	}
	return provider, nil
}

// ShareKeyWith returns other with this location's key. With copyFile, a default key file is copied into other's data
// folder, so that the two folders do not depend on each other.
func (l Location) ShareKeyWith(other Location, copyFile bool) (Location, error) {
	if !copyFile || l.KeyCopyIn(other) == "" {
		other.Key = l.KeyURL()
		return other, nil
	}
	other.Key = other.KeyURL()
	return other, copyKeyFile(l.KeyFile(), other.KeyFile())
}

// KeyCopyIn returns the file to which [Location.ShareKeyWith] copies the key. It is empty if nothing is copied.
func (l Location) KeyCopyIn(other Location) string {
	if l.Key != "" || other.Data == "" {
		return ""
	}
	return other.KeyFile()
}

// copyKeyFile replaces no file. One that has the same key already will do.
func copyKeyFile(from, to string) error {
	key, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := durable.Publish(to, bytes.NewReader(key)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	theirs, err := os.ReadFile(to)
	if err != nil {
		return err
	}
	if !bytes.Equal(theirs, key) {
		return fmt.Errorf(
			"%s is another key than this store's: pass it as --to-key to use it, or choose another --to-data", to)
	}
	return nil
}
