package history

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// ObjectPrefix starts the key of every object in the blobs.
const ObjectPrefix = "objects/"

const cleanUpTimeout = 30 * time.Second

type object struct {
	label   encryption.Label
	content []byte
}

func newObject(kind encryption.Kind, content []byte) object {
	return object{encryption.Label{Kind: kind, ID: uuid.New()}, content}
}

func objectKey(stack, id uuid.UUID) string { return ObjectPrefix + stack.String() + "/" + id.String() }

// Keep stores an object that belongs to no version. attach runs in the transaction that makes the object live, and
// records where it is used; whoever drops that reference calls [Release].
func (h *History) Keep(
	ctx context.Context, keys *encryption.Keys, kind encryption.Kind, content []byte,
	attach func(tx *catalog.StackTx, object uuid.UUID) error,
) error {
	kept := newObject(kind, content)
	transact := func(change func(*catalog.StackTx) error) error { return h.db.WriteStack(ctx, keys.Stack(), change) }
	return h.store(ctx, keys, []object{kept}, transact, func(tx *catalog.StackTx) error { return attach(tx, kept.label.ID) })
}

// store reserves and uploads objects, then makes them live in the transaction in which attach runs.
func (h *History) store(
	ctx context.Context, keys *encryption.Keys, objects []object,
	transact func(func(*catalog.StackTx) error) error, attach func(*catalog.StackTx) error,
) error {
	err := h.upload(ctx, keys, objects)
	if err == nil {
		err = transact(func(tx *catalog.StackTx) error {
			if err := attach(tx); err != nil {
				return err
			}
			return claim(ctx, tx, objects)
		})
	}
	if err != nil && len(objects) > 0 {
		h.abandon(ctx, keys.Stack(), objects)
	}
	return err
}

func (h *History) upload(ctx context.Context, keys *encryption.Keys, objects []object) error {
	err := h.forEach(ctx, objects, func(tx *catalog.Tx, id uuid.UUID) error {
		return tx.Exec(ctx, `INSERT INTO objects (id, stack_id, status, created_at) VALUES ($1, $2, 'reserved', $3)`,
			id, keys.Stack(), tx.Now)
	})
	for i := 0; err == nil && i < len(objects); i++ {
		o := objects[i]
		err = h.blobs.Put(ctx, objectKey(keys.Stack(), o.label.ID), pack.Object(keys, o.label, o.content))
	}
	return err
}

func claim(ctx context.Context, tx *catalog.StackTx, objects []object) error {
	for _, o := range objects {
		claimed, err := tx.Changed(ctx, `UPDATE objects SET status = 'live' WHERE id = $1 AND status = 'reserved'`, o.label.ID)
		if err != nil {
			return err
		}
		if !claimed {
			return fault.Unavailable.Errorf("the upload was cleaned up before it could commit; try again")
		}
	}
	return nil
}

// abandon cleans up after a failed commit. The commit may have gone through with only its answer lost, and then its
// objects are live and stay.
func (h *History) abandon(ctx context.Context, stack uuid.UUID, objects []object) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	err := h.forEach(ctx, objects, func(tx *catalog.Tx, id uuid.UUID) error {
		return tx.Exec(ctx, `UPDATE objects SET status = 'released' WHERE id = $1 AND status = 'reserved'`, id)
	})
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("an unused upload stays in the blobs")
		return
	}
	h.Sweep(ctx, stack)
}

func (h *History) forEach(ctx context.Context, objects []object, change func(*catalog.Tx, uuid.UUID) error) error {
	if len(objects) == 0 {
		return nil
	}
	return h.db.Write(ctx, func(tx *catalog.Tx) error {
		for _, o := range objects {
			if err := change(tx, o.label.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// Release gives up an object from [History.Keep], for [History.Sweep] to remove. The nil ID is none.
func Release(ctx context.Context, tx *catalog.StackTx, object uuid.UUID) error {
	if object == uuid.Nil {
		return nil
	}
	return tx.Exec(ctx, `UPDATE objects SET status = 'released' WHERE id = $1`, object)
}

// ReleaseAll gives up every object of a stack that is being purged.
func ReleaseAll(ctx context.Context, tx *catalog.StackTx) error {
	return tx.Exec(ctx, `UPDATE objects SET status = 'released' WHERE stack_id = $1`, tx.Stack.ID)
}

// Sweep removes a stack's released objects. A failure only wastes space until the next sweep, so it is just logged.
func (h *History) Sweep(ctx context.Context, stack uuid.UUID) {
	released, err := catalog.Values[uuid.UUID](ctx, h.db, `SELECT id FROM objects WHERE stack_id = $1 AND status = 'released'`, stack)
	for i := 0; err == nil && i < len(released); i++ {
		if err = h.blobs.Delete(ctx, objectKey(stack, released[i])); err == nil {
			err = h.db.Write(ctx, func(tx *catalog.Tx) error { return tx.Exec(ctx, `DELETE FROM objects WHERE id = $1`, released[i]) })
		}
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("released objects stay in the blobs")
	}
}

// ReadObject returns the content of an object.
func (h *History) ReadObject(ctx context.Context, keys *encryption.Keys, kind encryption.Kind, id uuid.UUID) ([]byte, error) {
	reader, err := h.openObject(ctx, keys, kind, id)
	if err != nil {
		return nil, err
	}
	return reader.ReadAll()
}

func (h *History) openObject(ctx context.Context, keys *encryption.Keys, kind encryption.Kind, id uuid.UUID) (*pack.Reader, error) {
	source, err := h.blobs.Open(ctx, objectKey(keys.Stack(), id))
	if err != nil {
		return nil, err
	}
	return pack.Open(keys, encryption.Label{Kind: kind, ID: id}, source)
}
