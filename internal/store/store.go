// Package store opens a catalog, its blobs and its key as one store, and makes sure that the three belong together.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/internal/updates"
	"github.com/statekeep/statekeep/internal/upkeep"
)

// Options say how to open a store and how it behaves.
type Options struct {
	// Create allows making a new store where there is none.
	Create bool
	// Recover allows an empty catalog over used blobs. The store serves nothing until it has been recovered.
	Recover bool
	// AdminToken, unless empty, is accepted as the admin's.
	AdminToken string
	Policy     updates.Policy

	// The rest lets tests move time and inject faults.
	Catalog   catalog.Options
	WrapBlobs func(blobstore.Store) blobstore.Store
	OpenKey   encryption.Resolver
}

// Store is an open store, with the use cases that run on it.
type Store struct {
	ID uuid.UUID
	// Created reports whether opening it made it.
	Created bool

	Access  *access.Service
	Stacks  *stacks.Service
	Updates *updates.Service
	Upkeep  *upkeep.Service

	Catalog *catalog.DB
	Blobs   blobstore.Store

	location Location
	options  Options
	provider encryption.Provider
	ring     *encryption.Ring
	ledger   *ledger.Ledger

	mutex   sync.Mutex
	closers []io.Closer
}

// Open opens the store at a location.
func Open(ctx context.Context, location Location, options Options) (*Store, error) {
	if err := location.Validate(); err != nil {
		return nil, err
	}
	if options.Recover && location.blobsInDatabase() {
		return nil, errors.New("blobs in the database live and die with it, so there is nothing to recover from: restore the database")
	}
	db, err := location.openCatalog(ctx, options)
	if err != nil {
		return nil, err
	}
	store := &Store{Catalog: db, location: location, options: options, closers: []io.Closer{db}}
	if err := store.load(ctx); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

func (s *Store) load(ctx context.Context) (err error) {
	if s.Blobs, err = s.location.openBlobs(ctx, s.Catalog); err != nil {
		return err
	}
	if s.options.WrapBlobs != nil {
		s.Blobs = s.options.WrapBlobs(s.Blobs)
	}
	if err := s.identify(ctx); err != nil {
		return err
	}
	recorded := s.Blobs
	if s.location.blobsInDatabase() {
		recorded = nil
	}
	s.ledger = ledger.New(s.Catalog, recorded, s.ring)
	if err := s.ledger.Check(ctx); err != nil && !errors.Is(err, ledger.ErrStale) && !errors.Is(err, ledger.ErrBlobsBehind) {
		return err
	}
	versions := history.New(s.Catalog, s.Blobs, s.ledger)
	s.Access = access.New(s.Catalog, s.options.AdminToken)
	s.Stacks = stacks.New(s.Catalog, s.ring, s.ledger, versions, s.Access)
	s.Updates = updates.New(s.Catalog, s.ring, s.ledger, versions, s.Stacks, s.options.Policy)
	s.Upkeep = &upkeep.Service{DB: s.Catalog, Blobs: s.Blobs, Ring: s.ring, Ledger: s.ledger, History: versions, Resolve: s.openKey}
	return nil
}

// openKey returns a provider that is closed with the store.
func (s *Store) openKey(ctx context.Context, url string) (encryption.Provider, error) {
	open := s.options.OpenKey
	if open == nil {
		open = OpenKey
	}
	provider, err := open(ctx, url)
	if closer, needsClosing := provider.(io.Closer); err == nil && needsClosing {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.closers = append(s.closers, closer)
	}
	return provider, err
}

// OnlyKeyBesideData reports whether losing the data folder would also lose every key.
func (s *Store) OnlyKeyBesideData() bool {
	return len(s.ring.List().Slots) == 1 && s.location.KeyBesideData()
}

// Close closes the store.
func (s *Store) Close() (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	s.closers = nil
	return err
}

func errNoStore(location Location) error {
	return fmt.Errorf("there is no store here (%s): check --data, --database and --blobs, or make one with `statekeep serve`", location)
}
