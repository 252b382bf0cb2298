package mask

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// gzipStart is how gzip begins in base64.
const gzipStart = "H4sI"

func isBase64Byte(c byte) bool {
	return isAlphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_'
}

// base64Runs yields each stretch of either base64 alphabet that has room for a long secret.
func base64Runs(text string) iter.Seq[span] {
	shortest := base64.RawStdEncoding.EncodedLen(shortestInside)
	return func(yield func(span) bool) {
		start := 0
		for at := range len(text) + 1 {
			if at < len(text) && isBase64Byte(text[at]) {
				continue
			}
			if at-start >= shortest && !yield(span{start, at}) {
				return
			}
			start = at + 1
		}
	}
}

var toStandardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeBase64 takes either alphabet without padding, and returns all that comes before any mistake.
func decodeBase64(text string) []byte {
	decoded, _ := base64.RawStdEncoding.DecodeString(toStandardAlphabet.Replace(text))
	return decoded
}

// base64Text returns what a text encodes, if the whole of it is the base64 of something printable.
func base64Text(text string) string {
	text = strings.TrimRight(text, "=")
	decoded := decodeBase64(text)
	if len(decoded) < base64.RawStdEncoding.DecodedLen(len(text)) || bytes.ContainsFunc(decoded, isUnprintable) {
		return ""
	}
	return string(decoded)
}

// startsAsBase64Text is a quick test for a value that may be an encoded document.
func startsAsBase64Text(value string) bool {
	const sample = 16
	if len(value) <= sample || len(value)%4 != 0 {
		return false
	}
	for i := range sample {
		if !isBase64Byte(value[i]) {
			return false
		}
	}
	return base64Text(value[:sample]) != ""
}

func isUnprintable(r rune) bool {
	return r == utf8.RuneError || (unicode.IsControl(r) && !unicode.IsSpace(r))
}

// printableRuns yields each stretch of text among other bytes that has room for a long secret.
func printableRuns(decoded []byte) iter.Seq[span] {
	return func(yield func(span) bool) {
		for start := 0; start < len(decoded); {
			length := bytes.IndexFunc(decoded[start:], isUnprintable)
			if length < 0 {
				length = len(decoded) - start
			}
			if length >= shortestInside && !yield(span{start, start + length}) {
				return
			}
			start += length + 1
		}
	}
}

// gunzip returns at most limit bytes, and all that comes before any mistake.
func gunzip(compressed []byte, limit int) string {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(reader, int64(limit)))
	return string(text)
}
