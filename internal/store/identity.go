package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
)

// An identity is which store a catalog belongs to.
type identity struct {
	registry.Identity
	// lost is set for an empty catalog that is about to be rebuilt from its blobs.
	lost bool
}

// identify finds out which store this is, makes it if need be, and opens its keys.
func (s *Store) identify(ctx context.Context) error {
	self, err := s.findIdentity(ctx)
	if err != nil {
		return err
	}
	s.ID = self.ID
	marked, err := s.checkMarker(ctx, self.Identity)
	if err != nil {
		return err
	}
	if s.provider == nil {
		s.provider, err = s.Location.openKey(ctx, s.openKey, false)
		if err != nil {
			return err
		}
	}
	// Healing and /readyz read the ring, and must not queue behind writes.
	s.Ring, err = encryption.OpenRing(ctx, s.Catalog.Spare(), s.Blobs, s.provider)
	if err != nil {
		return err
	}
	if !marked {
		if err := s.mark(ctx); err != nil {
			return err
		}
	}
	if self.Paired {
		return nil
	}
	return change.PairStore(ctx, s.Catalog, s.ID, self.lost)
}

// findIdentity makes a store in an empty catalog. Of several servers that start together, one does and the rest follow.
func (s *Store) findIdentity(ctx context.Context) (identity, error) {
	known, found, err := registry.ReadIdentity(ctx, s.Catalog)
	if err != nil || found {
		return identity{Identity: known}, err
	}
	used, err := s.blobsAreUsed(ctx)
	switch {
	case err != nil:
		return identity{}, err
	case used && s.options.Recover:
		return s.lostIdentity(ctx)
	case !used && !s.options.Create:
		return identity{}, errNoStore(s.Location)
	case !used:
		if err := s.initialize(ctx); err != nil {
			return identity{}, err
		}
	}
	known, found, err = registry.ReadIdentity(ctx, s.Catalog)
	if err == nil && !found {
		return identity{}, errCatalogLost(s.Location)
	}
	return identity{Identity: known}, err
}

// blobsAreUsed also makes the blobs' folder for a store that may be created.
func (s *Store) blobsAreUsed(ctx context.Context) (bool, error) {
	if folder := s.Location.blobFolder(); folder != "" && !exists(folder) {
		if !s.options.Create {
			return false, nil
		}
		if err := durable.MkdirAll(folder); err != nil {
			return false, err
		}
	}
	used, err := holdsAStore(ctx, s.Blobs)
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.Location.shownBlobs(), err)
	}
	return used, nil
}

// lostIdentity asks the blobs which store they are. Nothing is saved until the key has opened the ring.
func (s *Store) lostIdentity(ctx context.Context) (identity, error) {
	found, unmarked := readMarker(ctx, s.Blobs)
	if errors.Is(unmarked, fault.Unavailable) {
		return identity{}, unmarked
	}
	id, err := encryption.StoreOf(ctx, s.Blobs)
	switch {
	case err != nil:
		return identity{}, err
	case id == uuid.Nil:
		return identity{}, fault.Missing.Errorf(
			"the key ring is missing from the blobs, and nothing there can be opened without it")
	}
	if unmarked == nil && found.Store != id {
		return identity{}, fault.Corrupt.Errorf("%s names store %s, and the newest object in %s store %s. "+
			"One of them is corrupt or strayed in: remove that one",
			blobstore.MarkerKey, found.Store, encryption.RingCopies, id)
	}
	return identity{Identity: registry.Identity{ID: id}, lost: true}, nil
}

// ErrCatalogLost is the cause of the error for used blobs beside an empty catalog.
var ErrCatalogLost = errors.New("the catalog is empty but the blobs hold a store")

func errCatalogLost(location Location) error {
	return fmt.Errorf("%w (%s), so starting would serve every stack as missing: point --data or --database "+
		"at that store's catalog, or if it is lost, rebuild it with `statekeep recover`", ErrCatalogLost, location)
}

func holdsAStore(ctx context.Context, blobs blobstore.Store) (bool, error) {
	prefixes := []string{
		blobstore.MarkerKey, string(encryption.RingCopies), string(ledger.Segments), string(ledger.Format1Records),
		history.ObjectPrefix,
	}
	for _, prefix := range prefixes {
		for _, err := range blobs.List(ctx, prefix) {
			return err == nil, err
		}
	}
	return false, nil
}

func (s *Store) initialize(ctx context.Context) (err error) {
	s.provider, err = s.Location.openKey(ctx, s.openKey, true)
	if err != nil {
		return err
	}
	id := uuid.New()
	var ring encryption.Detached
	if s.options.Ring == nil {
		ring, err = encryption.NewRing(ctx, s.Catalog, id, s.provider)
	} else {
		ring, err = encryption.CloneRing(ctx, s.options.Ring, id, s.provider)
	}
	if err != nil {
		return err
	}
	s.Created, err = change.CreateStore(ctx, s.Catalog, id, ring, s.options.Transfer)
	return err
}
