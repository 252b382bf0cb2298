package spool

import (
	"context"
	"encoding/binary"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/blobstore"
	"github.com/statekeep/statekeep/internal/pack"
)

const lengthSize = 4

func prefixOf(update uuid.UUID) string { return Prefix + update.String() + "/" }

func keyOf(update uuid.UUID, content []byte) string {
	return prefixOf(update) + string(pack.DigestOf(content))
}

// UpdateOf returns the update whose batches are under a key, and whether the key is the spool's.
func UpdateOf(key string) (uuid.UUID, bool) {
	id, _, _ := strings.Cut(strings.TrimPrefix(key, Prefix), "/")
	update, err := uuid.Parse(id)
	return update, err == nil && strings.HasPrefix(key, prefixOf(update))
}

func (s *Spool) put(ctx context.Context, update uuid.UUID, batches [][]byte) error {
	var content []byte
	for _, batch := range batches {
		content = binary.BigEndian.AppendUint32(content, uint32(len(batch))) //nolint:gosec // A row holds less.
		content = append(content, batch...)
	}
	return blobstore.Ensure(ctx, s.blobs, keyOf(update, content), content)
}

// Spooled is what the blobs have of a journal.
type Spooled struct {
	// Batches are sealed, and in no order.
	Batches [][]byte
	// Damaged is set if there was more, which is corrupt.
	Damaged bool
}

// Read returns what any server has put of an update's journal.
func (s *Spool) Read(ctx context.Context, update uuid.UUID) (Spooled, error) {
	keys, err := blobstore.Keys(ctx, s.blobs, prefixOf(update))
	if err != nil {
		return Spooled{}, err
	}
	contents, err := blobstore.ReadAll(ctx, s.blobs, keys)
	if err != nil {
		return Spooled{}, err
	}
	var spooled Spooled
	for i, content := range contents {
		batches, isWhole := split(content)
		if !isWhole || keyOf(update, content) != keys[i] {
			spooled.Damaged = true
			continue
		}
		spooled.Batches = append(spooled.Batches, batches...)
	}
	return spooled, nil
}

func split(content []byte) (batches [][]byte, isWhole bool) {
	for len(content) >= lengthSize {
		end := lengthSize + int(binary.BigEndian.Uint32(content))
		if end > len(content) {
			return nil, false
		}
		batches = append(batches, content[lengthSize:end])
		content = content[end:]
	}
	return batches, len(content) == 0
}
