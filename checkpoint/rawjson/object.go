package rawjson

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// An Object is a JSON object's members, in their order and with their text untouched.
type Object struct{ members []member }

type member struct {
	name   string
	quoted Value // the name as it was written
	value  Value
	pieces Pieces // in place of value
}

// Pieces are a value's text in parts, so that a large one is copied once however deep it lies. Nil is no value.
type Pieces []Value

// Members splits an object. It takes only text that has been through [Decode]; nil gives an empty object.
func Members(text Value) *Object {
	if text == nil {
		return &Object{}
	}
	decoder := newDecoder(text)
	return readObject(decoder, text, func() { mustRead(decoder.SkipValue()) })
}

func readObject(decoder *jsontext.Decoder, text Value, passValue func()) *Object {
	object := &Object{}
	nextToken(decoder)
	for decoder.PeekKind() != '}' {
		start := decoder.InputOffset()
		name := nextToken(decoder).String()
		middle := decoder.InputOffset()
		passValue()
		object.members = append(object.members, member{
			name:   name,
			quoted: between(text, start, middle),
			value:  between(text, middle, decoder.InputOffset()),
		})
	}
	nextToken(decoder)
	return object
}

func nextToken(decoder *jsontext.Decoder) jsontext.Token {
	token, err := decoder.ReadToken()
	mustRead(err)
	return token
}

func mustRead(err error) {
	if err != nil {
		panic("rawjson: text that was not decoded first: " + explain(err).Error())
	}
}

// find returns the last member of that name, which is the one that the clients' parsers keep.
func (o *Object) find(name string) *member {
	for i := range slices.Backward(o.members) {
		if o.members[i].name == name {
			return &o.members[i]
		}
	}
	return nil
}

// Empty reports whether the object has no members.
func (o *Object) Empty() bool { return len(o.members) == 0 }

// Get returns a member's value, or nil. A value that was set in pieces is empty until [Object.Text] has joined them,
// and then points into the joined text.
func (o *Object) Get(name string) Value {
	if m := o.find(name); m != nil {
		return m.value
	}
	return nil
}

// Set replaces a member's value or adds the member. A nil value removes it.
func (o *Object) Set(name string, value Value) *Object {
	switch m := o.find(name); {
	case value == nil:
		o.members = slices.DeleteFunc(o.members, func(m member) bool { return m.name == name })
	case m != nil:
		m.value = value
		m.pieces = nil
	default:
		o.members = append(o.members, member{name: name, quoted: Encode(name), value: value})
	}
	return o
}

// SetPieces is Set for a value in pieces.
func (o *Object) SetPieces(name string, pieces Pieces) *Object {
	if pieces == nil {
		return o.Set(name, nil)
	}
	o.Set(name, Value{})
	o.find(name).pieces = pieces
	return o
}

// Text joins the members again.
func (o *Object) Text() Value {
	size := len("{}")
	for _, m := range o.members {
		size += len(m.quoted) + len(":,") + len(m.value)
		for _, piece := range m.pieces {
			size += len(piece)
		}
	}
	text := append(make(Value, 0, size), '{')
	for i, m := range o.members {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, m.quoted...)
		text = append(text, ':')
		start := len(text)
		text = append(text, m.value...)
		for _, piece := range m.pieces {
			text = append(text, piece...)
		}
		if m.pieces != nil {
			o.members[i].value = slices.Clip(text[start:])
			o.members[i].pieces = nil
		}
	}
	return append(text, '}')
}

var comma = Value(",")

// Pieces is Text without the copy.
func (o *Object) Pieces() Pieces {
	pieces := Pieces{Value("{")}
	for i, m := range o.members {
		if i > 0 {
			pieces = append(pieces, comma)
		}
		pieces = append(pieces, m.quoted, Value(":"), m.value)
		pieces = append(pieces, m.pieces...)
	}
	return append(pieces, Value("}"))
}

// Array joins the items' texts into an array. No items give nil, which [Object.Set] leaves out.
func Array[T any](items []Kept[T]) Value { return slices.Concat(ArrayPieces(items)...) }

// ArrayPieces is Array without the copy.
func ArrayPieces[T any](items []Kept[T]) Pieces {
	if len(items) == 0 {
		return nil
	}
	pieces := append(make(Pieces, 0, 2*len(items)+1), Value("["))
	for _, item := range items {
		pieces = append(pieces, item.Text, comma)
	}
	pieces[len(pieces)-1] = Value("]")
	return pieces
}
