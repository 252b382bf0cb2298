package textfile

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Compression is a format of compressed data.
type Compression string

// The formats that are read.
const (
	Uncompressed Compression = "none"
	Gzip         Compression = "gzip"
	Zstd         Compression = "zstd"
)

// MagicSize is how many bytes [CompressionOf] needs.
const MagicSize = 4

// CompressionOf recognises a format by the first bytes of the data.
func CompressionOf(start []byte) Compression {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return Gzip
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		return Zstd
	default:
		return Uncompressed
	}
}

// NewReader decompresses source with bounded memory. The reader holds nothing that needs closing.
func (c Compression) NewReader(source io.Reader) (io.Reader, error) {
	switch c {
	case Gzip:
		return gzip.NewReader(source)
	case Zstd:
		const largestWindow = 128 << 20 // The zstd command reads no more without being asked.
		// With a concurrency of one, the decoder starts no goroutine.
		return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	default:
		return source, nil
	}
}
