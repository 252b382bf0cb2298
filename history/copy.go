package history

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/pack"
)

// Records and objects are bound to their stack and not to their store, so they can be copied without being opened.

// An Object is one that a version needs.
type Object struct {
	ID, Base uuid.UUID
	Kind     encryption.Kind
	// Size is as stored, and 0 until that is known.
	Size int64
}

// ObjectsOf returns the objects of versions, each once, and a keyframe before its deltas.
func ObjectsOf(versions []Version) (objects []Object) {
	seen := map[uuid.UUID]bool{uuid.Nil: true}
	for _, v := range versions {
		for _, o := range []Object{
			{ID: v.State.Base, Kind: encryption.KindState},
			{ID: v.State.Object, Base: v.State.Base, Kind: encryption.KindState, Size: v.State.Stored},
			{ID: v.Events, Kind: encryption.KindEvents},
		} {
			if !seen[o.ID] {
				objects, seen[o.ID] = append(objects, o), true
			}
		}
	}
	return objects
}

// SealedVersions returns the records of all that [All] would.
func SealedVersions(ctx context.Context, q catalog.Querier, stack uuid.UUID) ([]ledger.SealedVersion, error) {
	return catalog.All(ctx, q, func(v *ledger.SealedVersion) []any { return []any{&v.ID, &v.Record} },
		`SELECT id, record FROM versions WHERE stack_id = $1 ORDER BY number NULLS LAST, ended_at`, stack)
}

// OpenSealed opens a version's record.
func OpenSealed(keys *encryption.Keys, sealed ledger.SealedVersion) (Version, error) {
	version, err := pack.OpenRecord[Version](keys, recordLabel(sealed.ID), sealed.Record)
	return version, fault.Within(err, "the record of version %s", sealed.ID)
}

// Seal makes a version that is in no store, and returns its record and its objects by their IDs.
func Seal(keys *encryption.Keys, v Version, upload Upload) (ledger.SealedVersion, map[uuid.UUID][]byte, error) {
	objects := map[uuid.UUID][]byte{}
	add := func(kind encryption.Kind, content []byte) uuid.UUID {
		id := uuid.New()
		objects[id] = pack.Column(keys, encryption.Label{Kind: kind, ID: id}, content)
		return id
	}
	if upload.State != nil {
		id := add(encryption.KindState, upload.State.text)
		v.State.locate(id, uuid.Nil, int64(len(objects[id])), upload.State)
	}
	if upload.Events != nil {
		v.Events = add(encryption.KindEvents, upload.Events)
	}
	recorded, err := sealRecord(keys, v)
	return recorded.Sealed, objects, err
}

// ReadSealed returns an object as it is stored.
func (h *History) ReadSealed(ctx context.Context, stack, object uuid.UUID) ([]byte, error) {
	return blobstore.Read(ctx, h.blobs, ObjectKey(stack, object))
}

// Reserve makes room for the objects of another store, before [History.PutSealed] uploads them. It may be repeated.
func (h *History) Reserve(ctx context.Context, stack uuid.UUID, objects []Object) error {
	return forEach(ctx, h.db, objects, func(tx *catalog.Tx, o Object) error {
		// A retired one is of a stack that was purged here, and is coming back.
		return tx.Exec(ctx, `
			INSERT INTO objects (id, stack_id, status, base_id, size, created_at) VALUES ($1, $2, 'reserved', $3, $4, $5)
			ON CONFLICT (id) DO UPDATE SET status = 'reserved', created_at = $5 WHERE objects.status IN ('reserved', 'retired')`,
			o.ID, stack, o.Base, o.Size, tx.Now)
	})
}

// PutSealed uploads a reserved object. Only an earlier attempt can have put one of that ID.
func (h *History) PutSealed(ctx context.Context, stack, object uuid.UUID, sealed io.ReadSeeker) error {
	if err := h.blobs.Put(ctx, ObjectKey(stack, object), sealed); !errors.Is(err, blobstore.ErrExists) {
		return err
	}
	return nil
}

// A Recorded is a version with its sealed record.
type Recorded struct {
	Version Version
	Sealed  ledger.SealedVersion
}

// Install adds versions whose objects are reserved and uploaded. It leaves the stack's head to the caller.
func Install(ctx context.Context, tx *catalog.StackTx, versions []Recorded, objects []Object, record *ledger.Record) error {
	if err := claim(ctx, tx, objects); err != nil {
		return err
	}
	for _, v := range versions {
		if err := insert(ctx, tx, v.Version, v.Sealed.Record); err != nil {
			return err
		}
		record.Versions = append(record.Versions, v.Sealed)
	}
	return nil
}
