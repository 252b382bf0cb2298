package upkeep

import (
	"context"
	"slices"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/spool"
)

func (s *Service) collectBlobs(ctx context.Context, by Operator, c Collection, report *CollectReport) error {
	takeover := s.db.Takeover()
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	garbage, err := history.FindGarbage(ctx, s.db, now.Add(-c.Grace), now.Add(-reservationLife))
	if err != nil {
		return err
	}
	if c.DryRun {
		for _, object := range garbage {
			report.count(object)
		}
		return nil
	}
	journals, err := s.spentJournals(ctx)
	if err != nil {
		return err
	}
	// The commits that gave all this up must be durable before any of it leaves the blobs.
	if err := s.ledger.CheckCurrent(ctx); err != nil {
		return err
	}
	if err := s.ledger.Tend(ctx); err != nil {
		return err
	}
	if err := s.ledger.ConfirmAt(ctx, takeover); err != nil {
		return err
	}
	if err := s.removeObjects(ctx, by, garbage, report); err != nil {
		return err
	}
	if err := blobstore.DeleteAll(ctx, s.blobs, journals); err != nil {
		return err
	}
	return s.ledger.Collect(ctx, c.Grace)
}

func (r *CollectReport) count(object history.Garbage) {
	r.Objects++
	r.Bytes += object.Size
}

// removeObjects removes the deltas first, since only that frees their keyframes.
func (s *Service) removeObjects(ctx context.Context, by Operator, garbage []history.Garbage, r *CollectReport) error {
	var mutex sync.Mutex
	done := 0
	for _, wantsDeltas := range []bool{true, false} {
		removals, ctx := errgroup.WithContext(ctx)
		removals.SetLimit(blobstore.InFlight)
		for _, object := range garbage {
			if isDelta := object.Base != uuid.Nil; isDelta != wantsDeltas {
				continue
			}
			removals.Go(func() error {
				removed, err := s.history.Remove(ctx, object)
				mutex.Lock()
				defer mutex.Unlock()
				if removed && err == nil {
					r.count(object)
				}
				done++
				by.Advance("removing blobs", done, len(garbage))
				return err
			})
		}
		if err := removals.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// spentJournals returns the keys of the batches in the blobs whose updates have ended.
func (s *Service) spentJournals(ctx context.Context) ([]string, error) {
	// The blobs come first, since an update has its row before its first batch.
	keys, err := blobstore.Keys(ctx, s.blobs, spool.Prefix)
	if err != nil {
		return nil, err
	}
	unfolded, err := journal.Unfolded(ctx, s.db)
	return slices.DeleteFunc(keys, func(key string) bool {
		id, isBatch := spool.UpdateOf(key)
		return !isBatch || slices.ContainsFunc(unfolded, func(update journal.Update) bool { return update.ID == id })
	}), err
}
