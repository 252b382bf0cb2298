// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"bytes"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var utf8Mark = []byte("\xef\xbb\xbf")

// Decode returns data as UTF-8 without a byte order mark. UTF-8 that has no mark comes back untouched.
func Decode(data []byte) []byte {
	encoding := utf16Of(data)
	if encoding == nil {
		return bytes.TrimPrefix(data, utf8Mark)
	}
	decoded, err := encoding.NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
	return decoded
}

// EncodeLike reverses [Decode]: it returns text in the encoding that original has.
func EncodeLike(original, text []byte) ([]byte, error) {
	if encoding := utf16Of(original); encoding != nil {
		return encoding.NewEncoder().Bytes(text)
	}
	if bytes.HasPrefix(original, utf8Mark) {
		return slices.Concat(utf8Mark, text), nil
	}
	return text, nil
}

// utf16Of returns nil for UTF-8. UTF-16 without a mark is known by the zero byte in its first character, which in the
// files that we read is ASCII.
func utf16Of(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	switch start := string(data[:2]); {
	case start == "\xfe\xff" || (start[0] == 0 && start[1] != 0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case start == "\xff\xfe" || (start[0] != 0 && start[1] == 0):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	return nil
}
