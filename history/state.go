package history

import (
	"bytes"
	"context"
	"io"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/delta"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/pack"
)

// A Download is a state on its way out. It yields Size bytes only if they are the right ones.
type Download interface {
	io.ReadCloser
	Size() int64
	// ReadAll returns the whole of a download that has not been read from, and closes it.
	ReadAll() ([]byte, error)
}

// InMemory returns text as a download.
func InMemory(text []byte) Download { return inMemory{bytes.NewReader(text), text} }

type inMemory struct {
	*bytes.Reader
	text []byte
}

func (inMemory) Close() error               { return nil }
func (m inMemory) ReadAll() ([]byte, error) { return m.text, nil }

// Open returns a version's state, for at most two reads from the blobs.
func (h *History) Open(ctx context.Context, keys *encryption.Keys, version Version) (Download, error) {
	if version.Damage != nil {
		return nil, version.Damage
	}
	reader, err := h.openObject(ctx, keys, encryption.KindState, version.State.Object)
	if err != nil {
		return nil, fault.Within(err, "%s", version)
	}
	if reader.Base() == uuid.Nil {
		reader.Expect(version.State.Digest)
		if reader.Size() > largestRecent {
			return reader, nil
		}
	}
	text, err := h.rebuild(ctx, keys, version.State, reader)
	if err != nil {
		return nil, fault.Within(err, "%s", version)
	}
	h.recent.add(version.State.Object, text)
	return InMemory(text), nil
}

func (h *History) rebuild(
	ctx context.Context, keys *encryption.Keys, want Content, reader *pack.Reader,
) ([]byte, error) {
	if reader.Base() == uuid.Nil {
		return reader.ReadAll()
	}
	changes, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	if err := memory.Await(ctx, want.Size); err != nil {
		return nil, err
	}
	base, err := h.ReadObject(ctx, keys, encryption.KindState, reader.Base())
	if err != nil {
		return nil, fault.Within(err, "its keyframe")
	}
	h.recent.add(reader.Base(), base)
	text, err := delta.Apply(base, changes, want.Size)
	memory.Reclaim(want.Size) // the keyframe
	if err != nil || pack.DigestOf(text) != want.Digest {
		return nil, fault.Corrupt.Errorf("the stored delta is corrupt: it does not give the state that was committed")
	}
	return text, nil
}

// Read returns a version's state.
func (h *History) Read(ctx context.Context, keys *encryption.Keys, version Version) ([]byte, error) {
	if err := memory.Await(ctx, version.State.Size); err != nil {
		return nil, err
	}
	download, err := h.Open(ctx, keys, version)
	if err != nil {
		return nil, err
	}
	state, err := download.ReadAll()
	return state, fault.Within(err, "%s", version)
}

// Check reads a version's state to its end, without keeping it.
func (h *History) Check(ctx context.Context, keys *encryption.Keys, version Version) error {
	download, err := h.Open(ctx, keys, version)
	if err != nil {
		return err
	}
	defer download.Close()
	_, err = io.Copy(io.Discard, download)
	return fault.Within(err, "%s", version)
}
