// Package store opens a catalog, its blobs and its key as one store, and makes sure that the three belong together.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/updates"
)

// Options say how to open a store and how it behaves.
type Options struct {
	// Create allows making a new store where there is none.
	Create bool
	// AdminToken, unless empty, is accepted as the admin's.
	AdminToken string
	Policy     updates.Policy

	// ClockOffset and WrapBlobs let tests move time and inject faults.
	ClockOffset func() time.Duration
	WrapBlobs   func(blobstore.Store) blobstore.Store
}

// Store is an open store, with the use cases that run on it.
type Store struct {
	ID uuid.UUID
	// Created reports whether opening it made it.
	Created bool

	Access  *access.Service
	Stacks  *stacks.Service
	Updates *updates.Service

	Catalog *catalog.DB
	Blobs   blobstore.Store
}

// Open opens the store at a location.
func Open(ctx context.Context, location Location, options Options) (*Store, error) {
	if err := location.Validate(); err != nil {
		return nil, err
	}
	db, err := location.openCatalog(ctx, options)
	if err != nil {
		return nil, err
	}
	store := &Store{Catalog: db, Blobs: location.openBlobs(db)}
	if options.WrapBlobs != nil {
		store.Blobs = options.WrapBlobs(store.Blobs)
	}
	if err := store.load(ctx, location, options); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return store, nil
}

func (s *Store) load(ctx context.Context, location Location, options Options) error {
	self, err := readIdentity(ctx, s.Catalog)
	if err == nil && self == nil {
		self, err = s.create(ctx, location, options)
	}
	if err != nil {
		return err
	}
	s.ID = self.id
	provider, err := location.openKey(false)
	if err != nil {
		return err
	}
	ring, err := encryption.OpenRing(ctx, s.Catalog, provider)
	if err != nil {
		return err
	}
	if err := s.pair(ctx, location, *self); err != nil {
		return err
	}
	versions := history.New(s.Catalog, s.Blobs)
	s.Access = access.New(s.Catalog, options.AdminToken)
	s.Stacks = stacks.New(s.Catalog, ring, versions, s.Access)
	s.Updates = updates.New(s.Catalog, ring, versions, s.Stacks, options.Policy)
	return nil
}

// Ready fails unless both the catalog and the blobs answer.
func (s *Store) Ready(ctx context.Context) error {
	if _, err := readIdentity(ctx, s.Catalog); err != nil {
		return err
	}
	_, err := readMarker(ctx, s.Blobs)
	return err
}

// Close closes the store.
func (s *Store) Close() error { return s.Catalog.Close() }

func errNoStore(location Location) error {
	return fmt.Errorf("there is no store here (%s): check --data and --database, or make one with `statekeep serve`", location)
}
