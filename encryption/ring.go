package encryption

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// Ring holds a store's root keys. It needs its provider only to open, and again after a rotation.
//
// A new revision of the ring takes effect when it is in the blobs. The catalog then gets a copy, which is what running
// servers watch.
type Ring struct {
	db       *catalog.DB
	blobs    blobstore.Store
	provider Provider
	current  atomic.Pointer[revision]
	loading  singleflight.Group
}

// NewRing makes the ring of a new store.
func NewRing(ctx context.Context, db *catalog.DB, store uuid.UUID, provider Provider) (Detached, error) {
	now, err := db.Now(ctx)
	if err != nil {
		return Detached{}, err
	}
	first, err := firstRevision(ctx, store, provider, now)
	return Detached{first}, err
}

func firstRevision(ctx context.Context, store uuid.UUID, provider Provider, now time.Time) (*revision, error) {
	first := &revision{document: document{Store: store, Revision: 1}}
	first.roots.add(1, random(keySize))
	slot, proven, err := first.wrapFor(ctx, provider, now)
	if err != nil {
		return nil, err
	}
	if !proven {
		return nil, ErrOffline
	}
	first.Slots = []Slot{slot}
	first.seal()
	return first, nil
}

// OpenRing opens the newest revision in the catalog or the blobs, and leaves it in both.
func OpenRing(ctx context.Context, db *catalog.DB, blobs blobstore.Store, provider Provider) (*Ring, error) {
	ring := &Ring{db: db, blobs: blobs, provider: provider}
	return ring, ring.Settle(ctx)
}

// Settle leaves the newest revision in both the catalog and the blobs. After a failover, only this process may have it.
func (r *Ring) Settle(ctx context.Context) error {
	inCatalog, cataloged, err := readCatalog(ctx, r.db, 0)
	if err != nil {
		return err
	}
	inBlobs, copied, err := newestCopy(ctx, r.blobs)
	text := cataloged
	switch known := r.current.Load(); {
	case err != nil:
		return err
	case known != nil && known.Revision > max(inCatalog, inBlobs):
		if err := known.putCopy(ctx, r.blobs); err != nil {
			return err
		}
		return r.adopt(ctx, known, inCatalog)
	case inBlobs > inCatalog:
		text = copied
	case text == nil:
		return fault.Missing.Errorf("the key ring is missing from both the catalog and the blobs")
	}
	opened, err := openRevision(ctx, text, r.provider, r.current.Load())
	if err != nil {
		return err
	}
	if opened.Revision != max(inCatalog, inBlobs) {
		return errRingCorrupt
	}
	if inBlobs > inCatalog && !opened.succeeds(cataloged) {
		return fault.Corrupt.Errorf("%s in the blobs is another store's key ring, or this one's is corrupt: "+
			"if it strayed in, remove it", RingCopies.Key(inBlobs))
	}
	if err := opened.repairCopy(ctx, r.blobs, inBlobs, copied); err != nil {
		return err
	}
	return r.adopt(ctx, opened, inCatalog)
}

// adopt starts to use a revision that is in the blobs.
func (r *Ring) adopt(ctx context.Context, next *revision, inCatalog int) error {
	if next.Revision > inCatalog {
		if err := r.db.Write(ctx, func(tx *catalog.Tx) error { return next.save(ctx, tx) }); err != nil {
			return err
		}
	}
	r.use(next)
	// Only this makes a removed slot useless to someone who gets at the blobs later.
	return RingCopies.Prune(ctx, r.blobs, next.Revision)
}

func (r *Ring) use(next *revision) {
	for {
		current := r.current.Load()
		if (current != nil && current.Revision >= next.Revision) || r.current.CompareAndSwap(current, next) {
			return
		}
	}
}

func (r *revision) save(ctx context.Context, tx *catalog.Tx) error {
	return tx.Exec(ctx, `
		INSERT INTO key_ring (singleton, revision, ring) VALUES (1, $1, $2)
		ON CONFLICT (singleton) DO UPDATE SET revision = $1, ring = $2 WHERE key_ring.revision < $1`,
		r.Revision, r.text)
}

// readCatalog returns the catalog's ring if its revision is above the given one.
func readCatalog(ctx context.Context, q catalog.Querier, above int) (number int, text []byte, _ error) {
	_, _, err := catalog.One(ctx, q, func(*struct{}) []any { return []any{&number, &text} },
		`SELECT revision, ring FROM key_ring WHERE revision > $1`, above)
	return number, text, err
}

// Follow is [Ring.Refresh] from the blobs, for a reader whose catalog may have gone back.
func (r *Ring) Follow(ctx context.Context) error {
	current := r.current.Load().Revision
	isCurrent, err := blobstore.Exists(ctx, r.blobs, RingCopies.Key(current))
	if err != nil {
		return err
	}
	hasNext, err := blobstore.Exists(ctx, r.blobs, RingCopies.Key(current+1))
	if err != nil || (isCurrent && !hasNext) {
		return err
	}
	return r.Settle(ctx)
}

// Refresh follows a change that another process made. It must not be called inside a transaction.
func (r *Ring) Refresh(ctx context.Context) error { return r.refresh(ctx, r.db) }

func (r *Ring) refresh(ctx context.Context, q catalog.Querier) error {
	for {
		number, text, err := readCatalog(ctx, q, r.current.Load().Revision)
		if err != nil || text == nil {
			return err
		}
		_, err, _ = r.loading.Do("", func() (any, error) {
			next, err := openRevision(context.WithoutCancel(ctx), text, r.provider, r.current.Load())
			if err != nil {
				return nil, err
			}
			if next.Revision != number {
				return nil, errRingCorrupt
			}
			r.use(next)
			return nil, nil
		})
		if err != nil && !errors.Is(err, fault.Corrupt) {
			err = fault.Unavailable.Wrap(err, "the root key was rotated, and this server cannot open the new one")
		}
		if err != nil {
			return err
		}
	}
}

// StoreKeys returns the keys for what belongs to the store and to no stack.
func (r *Ring) StoreKeys() *Keys {
	keys := r.Detached().StoreKeys()
	keys.reload = r.reloading(func(ctx context.Context, q catalog.Querier) (*Keys, error) {
		err := r.refresh(ctx, q)
		return r.Detached().StoreKeys(), err
	})
	return keys
}
