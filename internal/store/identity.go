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
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// identity is what a catalog knows of itself.
type identity struct {
	id uuid.UUID
	// paired is set once the blobs carry the ID. From then on, blobs without it are the wrong ones.
	paired bool
}

// marker is what the blobs know of their store. Its JSON is stored format.
type marker struct {
	Format int       `json:"format"`
	Store  uuid.UUID `json:"store"`
}

const (
	markerKey    = "store.json"
	markerFormat = 1
)

// readIdentity returns nil for a catalog that holds no store.
func readIdentity(ctx context.Context, q catalog.Querier) (*identity, error) {
	self, found, err := catalog.One(ctx, q, func(i *identity) []any { return []any{&i.id, &i.paired} }, `SELECT id, paired FROM store`)
	if !found {
		return nil, err
	}
	return &self, nil
}

func readMarker(ctx context.Context, blobs blobstore.Store) (m marker, _ error) {
	object, err := blobs.Open(ctx, markerKey)
	if err != nil {
		return m, err
	}
	defer object.Close()
	if err := json.NewDecoder(object).Decode(&m); err != nil {
		return m, fault.Corrupt.Wrap(err, "%s in the blobs cannot be read", markerKey)
	}
	if m.Format != markerFormat {
		return m, fmt.Errorf("the blobs have format %d and this statekeep knows only %d: run a newer statekeep", m.Format, markerFormat)
	}
	return m, nil
}

// create makes a store in an empty catalog. Of several servers that start together, one does and the rest follow.
func (s *Store) create(ctx context.Context, location Location, options Options) (*identity, error) {
	if !options.Create {
		return nil, errNoStore(location)
	}
	if err := location.prepareBlobs(); err != nil {
		return nil, err
	}
	used, err := holdsAStore(ctx, s.Blobs)
	if err != nil {
		return nil, err
	}
	if !used {
		if err := s.initialize(ctx, location); err != nil {
			return nil, err
		}
	}
	self, err := readIdentity(ctx, s.Catalog)
	if err == nil && self == nil {
		err = fmt.Errorf("the catalog is empty but the blobs hold a store (%s), so starting would serve every stack as "+
			"missing: point --data or --database at that store's catalog, or restore it", location)
	}
	return self, err
}

func holdsAStore(ctx context.Context, blobs blobstore.Store) (bool, error) {
	for _, prefix := range []string{markerKey, history.ObjectPrefix} {
		for _, err := range blobs.List(ctx, prefix) {
			return err == nil, err
		}
	}
	return false, nil
}

func (s *Store) initialize(ctx context.Context, location Location) error {
	provider, err := location.openKey(true)
	if err != nil {
		return err
	}
	slot, err := encryption.FirstSlot(ctx, provider)
	if err != nil {
		return err
	}
	return s.Catalog.Write(ctx, func(tx *catalog.Tx) (err error) {
		s.Created, err = tx.Changed(ctx, `INSERT INTO store (singleton, id, paired, created_at) VALUES (1, $1, $2, $3) ON CONFLICT DO NOTHING`,
			uuid.New(), false, tx.Now)
		if err != nil || !s.Created {
			return err
		}
		return slot.Save(ctx, tx)
	})
}

// pair checks that the blobs are this catalog's, and marks them as such on the first start.
func (s *Store) pair(ctx context.Context, location Location, self identity) error {
	found, err := readMarker(ctx, s.Blobs)
	switch {
	case errors.Is(err, fault.Missing) && self.paired:
		return fmt.Errorf("the blobs hold no store, but the catalog has been used (%s): point --blobs at this store's blobs", location)
	case errors.Is(err, fault.Missing):
		var text []byte
		if text, err = json.Marshal(marker{Format: markerFormat, Store: self.id}); err == nil {
			err = s.Blobs.Put(ctx, markerKey, bytes.NewReader(text))
		}
	case err == nil && found.Store != self.id:
		return fmt.Errorf("the blobs belong to store %s and the catalog to store %s (%s): check --blobs", found.Store, self.id, location)
	}
	if err != nil || self.paired {
		return err
	}
	return s.Catalog.Write(ctx, func(tx *catalog.Tx) error { return tx.Exec(ctx, `UPDATE store SET paired = $1`, true) })
}
