package encryption

import (
	"context"
	"fmt"
	"strings"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// Ring holds a store's root key.
type Ring struct{ roots generations }

// A Slot is the root key, wrapped by one provider.
type Slot struct {
	generation uint32
	url        string
	wrapped    []byte
}

func rootLabel(generation uint32) string { return fmt.Sprintf("statekeep root key %d", generation) }

// FirstSlot makes the root key of a new store and wraps it.
func FirstSlot(ctx context.Context, provider Provider) (Slot, error) {
	wrapped, err := provider.Wrap(ctx, random(keySize), rootLabel(1))
	if err != nil {
		return Slot{}, fmt.Errorf("wrapping the root key with %s: %w", provider.URL(), err)
	}
	return Slot{generation: 1, url: provider.URL(), wrapped: wrapped}, nil
}

// Save stores the slot.
func (s Slot) Save(ctx context.Context, tx *catalog.Tx) error {
	return tx.Exec(ctx, `INSERT INTO key_slots (generation, url, wrapped, created_at) VALUES ($1, $2, $3, $4)`,
		s.generation, s.url, s.wrapped, tx.Now)
}

// OpenRing unwraps the root key. It tries every slot, since a key file may have moved since its slot was made.
func OpenRing(ctx context.Context, q catalog.Querier, provider Provider) (*Ring, error) {
	slots, err := catalog.All(ctx, q, func(s *Slot) []any { return []any{&s.generation, &s.url, &s.wrapped} },
		`SELECT generation, url, wrapped FROM key_slots ORDER BY url`)
	if err != nil {
		return nil, err
	}
	if len(slots) == 0 {
		return nil, fault.Missing.Errorf("the catalog has lost its key slots: restore it from a backup")
	}
	var refusals []string
	for _, slot := range slots {
		root, err := provider.Unwrap(ctx, slot.wrapped, rootLabel(slot.generation))
		if err == nil {
			ring := &Ring{}
			ring.roots.add(slot.generation, root)
			return ring, nil
		}
		refusals = append(refusals, fmt.Sprintf("slot %s: %v", slot.url, err))
	}
	return nil, fmt.Errorf("the key %s does not open this store (%s); pass the key that the store was made with",
		provider.URL(), strings.Join(refusals, "; "))
}
