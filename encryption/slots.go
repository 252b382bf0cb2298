package encryption

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/fault"
)

// Listing describes the ring.
type Listing struct {
	Generation uint32
	Slots      []Slot
	// Opener is the URL of the slot that this process opened.
	Opener string
}

// List describes the ring as this process last saw it.
func (r *Ring) List() Listing { return r.Detached().List() }

// A Resolver returns the provider that a slot's URL names.
type Resolver func(ctx context.Context, url string) (Provider, error)

// AddSlot lets one more provider open the store.
func (r *Ring) AddSlot(ctx context.Context, provider Provider) error {
	return r.change(ctx, func(next *revision, now time.Time) error {
		if slices.ContainsFunc(next.Slots, func(slot Slot) bool { return slot.URL == provider.URL() }) {
			return fault.Conflict.Errorf("%s has a slot already", provider.URL())
		}
		slot, _, err := next.wrapFor(ctx, provider, now)
		next.Slots = append(next.Slots, slot)
		return err
	})
}

// RemoveSlot removes a slot, provided that another one opens the store here and now.
func (r *Ring) RemoveSlot(ctx context.Context, url string, resolve Resolver) error {
	return r.change(ctx, func(next *revision, _ time.Time) error {
		i, err := findSlot(next.Slots, url)
		if err != nil {
			return err
		}
		next.Slots = slices.Delete(next.Slots, i, i+1)
		reasons := []string{"add another key first, or pass one that opens another slot as --key"}
		for _, slot := range next.Slots {
			_, err := r.tryOpen(ctx, next, slot, resolve)
			if err == nil {
				return nil
			}
			reasons = append(reasons, err.Error())
		}
		return fault.Blocked.Errorf("%s is the last slot that is known to open this store: %s",
			url, strings.Join(reasons, "; "))
	})
}

// findSlot takes a URL without its query where that names one slot. The query can hold a region or an engine.
func findSlot(slots []Slot, url string) (int, error) {
	var similar []int
	for i, slot := range slots {
		if slot.URL == url {
			return i, nil
		}
		if withoutQuery(slot.URL) == url {
			similar = append(similar, i)
		}
	}
	if len(similar) != 1 {
		return 0, fault.NotFound.Errorf("there is no slot %s: `statekeep keys list` shows their whole URLs", url)
	}
	return similar[0], nil
}

// RotateRoot makes a new root key and wraps it for every slot. If any slot fails, nothing changes.
func (r *Ring) RotateRoot(ctx context.Context, resolve Resolver) error {
	return r.change(ctx, func(next *revision, _ time.Time) error {
		providers := make([]Provider, len(next.Slots))
		for i, slot := range next.Slots {
			// Another key at the slot's URL would take over the slot, and lock its holder out.
			provider, err := r.tryOpen(ctx, next, slot, resolve)
			if err != nil && !errors.Is(err, ErrOffline) {
				return fmt.Errorf("a rotation needs every slot, so repair or remove this one: %w", err)
			}
			providers[i] = provider
		}
		next.roots.add(next.Generation+1, random(keySize))
		for i, slot := range next.Slots {
			wrapped, _, err := next.wrapFor(ctx, providers[i], slot.AddedAt)
			if err != nil {
				return err
			}
			next.Slots[i].Wrapped = wrapped.Wrapped
		}
		return nil
	})
}

// tryOpen returns a slot's provider, and fails unless that opens the slot.
func (r *Ring) tryOpen(ctx context.Context, current *revision, slot Slot, resolve Resolver) (Provider, error) {
	provider, err := r.providerOf(ctx, current, slot, resolve)
	if err != nil {
		return nil, err
	}
	_, err = slot.unwrap(ctx, provider, current.Generation)
	return provider, err
}

func (r *Ring) providerOf(ctx context.Context, current *revision, slot Slot, resolve Resolver) (Provider, error) {
	// An identity file can hold several identities, and wraps only for its first.
	if slot.URL == current.opener && (slot.URL == r.provider.URL() || !strings.HasPrefix(slot.URL, "age://")) {
		return r.provider, nil
	}
	provider, err := resolve(ctx, slot.URL)
	if err != nil {
		return nil, fmt.Errorf("slot %s: %w", slot.URL, err)
	}
	return provider, nil
}

// change makes the next revision. Putting it in the blobs is the one step that decides: a crash before that changes
// nothing, and after it, the next process to open the ring finishes the rest.
func (r *Ring) change(ctx context.Context, edit func(next *revision, now time.Time) error) error {
	if err := r.Settle(ctx); err != nil {
		return err
	}
	now, err := r.db.Now(ctx)
	if err != nil {
		return err
	}
	current := r.current.Load()
	next := *current
	next.Revision++
	next.Slots = slices.Clone(current.Slots)
	next.roots.keys = maps.Clone(current.roots.keys)
	if err := edit(&next, now); err != nil {
		return err
	}
	next.seal()
	err = next.putNewest(ctx, r.blobs)
	if errors.Is(err, blobstore.ErrExists) {
		return fault.Conflict.Errorf(
			"another command changed the keys meanwhile: see `statekeep keys list`, and try again")
	}
	if err != nil {
		return err
	}
	return r.adopt(ctx, &next, current.Revision)
}

// putNewest fails with [blobstore.ErrExists] unless the revision ends up as the newest in the blobs. Its number may
// have been free only because later revisions had replaced the one that had that number.
func (r *revision) putNewest(ctx context.Context, blobs blobstore.Store) error {
	if err := r.putCopy(ctx, blobs); err != nil {
		return err
	}
	newest, _, err := newestCopy(ctx, blobs)
	if err == nil && newest != r.Revision {
		return blobstore.ErrExists
	}
	return err
}

// wrapFor wraps the newest root key, and reports whether the provider could unwrap it again. Only an offline one may
// not.
func (r *revision) wrapFor(
	ctx context.Context, provider Provider, addedAt time.Time,
) (slot Slot, proven bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	root := r.roots.keys[r.roots.newest]
	slot = Slot{URL: provider.URL(), AddedAt: addedAt}
	slot.Wrapped, err = provider.Wrap(ctx, root, rootLabel(r.roots.newest))
	if err != nil {
		return slot, false, fmt.Errorf("slot %s: %w", slot.URL, err)
	}
	unwrapped, err := slot.unwrap(ctx, provider, r.roots.newest)
	switch {
	case errors.Is(err, ErrOffline):
		return slot, false, nil
	case err == nil && !bytes.Equal(unwrapped, root):
		err = fmt.Errorf("slot %s gave back another key than it was given", slot.URL)
	}
	return slot, true, err
}

// Try proves that a new store could be sealed under the provider's key.
func Try(ctx context.Context, provider Provider) error {
	_, err := firstRevision(ctx, uuid.Nil, provider, time.Time{})
	return err
}
