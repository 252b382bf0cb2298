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

	at     place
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
	at, err := parseAddress(ctx, address)
	if err != nil {
		return nil, err
	}
	at, err = at.orNewest(ctx, uuid.Nil)
	if err != nil {
		return nil, err
	}
	return at.open(ctx, keyURL)
}

// orNewest returns a file as it is, and for a directory its newest backup. storeID, unless nil, says which store's.
func (p place) orNewest(ctx context.Context, storeID uuid.UUID) (place, error) {
	if p.name != "" {
		return p, nil
	}
	name, err := p.dir.newest(ctx, storeID)
	return p.dir.fileAt(name), err
}

func (p place) open(ctx context.Context, keyURL string) (*Backup, error) {
	key, err := store.OpenKey(ctx, keyURL)
	if err != nil {
		return nil, fmt.Errorf("the backup's key: %w", err)
	}
	if closer, needsClosing := key.(io.Closer); needsClosing {
		defer closer.Close()
	}
	file, closer, err := p.dir.get(ctx, p.name)
	if err != nil {
		return nil, err
	}
	reader, err := archive.Open(ctx, file, key)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", p, err), closer.Close())
	}
	return &Backup{Reader: reader, Closer: closer, Name: p.String(), at: p, file: file, keyURL: keyURL}, nil
}

// doubt is that of a stack which comes from the backup.
func (b *Backup) doubt() stack.Doubt {
	return stack.Doubt{Cause: stack.Restored, AsOf: b.Manifest.AsOf}
}

// liveStacks counts the stacks that were not deleted.
func liveStacks(manifest archive.Manifest) int {
	count := 0
	for _, listed := range manifest.Stacks {
		if !listed.Stack.Deleted() {
			count++
		}
	}
	return count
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

// ErrWrongKey is in the error for a key that opens none of a backup's slots.
var ErrWrongKey = archive.ErrWrongKey
