package rawjson

import "github.com/go-json-experiment/json/jsontext"

// Rewrite visits each object in text that has the named member, at any depth, inner ones first. Where replace returns
// a value, that takes the place of the object. All other bytes stay as they are.
func Rewrite(text Value, name string, replace func(*Object) Value) Value {
	r := rewriter{text: text, name: name, replace: replace, decoder: newDecoder(text)}
	r.visitValue()
	if len(r.edits) == 0 {
		return text
	}
	rewritten := make(Value, 0, len(text))
	copied := 0
	for _, e := range r.edits {
		rewritten = append(rewritten, text[copied:e.start]...)
		rewritten = append(rewritten, e.value...)
		copied = e.end
	}
	return append(rewritten, text[copied:]...)
}

type rewriter struct {
	text    Value
	name    string
	replace func(*Object) Value
	decoder *jsontext.Decoder
	edits   []edit
}

// An edit puts value in place of text[start:end].
type edit struct {
	start, end int
	value      Value
}

func (r *rewriter) visitValue() {
	switch r.decoder.PeekKind() {
	case '{':
		r.visitObject()
	case '[':
		nextToken(r.decoder)
		for r.decoder.PeekKind() != ']' {
			r.visitValue()
		}
		nextToken(r.decoder)
	default:
		nextToken(r.decoder)
	}
}

func (r *rewriter) visitObject() {
	start := r.decoder.InputOffset()
	editsBefore := len(r.edits)
	object := readObject(r.decoder, r.text, r.visitValue)
	if object.find(r.name) == nil {
		return
	}
	value := r.replace(object)
	if value == nil {
		return
	}
	end := r.decoder.InputOffset()
	size := len(between(r.text, start, end))
	// Replacing the object discards the edits inside it.
	r.edits = append(r.edits[:editsBefore], edit{start: int(end) - size, end: int(end), value: value})
}

// ObjectsWith returns each object in text that has the named member, at any depth, inner ones first.
func ObjectsWith(text Value, name string) (objects []*Object) {
	type openObject struct {
		start   int64
		hasName bool
	}
	var open []openObject
	for decoder := newDecoder(text); ; {
		start := decoder.InputOffset()
		within, tokens := decoder.StackIndex(decoder.StackDepth())
		switch token := nextToken(decoder); {
		case token.Kind() == '{':
			open = append(open, openObject{start: start})
		case token.Kind() == '}':
			if closed := open[len(open)-1]; closed.hasName {
				objects = append(objects, Members(between(text, closed.start, decoder.InputOffset())))
			}
			open = open[:len(open)-1]
		case within == '{' && tokens%2 == 0 && token.String() == name:
			open[len(open)-1].hasName = true
		}
		if decoder.StackDepth() == 0 {
			return objects
		}
	}
}
