// Package store opens a catalog, its blobs and its key as one store, and makes sure that the three belong together.
// It then builds the use cases on them.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/failover"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/registry"
)

// Options say how to open a store and how it behaves.
type Options struct {
	// Create allows making a new store where there is none.
	Create bool
	// DryRun overrides Create. Where there is no store, the error is [ErrNoStore] only if the key would do for one.
	DryRun bool
	// Recover allows an empty catalog over used blobs. The store serves nothing until it has been recovered.
	Recover bool
	// AsSource is for a backup, or the source of a migration. It opens a store that could not be served: one on a
	// bucket without a create-only put. A Postgres catalog of format 1 is read as it is, and not upgraded.
	AsSource bool
	// Transfer names a restore or migration. A new store starts out unfinished, and then opens only for that transfer.
	Transfer string
	// Ring, unless nil, is another store's key ring. A new store gets its slots and root keys.
	Ring []byte
	// AdminToken, unless empty, is accepted as the admin's.
	AdminToken string
	Policy     Policy
	// WebhookTargets are the networks beyond the public internet that webhooks may reach.
	WebhookTargets []netip.Prefix

	// The rest lets tests move time and inject faults.
	Catalog      catalog.Options
	WrapBlobs    func(blobstore.Store) blobstore.Store
	OpenKey      encryption.Resolver
	BeforeCommit func(change.Op)
	FenceTime    *time.Duration
}

// Store is an open store, with the use cases that run on it.
type Store struct {
	ID       uuid.UUID
	Location Location
	// Created reports whether opening it made it.
	Created bool
	// LacksCreateOnly is set for a bucket that cannot stop two copies of a catalog which write at the same instant.
	LacksCreateOnly bool

	UseCases
	Parts

	options  Options
	provider encryption.Provider
	// bucket is nil unless the blobs are in one.
	bucket *bucket.Store

	mutex   sync.Mutex
	closers []io.Closer
}

// Open opens the store at a location.
func Open(ctx context.Context, location Location, options Options) (*Store, error) {
	options.Create = options.Create && !options.DryRun
	store, err := open(ctx, location, options)
	if errors.Is(err, ErrNoStore) && options.DryRun && location.Key != "" {
		if err := tryKey(ctx, location, options); err != nil {
			return nil, err
		}
	}
	return store, err
}

func tryKey(ctx context.Context, location Location, options Options) error {
	keeper := &Store{options: options}
	defer keeper.Close()
	provider, err := location.openKey(ctx, keeper.openKey, true)
	if err != nil {
		return err
	}
	return encryption.Try(ctx, provider)
}

func open(ctx context.Context, location Location, options Options) (*Store, error) {
	if err := location.Validate(); err != nil {
		return nil, err
	}
	if options.Recover && location.blobsInDatabase() {
		return nil, errors.New("blobs in the database live and die with it, so there is nothing to recover from: " +
			"restore the database")
	}
	db, err := location.openCatalog(ctx, options)
	if errors.Is(err, catalog.ErrNoCatalog) {
		return nil, location.explainNoCatalog(ctx)
	}
	if err != nil {
		return nil, err
	}
	store := &Store{Parts: Parts{Catalog: db}, Location: location, options: options, closers: []io.Closer{db}}
	if err := store.load(ctx); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

func (s *Store) load(ctx context.Context) error {
	if err := s.openBlobs(ctx); err != nil {
		return err
	}
	if err := s.prepareSchema(ctx); err != nil {
		return err
	}
	if err := s.identify(ctx); err != nil {
		return err
	}
	if err := registry.CheckTransferred(ctx, s.Catalog, s.options.Transfer); err != nil {
		return err
	}
	s.wire()
	// A store whose catalog and blobs disagree must still open, for a recovery or to say why it serves nothing.
	err := s.upgradeAndCheck(ctx)
	disagree := errors.Is(err, ledger.ErrStale) || errors.Is(err, ledger.ErrBlobsBehind)
	if disagree || errors.Is(err, failover.ErrSuperseded) {
		return nil
	}
	return err
}

func (s *Store) keyOpener() encryption.Resolver {
	if s.options.OpenKey != nil {
		return s.options.OpenKey
	}
	return OpenKey
}

// openKey returns a provider that is closed with the store.
func (s *Store) openKey(ctx context.Context, url string) (encryption.Provider, error) {
	provider, err := s.keyOpener()(ctx, url)
	if err != nil {
		return nil, err
	}
	if closer, needsClosing := provider.(io.Closer); needsClosing {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.closers = append(s.closers, closer)
	}
	return provider, err
}

// CrowdsDatabase reports whether two servers with this one's setting would leave a job no room in Postgres.
func (s *Store) CrowdsDatabase() bool {
	connections, slots := s.Location.Connections, s.Catalog.Slots()
	return connections > 0 && slots > 0 && 2*connections+catalog.FewestConnections > slots
}

// Close closes the store.
func (s *Store) Close() (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer.Close())
	}
	s.closers = nil
	return err
}

// ErrNoStore is the cause of the error for a location that holds nothing.
var ErrNoStore = errors.New("there is no store here")

func errNoStore(location Location) error {
	return fmt.Errorf("%w (%s): check --data, --database and --blobs, and that its volume is mounted. "+
		"`statekeep init` makes a new, empty one",
		ErrNoStore, location)
}
