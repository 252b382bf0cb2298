package encryption

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// Keys are one stack's keys. Sealing and opening with them are safe inside a transaction.
type Keys struct {
	stack uuid.UUID
	generations
	// reload, unless nil, reads them again, and later is what it gave.
	reload func() (*Keys, error)
	later  atomic.Pointer[Keys]
}

// keyFor returns a generation's key, or nil. A generation that is newer than all of these was made since they were
// loaded, and what it sealed must not be taken for damage.
func (k *Keys) keyFor(generation uint32) ([]byte, error) {
	if generation <= k.newest || k.reload == nil {
		return k.keys[generation], nil
	}
	later := k.later.Load()
	if later == nil || generation > later.newest {
		var err error
		later, err = k.reload()
		if err != nil {
			return nil, fault.Unavailable.Wrap(err,
				"the keys were rotated during this request, and the new ones cannot be read")
		}
		k.later.Store(later)
	}
	return later.keys[generation], nil
}

// reloading returns load as a reload. Whoever calls that may hold a transaction, and so must not wait for long.
func (r *Ring) reloading(load func(context.Context, catalog.Querier) (*Keys, error)) func() (*Keys, error) {
	return func() (*Keys, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return load(ctx, r.db.Spare())
	}
}

// A WrappedKey is one generation of a stack's key, under the root key. Its JSON is stored format.
type WrappedKey struct {
	Generation uint32 `json:"generation"`
	Wrapped    []byte `json:"wrapped"`
}

// NewKeys makes the first key of a new stack. [Ring.Wrap] prepares it for storing.
func NewKeys(stack uuid.UUID) *Keys {
	keys := &Keys{stack: stack}
	keys.add(1, random(keySize))
	return keys
}

// Stack returns the ID of the stack that the keys belong to.
func (k *Keys) Stack() uuid.UUID { return k.stack }

func stackKeyPurpose(stack uuid.UUID, generation uint32) string {
	return fmt.Sprintf("statekeep stack key %s %d", stack, generation)
}

// Wrap returns each generation in keys under the root key, for [SaveKeys].
func (r *Ring) Wrap(keys *Keys) []WrappedKey {
	var wrapped []WrappedKey
	for _, generation := range slices.Sorted(maps.Keys(keys.keys)) {
		sealed := r.current.Load().roots.sealValue(stackKeyPurpose(keys.stack, generation), keys.keys[generation])
		wrapped = append(wrapped, WrappedKey{generation, sealed})
	}
	return wrapped
}

// NextKey makes the next generation of a stack's key. The older generations stay, for all that they sealed.
func NextKey(ctx context.Context, q catalog.Querier, stack uuid.UUID) (*Keys, error) {
	wrapped, err := WrappedKeys(ctx, q, stack)
	if err != nil {
		return nil, err
	}
	next := &Keys{stack: stack}
	next.add(wrapped[len(wrapped)-1].Generation+1, random(keySize))
	return next, nil
}

// SaveKeys stores generations of a stack's key.
func SaveKeys(ctx context.Context, tx *catalog.ChangeTx, stack uuid.UUID, keys []WrappedKey) error {
	for _, k := range keys {
		err := tx.Exec(ctx, `
			INSERT INTO stack_keys (stack_id, generation, wrapped) VALUES ($1, $2, $3)
			ON CONFLICT (stack_id, generation) DO UPDATE SET wrapped = $3`, stack, k.Generation, k.Wrapped)
		if err != nil {
			return err
		}
	}
	return nil
}

// DropKeys removes all of a stack's keys, so that a recovery can add the recorded ones.
func DropKeys(ctx context.Context, tx *catalog.ChangeTx, stack uuid.UUID) error {
	return tx.Exec(ctx, `DELETE FROM stack_keys WHERE stack_id = $1`, stack)
}

