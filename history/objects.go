package history

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/pack"
)

// ObjectPrefix starts the key of every object in the blobs.
const ObjectPrefix = "objects/"

// object is ready for upload.
type object struct {
	Object
	sealed *io.SectionReader
	// unproven is set for a delta whose keyframe came from memory, and may be gone from the blobs.
	unproven bool
}

func wholeObject(keys *encryption.Keys, kind encryption.Kind, content []byte) object {
	id := uuid.New()
	sealed := pack.Object(keys, encryption.Label{Kind: kind, ID: id}, content)
	return object{Object: Object{ID: id, Kind: kind, Size: sealed.Size()}, sealed: sealed}
}

// ObjectKey returns an object's key in the blobs.
func ObjectKey(stackID, id uuid.UUID) string {
	return ObjectPrefix + stackID.String() + "/" + id.String()
}

// ParseObjectKey reverses [ObjectKey].
func ParseObjectKey(key string) (stackID, id uuid.UUID, isObject bool) {
	stackText, idText, _ := strings.Cut(strings.TrimPrefix(key, ObjectPrefix), "/")
	stackID, _ = uuid.Parse(stackText)
	id, _ = uuid.Parse(idText)
	return stackID, id, ObjectKey(stackID, id) == key
}

// ReadObject returns the content of an object that is no delta.
func (h *History) ReadObject(
	ctx context.Context, keys *encryption.Keys, kind encryption.Kind, id uuid.UUID,
) ([]byte, error) {
	reader, err := h.openObject(ctx, keys, kind, id)
	if err != nil {
		return nil, err
	}
	if err := memory.Await(ctx, reader.Size()); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader.ReadAll()
}

func (h *History) openObject(
	ctx context.Context, keys *encryption.Keys, kind encryption.Kind, id uuid.UUID,
) (*pack.Reader, error) {
	source, err := h.blobs.Open(ctx, ObjectKey(keys.Stack(), id))
	if err != nil {
		return nil, err
	}
	return pack.Open(keys, encryption.Label{Kind: kind, ID: id}, source)
}
