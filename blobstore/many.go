package blobstore

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/internal/fault"
)

// InFlight is how many requests a job with many small objects keeps under way.
const InFlight = 32

// Keys returns the keys that start with prefix.
func Keys(ctx context.Context, store Store, prefix string) ([]string, error) {
	var keys []string
	for object, err := range store.List(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
	return keys, nil
}

// ReadAll returns small objects whole, with nil for each that is missing.
func ReadAll(ctx context.Context, store Store, keys []string) ([][]byte, error) {
	contents := make([][]byte, len(keys))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(InFlight)
	for i, key := range keys {
		reads.Go(func() (err error) {
			contents[i], err = Read(ctx, store, key)
			if errors.Is(err, fault.Missing) {
				return nil
			}
			return err
		})
	}
	return contents, reads.Wait()
}

// DeleteAll removes objects, in no order.
func DeleteAll(ctx context.Context, store Store, keys []string) error {
	deletions, ctx := errgroup.WithContext(ctx)
	deletions.SetLimit(InFlight)
	for _, key := range keys {
		deletions.Go(func() error { return store.Delete(ctx, key) })
	}
	return deletions.Wait()
}
