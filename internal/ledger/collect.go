package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/statekeep/statekeep/blobstore"
)

// healingLife is how long segments stay on Postgres whatever the grace period, since a standby that lags needs them.
const healingLife = time.Hour

// keptSnapshots leaves one to fall back on.
const keptSnapshots = 2

// Collect takes a snapshot if anything has changed, and removes what two snapshots and the grace period cover.
func (l *Ledger) Collect(ctx context.Context, grace time.Duration) error {
	if !l.Enabled() {
		return nil
	}
	if l.spare.CanFailOver() {
		grace = max(grace, healingLife)
	}
	if err := l.snapshotIfUncovered(ctx); err != nil {
		return err
	}
	if grace == 0 { // No later collection has to be waited for.
		if err := l.snapshotIfUncovered(ctx); err != nil {
			return err
		}
	}
	now, err := l.spare.Now(ctx)
	if err != nil {
		return err
	}
	snapshots, err := snapshotsIn(ctx, l.spare)
	if err != nil {
		return err
	}
	if err := l.putManifests(ctx); err != nil {
		return err
	}
	if len(snapshots) < keptSnapshots {
		return nil
	}
	covered := snapshots[:len(snapshots)-keptSnapshots+1]
	if err := l.removeParts(ctx, covered[len(covered)-1].Position); err != nil {
		return err
	}
	for _, floor := range slices.Backward(covered) {
		if now.Sub(floor.At) >= grace {
			return l.removeBefore(ctx, floor)
		}
	}
	return nil
}

// removeParts removes those of the snapshots before a position, finished or not.
func (l *Ledger) removeParts(ctx context.Context, before int) error {
	keys, err := blobstore.Keys(ctx, l.Blobs, string(Parts))
	if err != nil {
		return err
	}
	return blobstore.DeleteAll(ctx, l.Blobs, slices.DeleteFunc(keys, func(key string) bool {
		position, isPart := positionOfPart(key)
		return !isPart || position >= before
	}))
}

// snapshotIfUncovered takes a snapshot unless the last two have every change.
func (l *Ledger) snapshotIfUncovered(ctx context.Context) error {
	at, err := l.position(ctx)
	if err != nil {
		return err
	}
	snapshots, err := snapshotsIn(ctx, l.spare)
	if err != nil {
		return err
	}
	// Each snapshot's manifest is a segment of its own.
	if len(snapshots) >= keptSnapshots && at.Newest <= snapshots[len(snapshots)-keptSnapshots].Position+keptSnapshots {
		return nil
	}
	return l.TakeSnapshot(ctx)
}

// removeBefore removes the segments and records that a recovery from a snapshot does not need.
func (l *Ledger) removeBefore(ctx context.Context, floor Snapshot) error {
	garbage, err := l.format1Garbage(ctx)
	if err != nil {
		return err
	}
	for _, series := range []blobstore.Series{Segments, Watermarks} {
		numbers, err := series.List(ctx, l.Blobs)
		if err != nil {
			return err
		}
		for _, number := range numbers {
			if number <= floor.Position {
				garbage = append(garbage, series.Key(number))
			}
		}
	}
	// The rows go first, so that nobody takes what is being removed for damaged.
	if err := l.spare.Exec(ctx, `DELETE FROM snapshots WHERE number < $1`, floor.Index); err != nil {
		return err
	}
	return blobstore.DeleteAll(ctx, l.Blobs, garbage)
}
