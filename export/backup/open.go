package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup/internal/archive"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// A Backup is an open backup file.
type Backup struct {
	*archive.Reader
	io.Closer

	// Name says where the file is.
	Name string

	file   *io.SectionReader
	keyURL string
}

// ErrNoKey is the error of [KeyAt].
var ErrNoKey = errors.New("say which key opens the backup")

// KeyAt returns the URL of a location's key. It fails if the location names no key, and has no default key file.
func KeyAt(location store.Location) (string, error) {
	if location.Key == "" {
		if _, err := os.Stat(location.KeyFile()); err != nil {
			return "", ErrNoKey
		}
	}
	return location.KeyURL(), nil
}

// Open opens the backup at an address that [Create] takes. It needs no store.
func Open(ctx context.Context, address, keyURL string) (*Backup, error) {
	return open(ctx, address, keyURL, uuid.Nil)
}

// open is [Open]. If the address is a directory, storeID, unless nil, says which store's backup to take from it.
func open(ctx context.Context, address, keyURL string, storeID uuid.UUID) (*Backup, error) {
	key, err := store.OpenKey(ctx, keyURL)
	if err != nil {
		return nil, fmt.Errorf("the backup's key: %w", err)
	}
	if closer, needsClosing := key.(io.Closer); needsClosing {
		defer closer.Close()
	}
	dir, name, err := parseAddress(ctx, address)
	if err != nil {
		return nil, err
	}
	if name == "" {
		name, err = dir.newest(ctx, storeID)
		if err != nil {
			return nil, err
		}
	}
	file, closer, err := dir.get(ctx, name)
	if err != nil {
		return nil, err
	}
	reader, err := archive.Open(ctx, file, key)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir.pathOf(name), err), closer.Close())
	}
	return &Backup{Reader: reader, Closer: closer, Name: dir.pathOf(name), file: file, keyURL: keyURL}, nil
}

// omitted returns a report for each matching stack that the backup lacks.
func (b *Backup) omitted(pattern stack.Pattern) []export.StackReport {
	var reports []export.StackReport
	for _, name := range b.Manifest.Omitted {
		if matches(pattern, name) {
			problems := []string{"it was damaged in the store, so the backup lacks it"}
			reports = append(reports, export.StackReport{Stack: name, Outcome: export.Failed, Problems: problems})
		}
	}
	return reports
}

func matches(pattern stack.Pattern, name string) bool {
	parsed, _ := stack.ParseName(name) // The name is one that a store had.
	return pattern.Matches(parsed)
}
