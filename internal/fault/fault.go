// Package fault classifies errors, so that each protocol maps them to its statuses once.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// A Kind says what went wrong. It is an error itself, for use with [errors.Is].
type Kind string

// The caller's mistakes.
const (
	Invalid         Kind = "invalid"
	TooLarge        Kind = "too large"
	Unauthenticated Kind = "unauthenticated"
	TooMany         Kind = "too many" // failed sign-ins
	Forbidden       Kind = "forbidden"
	NotFound        Kind = "not found" // never existed; compare Missing
	Gone            Kind = "gone"      // deleted on purpose
	Conflict        Kind = "conflict"
	Restricted      Kind = "restricted" // by a hold, a freeze or protection
	Blocked         Kind = "blocked"    // by damage, until a person decides
)

// The store's failures. None of them may reach a client as NotFound, which reads as an empty state.
const (
	Missing     Kind = "missing" // should be in the store and is not
	Corrupt     Kind = "corrupt"
	Unavailable Kind = "unavailable"
	Transient   Kind = "transient" // Unavailable, for a reason that may pass by itself
	Internal    Kind = "internal"
)

func (k Kind) Error() string { return string(k) }

// Errorf returns an error of this kind, whose message is fit to show to the caller.
func (k Kind) Errorf(format string, args ...any) error {
	return k.Wrap(nil, format, args...)
}

// Wrap is like Errorf, with a cause that goes to the log but not to the caller.
func (k Kind) Wrap(cause error, format string, args ...any) error {
	return &classified{kind: k, message: fmt.Sprintf(format, args...), cause: cause}
}

// Newer is the error for a store that a later release has written. It is no damage, and nothing may set out to repair
// it.
func Newer(what string, found, known int64) error {
	return Unavailable.Errorf("%s %d and this statekeep knows only %d: run a newer statekeep", what, found, known)
}

// Within puts the place where err happened in front of its message, and keeps its kind.
func Within(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	place := fmt.Sprintf(format, args...)
	if c, ok := errors.AsType[*classified](err); ok {
		return c.kind.Wrap(c.cause, "%s: %s", place, c.message)
	}
	return fmt.Errorf("%s: %w", place, err)
}

// Advise adds a sentence to err's message, and keeps its kind.
func Advise(err error, format string, args ...any) error {
	message := strings.TrimSuffix(Message(err), ".")
	return KindOf(err).Wrap(err, "%s. %s", message, fmt.Sprintf(format, args...))
}

// KindOf returns the outermost kind in err, or Internal if it has none.
func KindOf(err error) Kind {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.kind
	}
	return Internal
}

// IsDamage reports whether err says that the store has lost something, which no retry will bring back.
func IsDamage(err error) bool { return errors.Is(err, Missing) || errors.Is(err, Corrupt) }

// Message returns what the caller may be told about err.
func Message(err error) string {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.message
	}
	return "internal error; the server's log has the cause"
}

type classified struct {
	kind    Kind
	message string
	cause   error
}

func (c *classified) Error() string {
	if c.cause == nil {
		return c.message
	}
	return c.message + ": " + c.cause.Error()
}

func (c *classified) Is(target error) bool {
	return target == c.kind || (target == Unavailable && c.kind == Transient)
}

func (c *classified) Unwrap() error { return c.cause }
