package upkeep

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/ledger"
)

// unknownObjects returns the objects that the catalog knows nothing of.
func (s *Service) unknownObjects(ctx context.Context) ([]string, error) {
	// The blobs come first, since an object has its row before it is uploaded.
	var keys []string
	for object, err := range s.blobs.List(ctx, "") {
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
	known, err := history.KnownObjects(ctx, s.db)
	if err != nil {
		return nil, err
	}
	var unknown []string
	for _, key := range keys {
		if known[key] || isBookkeeping(key) {
			continue
		}
		stillThere, err := blobstore.Exists(ctx, s.blobs, key) // A collection may have removed the object in between.
		if err != nil {
			return nil, err
		}
		if stillThere {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	return unknown, nil
}

func isBookkeeping(key string) bool {
	for _, series := range []blobstore.Series{ledger.Records, ledger.Watermarks, encryption.RingCopies} {
		if _, isMember := series.Number(key); isMember {
			return true
		}
	}
	return key == blobstore.MarkerKey
}
