package encryption

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
)

// RingCopies holds the key ring among the blobs, by revision.
const RingCopies blobstore.Series = "keys/"

// StoreOf returns the store that the ring in the blobs names, or the nil ID if there is no ring.
func StoreOf(ctx context.Context, blobs blobstore.Store) (uuid.UUID, error) {
	_, text, err := newestCopy(ctx, blobs)
	if err != nil || text == nil {
		return uuid.Nil, err
	}
	doc, _, err := parseDocument(text)
	return doc.Store, err
}

func newestCopy(ctx context.Context, blobs blobstore.Store) (number int, text []byte, _ error) {
	for gone := 0; ; gone = number {
		numbers, err := RingCopies.List(ctx, blobs)
		if err != nil || len(numbers) == 0 {
			return 0, nil, err
		}
		number = slices.Max(numbers)
		// A copy vanishes when another process has just written a newer one.
		text, err = blobstore.Read(ctx, blobs, RingCopies.Key(number))
		if !errors.Is(err, fault.Missing) || number == gone {
			return number, text, err
		}
	}
}

// putCopy stores the revision and reads it back. It fails with [blobstore.ErrExists] if another has its number.
func (r *revision) putCopy(ctx context.Context, blobs blobstore.Store) error {
	key := RingCopies.Key(r.Revision)
	if err := blobs.Put(ctx, key, bytes.NewReader(r.text)); err != nil && !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	stored, err := blobstore.Read(ctx, blobs, key)
	if err == nil && !bytes.Equal(stored, r.text) {
		return blobstore.ErrExists
	}
	return err
}

// repairCopy puts the catalog's revision in the blobs, given their newest copy, if it is absent or damaged there.
func (r *revision) repairCopy(ctx context.Context, blobs blobstore.Store, number int, copied []byte) error {
	if bytes.Equal(copied, r.text) {
		return nil
	}
	if number == r.Revision {
		if err := blobs.Delete(ctx, RingCopies.Key(number)); err != nil {
			return err
		}
	}
	return r.putCopy(ctx, blobs)
}
