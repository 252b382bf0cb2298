package web

import (
	"net/url"
	"strconv"

	"github.com/google/uuid"
	"github.com/gorilla/mux"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// Var returns a variable of the route, decoded.
func (x *Exchange) Var(name string) string {
	encoded := mux.Vars(x.Request)[name]
	if decoded, err := url.PathUnescape(encoded); err == nil {
		return decoded
	}
	return encoded
}

// StackName returns the name in the route. The use cases check it.
func (x *Exchange) StackName() stack.Name {
	return stack.Name{Org: x.Var("org"), Project: x.Var("project"), Stack: x.Var("stack")}
}

// Query returns a parameter of the query.
func (x *Exchange) Query(name string) string { return x.Request.URL.Query().Get(name) }

// QueryNumber returns a parameter that is a whole number, or 0 if it is absent.
func (x *Exchange) QueryNumber(name string) (int, error) {
	text := x.Query(name)
	if text == "" {
		return 0, nil
	}
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fault.Invalid.Errorf("%s must be a whole number, not %.50q", name, text)
	}
	return int(number), nil
}

// QueryFlag returns a parameter that is true or false, or false if it is absent.
func (x *Exchange) QueryFlag(name string) (bool, error) {
	text := x.Query(name)
	switch text {
	case "", "false":
		return false, nil
	case "true":
		return true, nil
	default:
		return false, fault.Invalid.Errorf("%s must be true or false, not %.50q", name, text)
	}
}

// ParseVersion reads a version number.
func ParseVersion(text string) (int, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil || number == 0 {
		return 0, fault.Invalid.Errorf("%.50q is not a version: they count from 1", text)
	}
	return int(number), nil
}

// OptionalVersion is [ParseVersion], with 0 for no text.
func OptionalVersion(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	return ParseVersion(text)
}

// OptionalID reads an ID. Only for no text is that the nil one.
func OptionalID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(text)
	if text != "" && (err != nil || id == uuid.Nil) {
		return uuid.Nil, fault.Invalid.Errorf("%.50q is not an ID", text)
	}
	return id, nil
}
