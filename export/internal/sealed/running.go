package sealed

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/update"
)

// addRunning returns the bundle with the running update as its last version.
func (s Source) addRunning(
	ctx context.Context, bundle stream.Bundle, keys *encryption.Keys, running update.Unfolded,
) (stream.Bundle, error) {
	if running.Payload.State == nil {
		return bundle, nil
	}
	detached, objects, err := history.SealDetached(keys, running.Version, running.Payload)
	if err != nil {
		return bundle, err
	}
	version := detached.Version
	bundle.Versions = append(bundle.Versions, detached.Metadata)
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
	bundle.Keys, err = encryption.WrappedKeys(ctx, s.Store.Catalog, bundle.Stack.ID)
	if err != nil {
		return bundle, err
	}
	return bundle, s.Store.Ring.Refresh(ctx)
}
