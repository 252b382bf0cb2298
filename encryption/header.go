package encryption

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Kind says what a sealed object holds. The numbers are part of the stored format.
type Kind uint8

// The kinds, as docs/internals/storage-format.md describes them.
const (
	KindState         Kind = 1
	KindEvents        Kind = 2
	KindVersion       Kind = 3
	KindUpdateRequest Kind = 4
	KindJournalBatch  Kind = 5
	KindEventBatch    Kind = 6
	KindLockNote      Kind = 7
	KindStackRecord   Kind = 8
	KindFreezeReason  Kind = 9
	KindBackupPart    Kind = 10
	KindWebhook       Kind = 11
	KindSegment       Kind = 12
	KindManifest      Kind = 13
	KindSnapshotPart  Kind = 14
)

// A Label binds an object to its place in a stack: it opens only under the label that it was sealed with.
type Label struct {
	Kind Kind
	ID   uuid.UUID
}

// Encoding says how an object's content was encoded before sealing. It is authenticated, but not secret.
type Encoding struct {
	Codec uint8
	Base  uuid.UUID // the object that the codec builds on, if any
	Size  int64     // after decoding
}

// header is the start of every object, field for field.
type header struct {
	Magic      [4]byte
	Format     uint8
	Kind       Kind
	Codec      uint8
	Generation uint32
	Stack      uuid.UUID
	ID         uuid.UUID
	Base       uuid.UUID
	Size       int64
	Salt       [saltSize]byte
}

const objectPurpose = "statekeep object"

var magic = [4]byte{'S', 'K', 'O', 'B'}

func (h header) bytes() []byte { return must(binary.Append(nil, binary.BigEndian, h)) }

// readHeader reads a header and checks all that can be checked before the first chunk authenticates it.
func (k *Keys) readHeader(source io.Reader, want Label) (header, error) {
	var h header
	err := binary.Read(source, binary.BigEndian, &h)
	switch {
	case isEnd(err):
		return h, corrupt("it is cut short")
	case err != nil:
		return h, unreadable(err)
	case h.Magic != magic:
		return h, corrupt("it does not start like a sealed object")
	case h.Format != format:
		return h, corrupt("its format is unknown to this version of statekeep")
	case h.Stack != k.stack || h.Kind != want.Kind || h.ID != want.ID:
		return h, corrupt("another object stands in its place")
	}
	return h, nil
}

// isEnd tells the end of an object from a blob store's failure, whose cause may be the end of a connection.
func isEnd(err error) bool {
	return (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) && fault.KindOf(err) == fault.Internal
}

func corrupt(reason string) error {
	return fault.Corrupt.Errorf("the stored object is corrupt: %s", reason)
}

func unreadable(err error) error {
	if fault.KindOf(err) != fault.Internal {
		return err
	}
	return fault.Unavailable.Wrap(err, "the stored object could not be read")
}
