// Package pack compresses and seals content for storage, and reverses both.
package pack

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/fault"
)

const (
	codecZstd  = 1
	codecDelta = 2 // zstd too, of a delta against the base
	// frameSize bounds the memory that packing needs beside its input and output.
	frameSize = 8 << 20
)

// The constructors fail only on invalid options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
	// The default level spends more time on its tables than on a journal batch, which a client is waiting for.
	quickEncoder, _ = zstd.NewWriter(nil,
		zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedFastest))
	decoders = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		return decoder
	}}
)

// Object packs content for the blobs.
func Object(keys *encryption.Keys, label encryption.Label, content []byte) *io.SectionReader {
	return seal(encoder, keys, label, encryption.Encoding{Codec: codecZstd}, content)
}

// Delta packs a delta against the object base.
func Delta(keys *encryption.Keys, label encryption.Label, base uuid.UUID, delta []byte) *io.SectionReader {
	return seal(encoder, keys, label, encryption.Encoding{Codec: codecDelta, Base: base}, delta)
}

func seal(
	encoder *zstd.Encoder, keys *encryption.Keys, label encryption.Label, encoding encryption.Encoding, content []byte,
) *io.SectionReader {
	encoding.Size = int64(len(content))
	sealer := keys.Seal(label, encoding)
	var frame []byte
	for piece := range slices.Chunk(content, frameSize) {
		frame = encoder.EncodeAll(piece, frame[:0])
		sealer.Add(frame)
	}
	return sealer.Finish()
}

// Column packs content for a column of the catalog.
func Column(keys *encryption.Keys, label encryption.Label, content []byte) []byte {
	object := seal(quickEncoder, keys, label, encryption.Encoding{Codec: codecZstd}, content)
	packed := make([]byte, object.Size())
	_, _ = object.ReadAt(packed, 0) // Reading from memory cannot fail.
	return packed
}

// OpenColumn reverses [Column].
func OpenColumn(keys *encryption.Keys, label encryption.Label, packed []byte) ([]byte, error) {
	reader, err := Open(keys, label, io.NopCloser(bytes.NewReader(packed)))
	if err != nil {
		return nil, err
	}
	return reader.ReadAll()
}

// JSON packs a value's JSON for a column of the catalog.
func JSON[T any](keys *encryption.Keys, label encryption.Label, value T) ([]byte, error) {
	content, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Column(keys, label, content), nil
}

// OpenJSON reverses [JSON].
func OpenJSON[T any](keys *encryption.Keys, label encryption.Label, packed []byte) (value T, _ error) {
	content, err := OpenColumn(keys, label, packed)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(content, &value); err != nil {
		return value, fault.Corrupt.Wrap(err, "the stored JSON cannot be read")
	}
	return value, nil
}

// Open starts to read a packed object. The reader takes over source, even on failure.
func Open(keys *encryption.Keys, label encryption.Label, source io.ReadCloser) (*Reader, error) {
	opener, err := keys.Open(source, label)
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	if codec := opener.Encoding.Codec; codec != codecZstd && codec != codecDelta {
		err := fault.Corrupt.Errorf(
			"the stored object has codec %d, which this version of statekeep does not know", codec)
		return nil, errors.Join(err, source.Close())
	}
	decoder, _ := decoders.Get().(*zstd.Decoder)
	if err := decoder.Reset(opener); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return &Reader{source: source, opener: opener, decoder: decoder, left: opener.Encoding.Size}, nil
}
