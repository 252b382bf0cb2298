package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Reader is an open backup. It is a [stream.Sealed].
type Reader struct {
	Manifest Manifest

	file    *io.SectionReader
	ring    encryption.Detached
	bundles map[uuid.UUID]part
}

// Open opens a backup with the key of any slot that its store had. It reads only the header, the ring and the manifest.
func Open(ctx context.Context, file *io.SectionReader, key encryption.Provider) (*Reader, error) {
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file, bundles: map[uuid.UUID]part{}}
	ring, err := r.read(h.Ring)
	switch {
	case err != nil:
		return nil, err
	case sha256.Sum256(ring) != h.RingSum:
		return nil, damaged("its key ring")
	}
	r.ring, err = encryption.OpenDetached(ctx, ring, key)
	if errors.Is(err, encryption.ErrVersionGone) {
		return nil, fmt.Errorf("this backup needs the key as it was when the store last changed its keys: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf(
			"%w, which has only the slots that its store had at the time: %w", ErrWrongKey, err)
	}
	r.Manifest, err = readPart[Manifest](r, h.Manifest, "its manifest")
	if err != nil {
		return nil, err
	}
	for _, listed := range r.Manifest.Stacks {
		r.bundles[listed.Stack.ID] = listed.Bundle
	}
	return r, nil
}

// Check compares every byte of a backup with its checksum. It needs no key.
func Check(file *io.SectionReader) error {
	h, err := readHeader(file)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, headerSize, h.Size-headerSize)); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), h.BodySum[:]) {
		return damaged("its contents")
	}
	return nil
}

func (r *Reader) read(at extent) ([]byte, error) {
	if at.Offset < headerSize || at.Size < 0 || at.Size > r.file.Size()-at.Offset {
		return nil, damaged("its layout")
	}
	content := make([]byte, at.Size)
	_, err := io.ReadFull(io.NewSectionReader(r.file, at.Offset, at.Size), content)
	return content, err
}

func readPart[T any](r *Reader, p part, what string) (value T, _ error) {
	sealed, err := r.read(p.At)
	if err != nil {
		return value, err
	}
	value, err = pack.OpenJSON[T](r.ring.StoreKeys(), p.label(), sealed)
	if err != nil {
		return value, damaged(what)
	}
	return value, nil
}

// Stacks implements [stream.Sealed].
func (r *Reader) Stacks(context.Context) ([]stack.Row, error) {
	var rows []stack.Row
	for _, listed := range r.Manifest.Stacks {
		rows = append(rows, listed.Stack)
	}
	return rows, nil
}

// Bundle implements [stream.Sealed].
func (r *Reader) Bundle(_ context.Context, listed stack.Row) (stream.Bundle, error) {
	stored, err := readPart[storedBundle](r, r.bundles[listed.ID], "this stack's list of versions")
	if err != nil {
		return stream.Bundle{}, err
	}
	stored.Read = func(_ context.Context, object uuid.UUID) ([]byte, error) {
		at, has := stored.Objects[object]
		if !has {
			return nil, fault.Missing.Errorf("object %s was damaged in the store, so the backup lacks it", object)
		}
		return r.read(at)
	}
	return stored.Bundle, nil
}

// Ring implements [stream.Sealed].
func (r *Reader) Ring() encryption.Detached { return r.ring }

// Ownership implements [stream.Sealed].
func (r *Reader) Ownership(context.Context) (registry.Ownership, error) {
	return r.Manifest.Ownership, nil
}

// Team implements [stream.Sealed].
func (r *Reader) Team(context.Context) (stream.Team, error) {
	return readPart[stream.Team](r, r.Manifest.Team, "its accounts")
}

// Audit implements [stream.Sealed].
func (r *Reader) Audit(context.Context, time.Time) iter.Seq2[[]audit.Entry, error] {
	return func(yield func([]audit.Entry, error) bool) {
		for _, page := range r.Manifest.Audit {
			if !yield(readPart[[]audit.Entry](r, page, "its audit log")) {
				return
			}
		}
	}
}

// ErrWrongKey is in the error for a key that opens none of a backup's slots.
var ErrWrongKey = errors.New("wrong key for this backup")
