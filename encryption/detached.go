package encryption

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// A Detached is a ring that was taken out of its store, as in a backup.
type Detached struct{ *revision }

// OpenDetached opens a ring as it is stored.
func OpenDetached(ctx context.Context, text []byte, provider Provider) (Detached, error) {
	opened, err := openRevision(ctx, text, provider, nil)
	return Detached{opened}, err
}

// Detached returns the ring as this process last saw it.
func (r *Ring) Detached() Detached { return Detached{r.current.Load()} }

// Text returns the ring as it is stored. Any of its slots opens that.
func (d Detached) Text() []byte { return d.text }

// List describes the ring.
func (d Detached) List() Listing { return Listing{d.Generation, d.Slots, d.opener} }

// StoreKeys returns the keys for what belongs to the store and to no stack.
func (d Detached) StoreKeys() *Keys { return &Keys{generations: d.roots} }

// CloneRing is [NewRing] for a store that is to open with all the keys of another.
func CloneRing(ctx context.Context, text []byte, store uuid.UUID, provider Provider) (Detached, error) {
	first, err := openRevision(ctx, text, provider, nil)
	if err != nil {
		return Detached{}, err
	}
	first.Store = store
	first.Revision = 1
	first.seal()
	return Detached{first}, nil
}

// Save gives the catalog of a new store its ring.
func (d Detached) Save(ctx context.Context, tx *catalog.ChangeTx) error { return d.save(ctx, tx.Tx) }
