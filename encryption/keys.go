package encryption

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// Keys are one stack's keys. Sealing and opening with them needs no I/O, so both are safe inside a transaction.
type Keys struct {
	stack uuid.UUID
	generations
}

// NewKeys makes the first key of a new stack. [Ring.SaveKeys] stores it.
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

// SaveKeys stores the newest generation of keys, wrapped under the root key.
func (r *Ring) SaveKeys(ctx context.Context, tx *catalog.StackTx, keys *Keys) error {
	wrapped := r.roots.sealValue(stackKeyPurpose(keys.stack, keys.newest), keys.keys[keys.newest])
	return tx.Exec(ctx, `INSERT INTO stack_keys (stack_id, generation, wrapped) VALUES ($1, $2, $3)`,
		keys.stack, keys.newest, wrapped)
}

// Keys loads a stack's keys. It never makes one: a stack without a key is damaged.
func (r *Ring) Keys(ctx context.Context, q catalog.Querier, stack uuid.UUID) (*Keys, error) {
	type row struct {
		generation uint32
		wrapped    []byte
	}
	rows, err := catalog.All(ctx, q, func(r *row) []any { return []any{&r.generation, &r.wrapped} },
		`SELECT generation, wrapped FROM stack_keys WHERE stack_id = $1`, stack)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fault.Missing.Errorf("the key of stack %s is missing from the catalog", stack)
	}
	keys := &Keys{stack: stack}
	for _, row := range rows {
		key, ok := r.roots.openValue(stackKeyPurpose(stack, row.generation), row.wrapped)
		if !ok {
			return nil, fault.Corrupt.Errorf("key %d of stack %s is corrupt", row.generation, stack)
		}
		keys.add(row.generation, key)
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