// WrappedKeys returns a stack's keys as they are stored, oldest first. A stack without one is damaged.
func WrappedKeys(ctx context.Context, q catalog.Querier, stack uuid.UUID) ([]WrappedKey, error) {
	var keys []WrappedKey
	if err := q.Run(ctx, ReadingKeys(&keys, catalog.ID(stack))); err != nil {
		return nil, err
	}
	return keys, checkComplete(stack, keys)
}

// ReadingKeys returns the step that reads whatever keys the selected stack has, oldest first.
func ReadingKeys(keys *[]WrappedKey, stack catalog.Statement) catalog.Step {
	return catalog.Reading(keys, func(k *WrappedKey) []any { return []any{&k.Generation, &k.Wrapped} },
		stack.Within(`SELECT generation, wrapped FROM stack_keys WHERE stack_id = `, ` ORDER BY generation`))
}

func checkComplete(stack uuid.UUID, keys []WrappedKey) error {
	if len(keys) == 0 || int(keys[len(keys)-1].Generation) != len(keys) {
		return fault.Missing.Errorf("a key of stack %s is missing from the catalog", stack)
	}
	return nil
}

// Keys loads a stack's keys. It must not be called inside a transaction.
func (r *Ring) Keys(ctx context.Context, stack uuid.UUID) (*Keys, error) {
	keys, err := r.load(ctx, r.db, stack)
	if err != nil {
		return nil, err
	}
	return r.following(keys), nil
}

// KeysFrom is [Ring.Keys] for a caller that has read the wrapped keys along with something else. It asks the catalog
// only if they do not open, as after a rotation of the root key.
func (r *Ring) KeysFrom(ctx context.Context, stack uuid.UUID, wrapped []WrappedKey) (*Keys, error) {
	if err := checkComplete(stack, wrapped); err != nil {
		return nil, err
	}
	keys, err := r.Unwrap(stack, wrapped)
	if err != nil {
		return r.Keys(ctx, stack)
	}
	return r.following(keys), nil
}

// following lets keys load themselves again when they meet a newer generation.
func (r *Ring) following(keys *Keys) *Keys {
	keys.reload = r.reloading(func(ctx context.Context, q catalog.Querier) (*Keys, error) {
		return r.load(ctx, q, keys.stack)
	})
	return keys
}

func (r *Ring) load(ctx context.Context, q catalog.Querier, stack uuid.UUID) (*Keys, error) {
	wrapped, err := WrappedKeys(ctx, q, stack)
	if err != nil {
		return nil, err
	}
	// The ring is refreshed after the read, so that it has whichever root key wrapped these keys.
	if err := r.refresh(ctx, q); err != nil {
		return nil, err
	}
	return r.Unwrap(stack, wrapped)
}

// Unwrap opens a stack's keys.
func (r *Ring) Unwrap(stack uuid.UUID, wrapped []WrappedKey) (*Keys, error) {
	return r.Detached().Unwrap(stack, wrapped)
}

// Unwrap opens a stack's keys.
func (d Detached) Unwrap(stack uuid.UUID, wrapped []WrappedKey) (*Keys, error) {
	keys := &Keys{stack: stack}
	for _, w := range wrapped {
		key, ok := d.roots.openValue(stackKeyPurpose(stack, w.Generation), w.Wrapped)
		if !ok {
			return nil, fault.Corrupt.Errorf("key %d of stack %s is corrupt", w.Generation, stack)
		}
		keys.add(w.Generation, key)
	}
	return keys, nil
}

func (k *Keys) secretPurpose() string { return "statekeep secret " + k.stack.String() }

// EncryptSecret seals a value that the client will keep, in its state or its config file.
func (k *Keys) EncryptSecret(plain []byte) []byte { return k.sealValue(k.secretPurpose(), plain) }

// DecryptSecret opens what [Keys.EncryptSecret] sealed for this stack, and reports whether it could.
func (k *Keys) DecryptSecret(sealed []byte) ([]byte, bool) {
	return k.openValue(k.secretPurpose(), sealed)
}
