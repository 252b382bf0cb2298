package stack

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Pattern selects stacks by name. In it, * matches within one of the three parts. The zero Pattern selects all.
type Pattern struct{ text string }

const everyName = "*/*/*"

var patternPart = regexp.MustCompile(`^[A-Za-z0-9_.*-]{1,100}$`)

// ParsePattern reads a pattern that is written like a name. The empty one and a lone * select all.
func ParsePattern(text string) (Pattern, error) {
	if text == "" || text == "*" || text == everyName {
		return Pattern{}, nil
	}
	parts := splitName(text)
	isInvalid := func(part string) bool { return !patternPart.MatchString(part) }
	if len(parts) != 3 || slices.ContainsFunc(parts, isInvalid) {
		return Pattern{}, fault.Invalid.Errorf(
			"%.310q is not a pattern: write org/project/stack or project/stack, with * for any text within a part",
			text)
	}
	return Pattern{strings.Join(parts, "/")}, nil
}

// Only selects one name.
func Only(name Name) Pattern { return Pattern{name.String()} }

// Name returns the one name that the pattern selects, and false if it has a *.
func (p Pattern) Name() (Name, bool) {
	name, err := ParseName(p.text)
	return name, err == nil
}

// WholeOrg selects every stack of an org.
func WholeOrg(org string) Pattern { return Pattern{org + "/*/*"} }

// WholeProject selects every stack of a project.
func WholeProject(org, project string) Pattern { return Pattern{org + "/" + project + "/*"} }

// Matches reports whether the pattern selects the name.
func (p Pattern) Matches(name Name) bool { return p.All() || covers(p.text, name.String()) }

// covers reports whether wide selects all that narrow does. Only a * in wide matches a * in narrow.
func covers(wide, narrow string) bool {
	matches, _ := path.Match(wide, narrow) // A pattern has no syntax other than *, so none is malformed.
	return matches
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

// Covers reports whether p selects every name that other could.
func (p Pattern) Covers(other Pattern) bool { return covers(p.spelled(), other.spelled()) }

// Meets reports whether, part by part, one of two patterns covers the other. Both then select some name.
func (p Pattern) Meets(other Pattern) bool {
	meets := func(a, b string) bool { return covers(a, b) || covers(b, a) }
	return slices.EqualFunc(strings.Split(p.spelled(), "/"), strings.Split(other.spelled(), "/"), meets)
}

// Reaches reports whether the pattern could select a name in the org.
func (p Pattern) Reaches(org string) bool { return covers(p.OrgPart(), org) }

// OrgPart returns the first of the pattern's three parts.
func (p Pattern) OrgPart() string {
	org, _, _ := strings.Cut(p.spelled(), "/")
	return org
}

// Shown is String, with * for the zero pattern.
func (p Pattern) Shown() string { return cmp.Or(p.text, "*") }

func (p Pattern) spelled() string { return cmp.Or(p.text, everyName) }

// Value implements [driver.Valuer].
func (p Pattern) Value() (driver.Value, error) { return p.text, nil }

// Scan implements [sql.Scanner].
func (p *Pattern) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil {
		return err
	}
	return p.UnmarshalText([]byte(text.String))
}
