// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// Decode returns data as UTF-8 without a byte order mark. UTF-8 that has no mark comes back untouched. UTF-16 without
// one is known by the zero byte in its first character, which in the files that we read is ASCII.
func Decode(data []byte) []byte {
	if len(data) < 2 {
		return data
	}
	order := unicode.LittleEndian
	switch start := string(data[:2]); {
	case start == "\xfe\xff" || (start[0] == 0 && start[1] != 0):
		order = unicode.BigEndian
	case start == "\xff\xfe" || (start[0] != 0 && start[1] == 0):
	default:
		return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	}
	decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
	return decoded
}
