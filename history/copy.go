package history

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
)

// Metadata and objects are bound to their stack and not to their store, so they can be copied without being opened.

// An Object is one that a version needs.
type Object struct {
	ID, Base uuid.UUID
	Kind     encryption.Kind
	// Size is as stored, and 0 until that is known.
	Size int64
}

// ObjectsOf returns the objects of versions, each once, and a keyframe before its deltas.
func ObjectsOf(versions []Version) []Object {
	var objects []Object
	placeOf := map[uuid.UUID]int{}
	for _, v := range versions {
		for _, o := range []Object{
			{ID: v.State.Base, Kind: encryption.KindState},
			{ID: v.State.Object, Base: v.State.Base, Kind: encryption.KindState, Size: v.State.Stored},
			{ID: v.Events, Kind: encryption.KindEvents},
		} {
			place, isListed := placeOf[o.ID]
			switch {
			case isListed: // A delta does not know its keyframe's size.
				objects[place].Size = max(objects[place].Size, o.Size)
			case o.ID != uuid.Nil:
				placeOf[o.ID] = len(objects)
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// SealedVersions returns the metadata of each version that [All] would return.
func SealedVersions(ctx context.Context, q catalog.Querier, stackID uuid.UUID) ([]SealedVersion, error) {
	var versions []SealedVersion
	err := q.Run(ctx, ReadingSealedVersions(&versions, stackID))
	return versions, err
}

// ReadingSealedVersions returns the step of [SealedVersions].
func ReadingSealedVersions(versions *[]SealedVersion, stackID uuid.UUID) catalog.Step {
	return catalog.Reading(versions, func(v *SealedVersion) []any { return []any{&v.ID, &v.Metadata} },
		catalog.NewStatement(
			`SELECT id, record FROM versions WHERE stack_id = $1 ORDER BY number NULLS LAST, ended_at`, stackID))
}

// SealDetached makes a version that is in no store, and returns its metadata and its objects by their IDs.
func SealDetached(keys *encryption.Keys, v Version, payload Payload) (Sealed, map[uuid.UUID][]byte, error) {
	var state object
	if payload.State != nil {
		state = wholeObject(keys, encryption.KindState, payload.State.text)
	}
	contents := map[uuid.UUID][]byte{}
	for _, o := range place(keys, &v, payload, state) {
		content, err := io.ReadAll(o.sealed)
		if err != nil {
			return Sealed{}, nil, err
		}
		contents[o.ID] = content
	}
	sealed, err := Seal(keys, v)
	return sealed, contents, err
}

// ReadSealed returns an object as it is stored.
func (h *History) ReadSealed(ctx context.Context, stackID, object uuid.UUID) ([]byte, error) {
	return blobstore.Read(ctx, h.blobs, ObjectKey(stackID, object))
}

// Reserve gives objects their rows, before [History.PutSealed] uploads them. It may be repeated.
func (h *History) Reserve(ctx context.Context, stackID uuid.UUID, objects []Object) error {
	if len(objects) == 0 {
		return nil
	}
	return h.db.Write(ctx, func(tx *catalog.Tx) error {
		for _, o := range objects {
			// A retired object belongs to a stack that was purged here, and is coming back.
			err := tx.Exec(ctx, `
				INSERT INTO objects (id, stack_id, status, base_id, size, created_at)
				VALUES ($1, $2, 'reserved', $3, $4, $5)
				ON CONFLICT (id) DO UPDATE SET status = 'reserved', created_at = $5
				WHERE objects.status IN ('reserved', 'retired')`, o.ID, stackID, o.Base, o.Size, tx.Now)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// PutSealed uploads a reserved object. Only an earlier attempt can have put an object of that ID.
func (h *History) PutSealed(ctx context.Context, stackID, object uuid.UUID, sealed io.ReadSeeker) error {
	err := h.blobs.Put(ctx, ObjectKey(stackID, object), sealed)
	if errors.Is(err, blobstore.ErrExists) {
		return nil
	}
	return err
}
