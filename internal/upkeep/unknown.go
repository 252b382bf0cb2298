package upkeep

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/spool"
)

// unknownObjects returns the objects that the catalog knows nothing of.
func (s *Service) unknownObjects(ctx context.Context) ([]string, error) {
	// The blobs come first, since an object has its row before it is uploaded.
	keys, err := blobstore.Keys(ctx, s.blobs, "")
	if err != nil {
		return nil, err
	}
	known, err := history.KnownObjects(ctx, s.db)
	if err != nil {
		return nil, err
	}
	unknown := slices.DeleteFunc(keys, func(key string) bool { return known[key] || isBookkeeping(key) })
	// A collection may have removed an object in between.
	isThere := make([]bool, len(unknown))
	looks, ctx := errgroup.WithContext(ctx)
	looks.SetLimit(blobstore.InFlight)
	for i, key := range unknown {
		looks.Go(func() (err error) {
			isThere[i], err = blobstore.Exists(ctx, s.blobs, key)
			return err
		})
	}
	if err := looks.Wait(); err != nil {
		return nil, err
	}
	var remaining []string
	for i, key := range unknown {
		if isThere[i] {
			remaining = append(remaining, key)
		}
	}
	slices.Sort(remaining)
	return remaining, nil
}

func isBookkeeping(key string) bool {
	_, isRing := encryption.RingCopies.Number(key)
	_, isBatch := spool.UpdateOf(key)
	return isRing || isBatch || ledger.Owns(key) || key == blobstore.MarkerKey ||
		strings.HasPrefix(key, spool.FlushedPrefix) || strings.HasPrefix(key, blobstore.ProbePrefix)
}
