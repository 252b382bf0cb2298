package sealed

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/stacks"
)

// A runningUpdate is what an update has saved so far, as a version that is not committed.
type runningUpdate struct {
	// folded is set, and nothing else is, if the update has become a version of the store meanwhile.
	folded bool

	keys    *encryption.Keys
	version history.Version
	// upload has no state if the update has saved nothing.
	upload history.Upload
}

// readRunning folds an update in memory, and changes nothing in the store.
func (s Source) readRunning(ctx context.Context, row catalog.Stack, update uuid.UUID) (runningUpdate, error) {
	keys, err := s.Store.Ring.Keys(ctx, row.ID)
	if err != nil {
		return runningUpdate{}, err
	}
	running := runningUpdate{keys: keys}
	saved, err := s.Store.Stacks.Saved(ctx, stacks.Stack{Stack: row, Keys: keys}, update)
	switch {
	case errors.Is(err, fault.Blocked): // The journal does not replay, so it is kept as a refused version.
		running.version, running.upload, err = saved.Aside()
	case err != nil:
		return runningUpdate{}, err
	case saved.Update.Status == journal.Folded:
		return runningUpdate{folded: true}, nil
	default:
		running.version, running.upload, err = s.Store.Stacks.Folded(ctx, saved)
		running.version.Result = cmp.Or(saved.Update.Result, history.Cancelled)
	}
	if err != nil {
		return runningUpdate{}, err
	}
	running.version.ID = update
	running.version.EndedAt = cmp.Or(saved.Update.EndedAt, running.version.StartedAt)
	return running, nil
}

// addRunning returns the bundle with the running update as its last version.
func (s Source) addRunning(ctx context.Context, bundle stream.Bundle, running runningUpdate) (stream.Bundle, error) {
	if running.upload.State == nil {
		return bundle, nil
	}
	version := running.version
	sealedVersion, objects, err := history.Seal(running.keys, version, running.upload)
	if err != nil {
		return bundle, err
	}
	bundle.Versions = append(bundle.Versions, sealedVersion)
	readStored := bundle.Read
	bundle.Read = func(ctx context.Context, object uuid.UUID) ([]byte, error) {
		if content, isNew := objects[object]; isNew {
			return content, nil
		}
		return readStored(ctx, object)
	}

	if version.Refused {
		bundle.Notes = []string{fmt.Sprintf("update %d cannot be turned into a state; its journal is kept as %s",
			bundle.Stack.Head.Number+1, version)}
	} else {
		bundle.Stack.Head = version.Head()
		bundle.Notes = []string{fmt.Sprintf("an update was running; what it had saved is %s", version)}
	}

	// The stack's key may have been rotated since the snapshot.
	if bundle.Keys, err = encryption.WrappedKeys(ctx, s.Store.Catalog, bundle.Stack.ID); err != nil {
		return bundle, err
	}
	return bundle, s.Store.Ring.Refresh(ctx)
}
