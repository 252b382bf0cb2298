package rawjson

import "slices"

// Rewrite visits each object in text that has the named member, at any depth. Where replace returns a value, that
// takes the place of the member's, which must not itself hold objects. All other bytes stay as they are.
func Rewrite(text Value, name string, replace func(*Object) Value) Value {
	type edit struct {
		start, end int
		value      Value
	}
	var edits []edit
	decoder := newDecoder(text)
	var walk func()
	walk = func() {
		switch decoder.PeekKind() {
		case '{':
			object := readObject(decoder, text, walk)
			if m := object.find(name); m != nil {
				if value := replace(object); value != nil {
					edits = append(edits, edit{m.offset, m.offset + len(m.value), value})
				}
			}
		case '[':
			for nextToken(decoder); decoder.PeekKind() != ']'; {
				walk()
			}
			nextToken(decoder)
		default:
			nextToken(decoder)
		}
	}
	walk()

	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	rewritten, done := make(Value, 0, len(text)), 0
	for _, e := range edits {
		rewritten, done = append(append(rewritten, text[done:e.start]...), e.value...), e.end
	}
	return append(rewritten, text[done:]...)
}
