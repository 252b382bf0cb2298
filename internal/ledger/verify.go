package ledger

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/record"
)

// Verify returns the keys of the damaged blobs among those that a recovery would read, or fall back on.
func (l *Ledger) Verify(ctx context.Context) ([]string, error) {
	if !l.Enabled() {
		return nil, nil
	}
	for {
		needed, err := l.neededSnapshots(ctx)
		if err != nil {
			return nil, err
		}
		damaged, err := l.verifyFrom(ctx, needed)
		if err != nil || len(damaged) == 0 {
			return nil, err
		}
		// A collection may have taken snapshots meanwhile, and removed these.
		stillNeeded, err := l.neededSnapshots(ctx)
		if err != nil || reflect.DeepEqual(needed, stillNeeded) {
			return damaged, err
		}
	}
}

// neededSnapshots returns the newest snapshot, after the one before it unless the newest is a base. The zero Snapshot
// stands for the start of the ledger.
func (l *Ledger) neededSnapshots(ctx context.Context) ([]Snapshot, error) {
	snapshots, err := snapshotsIn(ctx, l.spare)
	if err != nil {
		return nil, err
	}
	snapshots = slices.Insert(snapshots, 0, Snapshot{Base: true})
	newest := len(snapshots) - 1
	if snapshots[newest].Base {
		return snapshots[newest:], nil
	}
	return snapshots[newest-1:], nil
}

func (l *Ledger) verifyFrom(ctx context.Context, snapshots []Snapshot) ([]string, error) {
	at, err := l.position(ctx)
	if err != nil {
		return nil, err
	}
	var damaged []string
	err = l.readSegments(ctx, snapshots[0].Position+1, at.Published, func(segment Segment, damage error) {
		if damage != nil {
			damaged = append(damaged, Segments.Key(segment.Number))
		}
	})
	if err != nil {
		return nil, err
	}
	for _, snapshot := range snapshots {
		keys, err := l.verifySnapshot(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		damaged = append(damaged, keys...)
	}
	return damaged, nil
}

func (l *Ledger) verifySnapshot(ctx context.Context, snapshot Snapshot) ([]string, error) {
	if err := l.ring.Refresh(ctx); err != nil {
		return nil, err
	}
	parts, err := l.readParts(ctx, snapshot, func(record.Record) error { return nil })
	if err != nil {
		return nil, err
	}
	var damaged []string
	for _, part := range parts {
		damaged = append(damaged, part.Key)
	}
	// A missing manifest may be on its way, and its segment has a copy.
	sealed, err := blobstore.Read(ctx, l.Blobs, Manifests.Key(snapshot.Index))
	if errors.Is(err, fault.Missing) {
		return damaged, nil
	}
	if err != nil {
		return nil, err
	}
	if _, err := l.openManifest(snapshot.Index, sealed); err != nil {
		damaged = append(damaged, Manifests.Key(snapshot.Index))
	}
	return damaged, nil
}
