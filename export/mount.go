package export

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/export/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/store"
)

// mounted calls use with a scratch catalog of the backup, whose objects are read from the backup itself. So whatever
// works on a store works on a backup, without room for a second copy. use also gets the stacks that are not in it.
func (b *Backup) mounted(ctx context.Context, run Run, use func(scratch *store.Store, absent []StackReport) error) error {
	wanted := run.Pattern
	run.DryRun, run.Pattern = false, catalog.Pattern{} // a stack's secrets can be under another's key
	overlay := func(options *store.Options) {
		options.WrapBlobs = func(own blobstore.Store) blobstore.Store { return &backupBlobs{Store: own, backup: b} }
	}
	return b.withScratch("database", overlay, func(to Destination) error {
		stacks, err := b.Stacks(ctx)
		if err != nil {
			return err
		}
		t, err := openTarget(ctx, run, to, b, audit.Restore, b.origin())
		if err != nil {
			return err
		}
		defer t.Close()
		reports, err := inParallel(ctx, run, "reading the backup", stacks, func(ctx context.Context, listed catalog.Stack, report *StackReport) error {
			c, err := openBundle(ctx, b, listed, report)
			if err == nil {
				err = t.History.Reserve(ctx, listed.ID, c.objects)
			}
			if err != nil {
				return err
			}
			return t.install(ctx, c, report)
		})
		if err == nil {
			_, err = t.finish(ctx, b)
		}
		if err != nil {
			return err
		}
		return use(t.Store, slices.DeleteFunc(append(reports, b.omitted(run)...), func(report StackReport) bool {
			name, _ := catalog.ParseName(report.Stack)
			return report.Outcome == Copied || !wanted.Matches(name)
		}))
	})
}

type backupBlobs struct {
	blobstore.Store

	backup *Backup
	mutex  sync.Mutex
	recent map[uuid.UUID]stream.Bundle
}

func (b *backupBlobs) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	stack, object, isObject := history.ParseObjectKey(key)
	if !isObject {
		return b.Store.Open(ctx, key)
	}
	bundle, err := b.bundle(ctx, stack)
	if err != nil {
		return nil, err
	}
	sealed, err := bundle.Read(ctx, object)
	return io.NopCloser(bytes.NewReader(sealed)), err
}

func (b *backupBlobs) bundle(ctx context.Context, stack uuid.UUID) (stream.Bundle, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if bundle, known := b.recent[stack]; known {
		return bundle, nil
	}
	if b.recent == nil || len(b.recent) > 4*Workers() {
		b.recent = map[uuid.UUID]stream.Bundle{}
	}
	bundle, err := b.backup.Bundle(ctx, catalog.Stack{ID: stack})
	if err == nil {
		b.recent[stack] = bundle
	}
	return bundle, err
}
