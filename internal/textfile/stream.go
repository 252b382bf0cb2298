package textfile

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/transform"
)

// How compressed files start.
var (
	GzipMagic = []byte("\x1f\x8b")
	ZstdMagic = []byte("\x28\xb5\x2f\xfd")
)

// NewZstdReader reads zstd with bounded memory.
func NewZstdReader(source io.Reader) (*zstd.Decoder, error) {
	const largestWindow = 128 << 20 // the most that the zstd command reads without being asked
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
}

// NewReader is [Decode] for a stream, which may also be gzip or zstd.
func NewReader(source io.Reader) (text io.Reader, err error) {
	file := bufio.NewReader(source)
	switch start, _ := file.Peek(len(ZstdMagic)); { // an error comes again with the first read
	case bytes.HasPrefix(start, GzipMagic):
		text, err = gzip.NewReader(file)
	case bytes.HasPrefix(start, ZstdMagic):
		text, err = NewZstdReader(file)
	default:
		text = file
	}
	if err != nil {
		return nil, err
	}
	file = bufio.NewReader(text)
	start, _ := file.Peek(len(utf8Mark))
	if encoding := utf16Of(start); encoding != nil {
		return transform.NewReader(file, encoding.NewDecoder()), nil
	}
	if bytes.Equal(start, utf8Mark) {
		_, err = file.Discard(len(utf8Mark))
	}
	return file, err
}
