// Package textfile reads text as editors and shells really save it.
package textfile

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// Decode returns data as UTF-8 without a byte order mark. Text that has no mark comes back untouched.
func Decode(data []byte) []byte {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		if decoded, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data); err == nil {
			return decoded
		}
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
}
