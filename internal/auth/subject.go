package auth

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/line"
)

// A Subject is who a role is granted to: user:NAME, group:NAME, token:NAME or trust:NAME. Its text is stored format.
type Subject string

const (
	userPrefix  = "user:"
	groupPrefix = "group:"
	trustPrefix = "trust:"
	// machinePrefix also starts the user's name of such a token.
	machinePrefix = "token:"
)

// JobPrefix starts the user's name of a CI job.
const JobPrefix = "ci:"

// AdminSubject is the subject of [AdminUser].
const AdminSubject Subject = userPrefix + AdminUser

// TokenSubject returns the subject of a machine token.
func TokenSubject(name string) Subject { return Subject(machinePrefix + name) }

// TrustSubject returns the subject of the jobs that a trust rule lets in.
func TrustSubject(name string) Subject { return Subject(trustPrefix + name) }

// UserSubject returns the subject of a person. It ignores case, which differs in an email address from one place to
// the next.
func UserSubject(name string) Subject { return Subject(userPrefix + foldCase(name)) }

// foldCase folds only ASCII: Unicode has other letters that fold to these, and so to other people's names.
func foldCase(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, name)
}

func (s Subject) isUser() bool { return strings.HasPrefix(string(s), userPrefix) }

// ParseSubject reads a subject.
func ParseSubject(text string) (Subject, error) {
	kind, name, _ := strings.Cut(text, ":")
	prefix := kind + ":"
	switch {
	case prefix == machinePrefix || prefix == trustPrefix:
		return Subject(text), ValidateName(kind, name)
	case prefix == userPrefix && IsLine(name):
		return UserSubject(name), nil
	case prefix == groupPrefix && IsLine(name):
		return Subject(text), nil
	}
	return "", fault.Invalid.Errorf(
		"%.70q is nobody to grant to: write user:NAME, group:NAME, token:NAME or trust:NAME, "+
			"with a name of at most %d characters", text, LongestLine)
}

// LongestLine is the limit of [IsLine].
const LongestLine = 255

// IsLine reports whether text can be stored and shown as it is.
func IsLine(text string) bool {
	return text != "" && text == strings.TrimSpace(text) && line.Check(text, LongestLine) == nil
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// ValidateName checks the name of a token, trust rule or webhook.
func ValidateName(of, name string) error {
	if !plainName.MatchString(name) {
		return fault.Invalid.Errorf(`%.70q is not a name for a %s: use 1 to 64 letters, digits, "_", "-" and ".", `+
			`and start with a letter or digit`, name, of)
	}
	return nil
}
