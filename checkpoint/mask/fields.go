package mask

import (
	"iter"
	"regexp"
	"strings"
)

// A span is a part of a text, by its offsets.
type span struct{ start, end int }

// A field is one value of a document, without its quotes. The key of a list's item is empty.
type field struct {
	span
	key   string
	quote byte
}

// decoded returns the field's value in a document, as its reader would see the value.
func (f field) decoded(document string) decoding {
	written := document[f.start:f.end]
	switch f.quote {
	case '"':
		return decode(written, backslashes)
	case '\'':
		return decode(written, doubledQuotes)
	}
	return decoding{text: written}
}

func (f field) in(document string) string { return f.decoded(document).text }

// isDocument keeps a password that happens to have a quote or an equals sign from being taken apart.
func isDocument(text string) bool {
	return strings.ContainsAny(text[:1], `{["'`) || strings.Contains(text, "\n") || strings.Contains(text, ": ") ||
		envAssignment.MatchString(text)
}

// envAssignment matches a line of an env file up to the first byte of its value.
var envAssignment = regexp.MustCompile(`^(?:export )?[A-Z][A-Z0-9_]+=[^=]`)

// mayHaveFields is a quick test for a value that may hold named values or a URL's password.
func mayHaveFields(value string) bool {
	for i := range len(value) {
		if c := value[i]; c == '=' || c == '"' || c == '@' || (c == ' ' && i > 0 && value[i-1] == ':') {
			return true
		}
	}
	return false
}

// fields yields the values of JSON, YAML, HCL, env files, shell scripts, queries and connection strings. No parser
// would do: a secret must be found at its offsets, and also in a template or a script that is none of these.
func fields(document string) iter.Seq[field] {
	return func(yield func(field) bool) {
		l := lexer{text: document}
		for l.at < len(l.text) {
			f, found := l.step()
			if found && f.start < f.end && !yield(f) {
				return
			}
		}
	}
}
