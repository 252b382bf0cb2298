// Package rawjson reads and edits JSON without re-encoding it, so that big numbers, odd escapes and unknown members
// come through byte for byte.
package rawjson

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/statekeep/statekeep/internal/fault"
)

// maxDepth is how deeply a client's document may nest.
const maxDepth = 1000

// lenient accepts what the clients' own parsers accept, such as lone surrogates.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A Value is the text of one JSON value. It points into the document that it was read from.
// It is nil where the member was absent or null.
type Value []byte

// Unquoted returns the value of a string, and the JSON of anything else.
func (v Value) Unquoted() string {
	if len(v) == 0 || v[0] != '"' {
		return string(v)
	}
	text, _ := jsontext.AppendUnquote(nil, v) // The only error is bad UTF-8, which is replaced all the same.
	return string(text)
}

// Kept is a value read in two ways at once: the fields that we know, and its whole text.
type Kept[T any] struct {
	Fields T
	Text   Value
}

// keeper is what [Decode] fills with a piece of its input.
type keeper interface {
	read(*jsontext.Decoder) error
	keep(Value)
}

func (v *Value) read(decoder *jsontext.Decoder) error { return decoder.SkipValue() }
func (v *Value) keep(text Value)                      { *v = text }

func (k *Kept[T]) read(decoder *jsontext.Decoder) error {
	return json.UnmarshalDecode(decoder, &k.Fields)
}
func (k *Kept[T]) keep(text Value) { k.Text = text }

// Decode reads document into a T in one pass. Each [Value] and [Kept] in it shares the document's memory.
func Decode[T any](document []byte) (T, error) {
	keep := json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into keeper) error {
		start := decoder.InputOffset()
		if err := into.read(decoder); err != nil {
			return err
		}
		if text := between(document, start, decoder.InputOffset()); string(text) != "null" {
			into.keep(text)
		}
		return nil
	})
	var value T
	err := json.Unmarshal(document, &value, lenient, json.WithUnmarshalers(keep))
	return value, explain(err)
}

// Parse is [Decode] for a document from a client, which must also be an object within [maxDepth].
func Parse[T any](document []byte) (T, error) {
	if err := check(document); err != nil {
		var none T
		return none, err
	}
	return Decode[T](document)
}

func check(document []byte) error {
	decoder := newDecoder(document)
	for {
		token, err := decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return fault.Invalid.Errorf("the body is empty")
		case err != nil:
			return explain(err)
		case decoder.StackDepth() > maxDepth:
			return fault.Invalid.Errorf("the JSON nests deeper than the limit of %d levels", maxDepth)
		case decoder.StackDepth() > 0:
			continue
		case token.Kind() != '}':
			return fault.Invalid.Errorf("the JSON is not an object")
		}
		return nil
	}
}

// Find returns the first member at a path of names, or nil. It reads no further than that.
func Find(document []byte, path ...string) Value {
	decoder := newDecoder(document)
	for _, wanted := range path {
		if !enterMember(decoder, wanted) {
			return nil
		}
	}
	start := decoder.InputOffset()
	if decoder.SkipValue() != nil {
		return nil
	}
	return between(document, start, decoder.InputOffset())
}

// FirstName returns the name of the first member of an object, and whether text is an object that has one.
func FirstName(text Value) (string, bool) {
	if !bytes.HasPrefix(text, []byte("{")) {
		return "", false
	}
	decoder := newDecoder(text)
	_, _ = decoder.ReadToken() // This is the brace.
	name, err := decoder.ReadToken()
	if err != nil || name.Kind() != '"' {
		return "", false
	}
	return name.String(), true
}

func enterMember(decoder *jsontext.Decoder, wanted string) bool {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	for {
		name, err := decoder.ReadToken()
		if err != nil || name.Kind() != '"' {
			return false
		}
		if name.String() == wanted {
			return true
		}
		if decoder.SkipValue() != nil {
			return false
		}
	}
}

// Encode returns the JSON of a value of ours. It is not for types that can fail to encode.
func Encode[T any](value T) Value {
	text, err := json.Marshal(value, lenient, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}

// newDecoder reads document in place: jsontext does not copy from a bytes.Buffer.
func newDecoder(document []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(document), lenient)
}

// between returns the token or value that a decoder passed on its way from start to end.
func between(document []byte, start, end int64) Value {
	return bytes.TrimLeft(document[start:end:end], " \t\r\n,:")
}

// explain says where a document is wrong without quoting its values, which may be secret.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Invalid.Errorf("broken JSON: it ends too early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fault.Invalid.Errorf("broken JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		wanted := describe(meaning.GoType)
		return fault.Invalid.Errorf("the JSON value at %.200q should be %s", meaning.JSONPointer, wanted)
	}
	return fault.Invalid.Wrap(err, "broken JSON")
}

func describe(t reflect.Type) string {
	switch {
	case t == nil:
		return "of another type"
	case t == reflect.TypeFor[[]byte]():
		return "a base64 string"
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2026-01-02T03:04:05Z"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "an object"
	case t.Kind() == reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
