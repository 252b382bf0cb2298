package backup

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/internal/job"
	"github.com/statekeep/statekeep/export/internal/sealed"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
)

// A mountedBackup is a temporary store whose objects are read from a backup. So whatever works on a store works on a
// backup, without room for a second copy.
type mountedBackup struct {
	store *store.Store
	// absent has the stacks that match the pattern, and that the store lacks.
	absent []export.StackReport

	folder scratchFolder
}

func (b *Backup) mount(ctx context.Context, options export.Options) (*mountedBackup, error) {
	folder, err := newScratchFolder()
	if err != nil {
		return nil, err
	}
	// Every stack is mounted, whatever the pattern, since one stack's secrets can be under another's key.
	everything := export.Options{Operator: options.Operator}
	target, err := sealed.OpenTarget(ctx, b.jobInto(b.mountDestination(folder), everything))
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	mounted := &mountedBackup{store: target.Store, folder: folder}
	reports, err := b.fillCatalog(ctx, target)
	if err != nil {
		return nil, errors.Join(err, mounted.Close())
	}
	for _, report := range reports {
		if report.Outcome != export.Copied && matches(options.Pattern, report.Stack) {
			mounted.absent = append(mounted.absent, report)
		}
	}
	mounted.absent = append(mounted.absent, b.omitted(options.Pattern)...)
	return mounted, nil
}

func (b *Backup) mountDestination(folder scratchFolder) export.Destination {
	location := b.scratchLocation(folder)
	location.Blobs = "database"
	return scratchDestination(func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.WrapBlobs = func(own blobstore.Store) blobstore.Store { return &backupBlobs{Store: own, backup: b} }
		return store.Open(ctx, location, options)
	})
}

func (b *Backup) fillCatalog(ctx context.Context, target *sealed.Target) ([]export.StackReport, error) {
	rows, err := b.Stacks(ctx)
	if err != nil {
		return nil, err
	}
	reports, err := job.ForEach(ctx, target.Operator, "reading the backup", rows, target.CopyCatalog)
	if err != nil {
		return nil, err
	}
	_, err = target.Finish(ctx)
	return reports, err
}

func (m *mountedBackup) Close() error {
	closeErr := m.store.Close()
	return errors.Join(closeErr, m.folder.Close())
}

// backupBlobs reads the objects of versions from a backup, and leaves everything else to the store's own blobs.
type backupBlobs struct {
	blobstore.Store

	backup *Backup
	mutex  sync.Mutex
	recent map[uuid.UUID]stream.Bundle
}

func (b *backupBlobs) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	stackID, objectID, isObject := history.ParseObjectKey(key)
	if !isObject {
		return b.Store.Open(ctx, key)
	}
	bundle, err := b.bundle(ctx, stackID)
	if err != nil {
		return nil, err
	}
	content, err := bundle.Read(ctx, objectID)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}

func (b *backupBlobs) bundle(ctx context.Context, stackID uuid.UUID) (stream.Bundle, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if bundle, known := b.recent[stackID]; known {
		return bundle, nil
	}
	bundle, err := b.backup.Bundle(ctx, stack.Row{ID: stackID})
	if err != nil {
		return stream.Bundle{}, err
	}
	if b.recent == nil || len(b.recent) > 4*export.Workers() {
		b.recent = map[uuid.UUID]stream.Bundle{}
	}
	b.recent[stackID] = bundle
	return bundle, nil
}
