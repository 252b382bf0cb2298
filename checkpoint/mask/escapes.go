package mask

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// A decoding is a text without its escapes, and the way back to the text that had them.
type decoding struct {
	text string
	// offsets has the place in the source of each byte, and then the source's length. It is nil if nothing was escaped.
	offsets []int
}

// inSource turns spans of the decoded text into spans of its source.
func (d decoding) inSource(spans []span) []span {
	if d.offsets == nil {
		return spans
	}
	moved := make([]span, len(spans))
	for i, s := range spans {
		moved[i] = span{d.offsets[s.start], d.offsets[s.end]}
	}
	return moved
}

// An escaping is one way to write characters as others.
type escaping struct {
	// starts has each byte that can begin an escape.
	starts string
	// read returns what the start of a text stands for, and its width. The width is 0 if it is no escape.
	read func(text string) (meant string, width int)
}

// decode undoes one layer of escapes, and leaves whatever only looks like one.
func decode(source string, e escaping) decoding {
	if !strings.ContainsAny(source, e.starts) {
		return decoding{text: source}
	}
	text := make([]byte, 0, len(source))
	offsets := make([]int, 0, len(source)+1)
	for at := 0; at < len(source); {
		meant, width := source[at:at+1], 1
		if strings.IndexByte(e.starts, source[at]) >= 0 {
			if escaped, escapeWidth := e.read(source[at:]); escapeWidth > 0 {
				meant, width = escaped, escapeWidth
			}
		}
		text = append(text, meant...)
		for range len(meant) {
			offsets = append(offsets, at)
		}
		at += width
	}
	return decoding{text: string(text), offsets: append(offsets, len(source))}
}

var (
	// backslashes are those of JSON, and of YAML's and HCL's double quotes.
	backslashes = escaping{`\`, readBackslash}
	// doubledQuotes are the apostrophes within YAML's and the shell's single quotes.
	doubledQuotes = escaping{"'", func(text string) (string, int) {
		for _, escape := range []string{`'\''`, `'"'"'`, `''`} {
			if strings.HasPrefix(text, escape) {
				return "'", len(escape)
			}
		}
		return "", 0
	}}
	pathEscapes  = escaping{"%", readPercent}
	queryEscapes = escaping{"%+", func(text string) (string, int) {
		if text[0] == '+' {
			return " ", 1
		}
		return readPercent(text)
	}}
	// lineFolds stand for a space where YAML has wrapped a text, and lineWraps for nothing in wrapped base64.
	lineFolds = escaping{"\r\n", func(text string) (string, int) { return " ", spaceWidth(text) }}
	lineWraps = escaping{"\r\n", func(text string) (string, int) { return "", spaceWidth(text) }}
)

func spaceWidth(text string) int { return len(text) - len(strings.TrimLeft(text, " \t\r\n")) }

func readPercent(text string) (string, int) {
	const width = len("%2F")
	meant, err := hex.DecodeString(text[1:min(len(text), width)])
	if err != nil || len(meant) == 0 {
		return "", 0
	}
	return string(meant), width
}

func readBackslash(text string) (string, int) {
	if len(text) < 2 {
		return "", 0
	}
	switch text[1] {
	case '/', ' ', '\'':
		return text[1:2], 2
	case '\n':
		return "", 1 + spaceWidth(text[1:])
	}
	const unitWidth = len(`\uD83D`)
	if pair := utf16.DecodeRune(codeUnit(text, 0), codeUnit(text, unitWidth)); pair != unicode.ReplacementChar {
		return string(pair), 2 * unitWidth
	}
	meant, _, rest, err := strconv.UnquoteChar(text, '"')
	if err != nil {
		return "", 0
	}
	return string(meant), len(text) - len(rest)
}

// codeUnit returns the number of the \uXXXX at an offset, or 0 if there is none.
func codeUnit(text string, at int) rune {
	digits, found := strings.CutPrefix(text[min(at, len(text)):], `\u`)
	if !found || len(digits) < 4 {
		return 0
	}
	unit, _ := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit)
}
