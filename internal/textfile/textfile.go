// Package textfile reads files as people's editors and shells save them: with a byte order mark, or compressed.
//
// Decode only a person's file. What a program sends or writes is bytes, and stays as it is.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newDecoder follows a byte order mark. Without one it changes no byte, not even invalid UTF-8.
func newDecoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode returns a file that has a byte order mark as UTF-8 without the mark, and any other file as it is.
func Decode(file []byte) []byte {
	if markedEncoding(file) == encoding.Nop {
		return file // The decoder would only copy the file, which may be a state of 500 MB.
	}
	text, _, _ := transform.Bytes(newDecoder(), file) // The decoder has no errors: broken UTF-16 becomes U+FFFD.
	return text
}

// NewReader is [Decode] for a stream, which may also be gzip or zstd.
func NewReader(source io.Reader) (io.Reader, error) {
	file := bufio.NewReader(source)
	start, err := file.Peek(MagicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	content, err := CompressionOf(start).NewReader(file)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(content, newDecoder()), nil
}

// EncodeLike reverses [Decode]: it returns text in the encoding that original has.
func EncodeLike(original, text []byte) ([]byte, error) {
	return markedEncoding(original).NewEncoder().Bytes(text)
}

func markedEncoding(file []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(file, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(file, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(file, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return encoding.Nop
	}
}
