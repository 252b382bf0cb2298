package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
)

// marker is what the blobs know of their store. Its JSON is stored format.
type marker struct {
	Format int       `json:"format"`
	Store  uuid.UUID `json:"store"`
}

// BlobFormat is the newest layout of the blobs that this program knows.
const BlobFormat = 1

func readMarker(ctx context.Context, blobs blobstore.Store) (m marker, _ error) {
	object, err := blobs.Open(ctx, blobstore.MarkerKey)
	if err != nil {
		return m, err
	}
	defer object.Close()
	if err := json.NewDecoder(object).Decode(&m); err != nil {
		return m, fault.Corrupt.Wrap(err, "%s in the blobs cannot be read; `statekeep recover` writes it again",
			blobstore.MarkerKey)
	}
	switch {
	case m.Format > BlobFormat:
		return m, fault.Newer("the blobs have format", int64(m.Format), BlobFormat)
	case m.Format < 1:
		return m, fault.Corrupt.Errorf("%s in the blobs names no format; `statekeep recover` writes it again",
			blobstore.MarkerKey)
	}
	return m, nil
}

// checkMarker fails unless the blobs are this catalog's, and reports whether they say so already.
func (s *Store) checkMarker(ctx context.Context, self registry.Identity) (marked bool, _ error) {
	found, err := readMarker(ctx, s.Blobs)
	if err == nil && found.Store == self.ID {
		return true, nil
	}
	if s.options.Recover && !errors.Is(err, fault.Unavailable) {
		// The ring names the store too, so a recovery can replace a damaged marker.
		if named, _ := encryption.StoreOf(ctx, s.Blobs); named == self.ID {
			return false, s.Blobs.Delete(ctx, blobstore.MarkerKey)
		}
	}
	switch {
	case errors.Is(err, fault.Missing) && self.Paired:
		return false, fmt.Errorf(
			"the blobs hold no store, but the catalog has been used (%s): point --blobs at this store's blobs. "+
				"If only their %s is lost, `statekeep recover` writes it again", s.Location, blobstore.MarkerKey)
	case errors.Is(err, fault.Missing):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("%s: %w", s.Location.shownBlobs(), err)
	}
	return false, fmt.Errorf("the blobs belong to store %s and the catalog to store %s (%s): check --blobs",
		found.Store, self.ID, s.Location)
}

func (s *Store) mark(ctx context.Context) error {
	text, err := json.Marshal(marker{Format: BlobFormat, Store: s.ID})
	if err != nil {
		return err
	}
	err = s.Blobs.Put(ctx, blobstore.MarkerKey, bytes.NewReader(text))
	if errors.Is(err, blobstore.ErrExists) {
		_, err = s.checkMarker(ctx, registry.Identity{ID: s.ID, Paired: true})
	}
	return err
}
