// Package archive reads and writes a backup: one file with a header, sealed parts, the key ring and a manifest.
// docs/internals/storage-format.md gives its layout.
package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// Extension ends the name that a backup gets in a folder.
const Extension = ".backup"

const (
	magic = "STATEKEEP BACKUP"
	// Format 2 differs only in what a stack's row can hold, so one reader serves both.
	format = 2
)

// header is the start of the file, field for field. Its checksums need no key, which is what tells damage from a
// wrong key.
type header struct {
	Magic    [len(magic)]byte
	Format   uint32
	Size     int64
	Ring     extent
	Manifest part
	RingSum  [sha256.Size]byte
	// BodySum is of all that follows the header, and Sum of all that precedes it.
	BodySum, Sum [sha256.Size]byte
}

var headerSize = int64(binary.Size(header{}))

// An extent is some bytes of the file. Its JSON is stored format, as is that of every type below.
type extent struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

// A part is JSON, sealed under the root key and bound to its ID.
type part struct {
	ID uuid.UUID `json:"id"`
	At extent    `json:"at"`
}

func (p part) label() encryption.Label {
	return encryption.Label{Kind: encryption.KindBackupPart, ID: p.ID}
}

// A Manifest says what a backup holds.
type Manifest struct {
	ID    uuid.UUID `json:"id"`
	Store uuid.UUID `json:"store"`
	// AsOf is when the backup began. It has all that was acknowledged before then.
	AsOf      time.Time          `json:"asOf"`
	Pattern   string             `json:"pattern,omitempty"`
	Stacks    []Listed           `json:"stacks"`
	Ownership registry.Ownership `json:"bounds,omitzero"`
	// Omitted names the stacks that were too damaged in the store to be backed up.
	Omitted []string `json:"omitted,omitempty"`

	Team  part   `json:"team"`
	Audit []part `json:"audit"`
}

// Listed is one stack in a manifest.
type Listed struct {
	Stack stack.Row `json:"stack"`
	// Versions counts the versions from 1 on, and Digest is the digest of the head's state.
	Versions int         `json:"versions"`
	Digest   pack.Digest `json:"digest,omitempty"`
	Bundle   part        `json:"bundle"`
}

type storedBundle struct {
	stream.Bundle

	Objects map[uuid.UUID]extent `json:"objects"`
}

func (h header) bytes() []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, h) // Every field has a fixed size.
	sum := sha256.Sum256(encoded[:len(encoded)-sha256.Size])
	return append(encoded[:len(encoded)-sha256.Size], sum[:]...)
}

func readHeader(file *io.SectionReader) (header, error) {
	raw := make([]byte, headerSize)
	n, err := file.ReadAt(raw, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	var h header
	_, _ = binary.Decode(raw, binary.BigEndian, &h) // raw has the size of a header.

	// If only the magic is damaged, the checksum still matches a header that has the right magic.
	withMagic := h
	copy(withMagic.Magic[:], magic)
	startsWithMagic := strings.HasPrefix(magic, string(raw[:min(n, len(magic))]))
	switch {
	case !startsWithMagic && !bytes.HasSuffix(withMagic.bytes(), h.Sum[:]):
		return h, fault.Invalid.Errorf("this is not a Statekeep backup")
	case n < len(raw):
		return h, fault.Corrupt.Errorf("the backup is cut short: it has only %d bytes", n)
	case !bytes.Equal(withMagic.bytes(), raw):
		return h, damaged("its header")
	case h.Format > format:
		return h, fault.Invalid.Errorf(
			"the backup has format %d and this statekeep knows up to %d: run a newer statekeep", h.Format, format)
	case file.Size() < h.Size:
		return h, fault.Corrupt.Errorf("the backup is cut short: it has %d of its %d bytes", file.Size(), h.Size)
	case file.Size() > h.Size:
		return h, fault.Corrupt.Errorf("the backup is damaged: %d bytes have been added to it", file.Size()-h.Size)
	}
	return h, nil
}

func damaged(where string) error {
	return fault.Corrupt.Errorf("the backup is damaged: bytes have changed in %s", where)
}
