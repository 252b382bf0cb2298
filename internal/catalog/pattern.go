package catalog

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Pattern selects stacks by name. In it, * matches within one of the three parts. The zero Pattern selects all.
type Pattern struct{ text string }

var patternPart = regexp.MustCompile(`^[A-Za-z0-9_.*-]{1,100}$`)

// ParsePattern reads a pattern that is written like a name. The empty one and a lone * select all.
func ParsePattern(text string) (Pattern, error) {
	if text == "" || text == "*" {
		return Pattern{}, nil
	}
	parts := splitName(text)
	if len(parts) != 3 || slices.ContainsFunc(parts, func(part string) bool { return !patternPart.MatchString(part) }) {
		return Pattern{}, fault.Invalid.Errorf("%.310q is not a pattern: write org/project/stack or project/stack, with * for any text within a part", text)
	}
	return Pattern{strings.Join(parts, "/")}, nil
}

// Matches reports whether the pattern selects the name.
func (p Pattern) Matches(name Name) bool {
	matches, _ := path.Match(p.text, name.String()) // it has no syntax other than *
	return matches || p.text == ""
}

// String returns the pattern in full, or nothing for the zero one.
func (p Pattern) String() string { return p.text }

// MarshalText implements [encoding.TextMarshaler].
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePattern(string(text))
	return err
}

// All reports whether this is the zero pattern.
func (p Pattern) All() bool { return p.text == "" }
