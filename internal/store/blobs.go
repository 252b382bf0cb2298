package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/bucket"
)

// openBlobs proves that a bucket's put is create-only, since all fencing rests on that. It changes nothing else.
func (s *Store) openBlobs(ctx context.Context) error {
	opened, err := s.Location.openBlobs(ctx, s.Catalog)
	if err != nil {
		return err
	}
	s.Blobs = s.wrap(opened)
	remote, isBucket := opened.(*bucket.Store)
	s.bucket = remote
	if !isBucket || s.options.DryRun {
		return nil
	}
	err = blobstore.ProveCreateOnly(ctx, s.Blobs)
	s.LacksCreateOnly = errors.Is(err, blobstore.ErrNotCreateOnly)
	switch {
	case s.LacksCreateOnly && (s.Location.embedded() || s.options.AsSource):
		s.Blobs = s.wrap(blobstore.LookingFirst(remote.Unconditional()))
	case s.LacksCreateOnly:
		return fmt.Errorf("%w (%s): it ignores or refuses the condition, so nothing would stop an old primary from "+
			"overwriting what a new one has written. Postgres needs a bucket that obeys it: "+
			"`statekeep migrate` moves the store to one, and `statekeep backup create` still works",
			blobstore.ErrNotCreateOnly, s.Location.shownBlobs())
	case err != nil && !s.options.AsSource: // A backup needs no right to write.
		return fmt.Errorf("cannot write to the blobs (%s): %w", s.Location, err)
	}
	return nil
}

func (s *Store) wrap(blobs blobstore.Store) blobstore.Store {
	if s.options.WrapBlobs != nil {
		blobs = s.options.WrapBlobs(blobs)
	}
	return blobstore.Patient(blobs)
}
