package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/disk"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
)

// marker is what the blobs know of their store. Its JSON is stored format.
type marker struct {
	Format int       `json:"format"`
	Store  uuid.UUID `json:"store"`
}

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
	case m.Format > ledger.Format:
		return m, fault.Newer("the blobs have format", int64(m.Format), ledger.Format)
	case m.Format < 1:
		return m, fault.Corrupt.Errorf("%s in the blobs names no format; `statekeep recover` writes it again",
			blobstore.MarkerKey)
	}
	return m, nil
}

// checkMarker fails unless the blobs are this catalog's, and reports whether they say so already.
func (s *Store) checkMarker(ctx context.Context, self registry.Identity) (marked bool, _ error) {
	at, err := ledger.ReadPosition(ctx, s.Catalog)
	if err != nil {
		return false, err
	}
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
	if at.Format < ledger.Format && at.Snapshots > 0 && errors.Is(err, fault.Missing) {
		// An upgrade may have stopped while it was replacing the marker.
		if named, _ := encryption.StoreOf(ctx, s.Blobs); named == self.ID {
			return false, nil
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
	return false, s.errOthersBlobs(found.Store, self.ID)
}

func (s *Store) mark(ctx context.Context) error {
	text, err := json.Marshal(marker{Format: ledger.Format, Store: s.ID})
	if err != nil {
		return err
	}
	err = s.Blobs.Put(ctx, blobstore.MarkerKey, bytes.NewReader(text))
	if errors.Is(err, blobstore.ErrExists) {
		return s.checkOwnMarker(ctx)
	}
	return err
}

func (s *Store) checkOwnMarker(ctx context.Context) error {
	found, err := readMarker(ctx, s.Blobs)
	if err == nil && found.Store != s.ID {
		return s.errOthersBlobs(found.Store, s.ID)
	}
	return err
}

func (s *Store) errOthersBlobs(blobs, catalog uuid.UUID) error {
	return fmt.Errorf("the blobs belong to store %s and the catalog to store %s (%s): check --blobs",
		blobs, catalog, s.Location)
}

// remark replaces the marker of an older format.
func (s *Store) remark(ctx context.Context) error {
	found, err := readMarker(ctx, s.Blobs)
	if err == nil && found.Format == ledger.Format {
		return nil
	}
	if err := s.Blobs.Delete(ctx, blobstore.MarkerKey); err != nil {
		return err
	}
	return s.mark(ctx)
}

// StoreInFolder returns the ID of the store whose blobs are in the location's folder, or the nil ID. It opens no store,
// and so upgrades none.
func (l Location) StoreInFolder(ctx context.Context) uuid.UUID {
	if l.Validate() != nil || l.blobFolder() == "" {
		return uuid.Nil
	}
	found, _ := readMarker(ctx, disk.New(l.blobFolder())) // Without a marker, there is no store to speak of.
	return found.Store
}
