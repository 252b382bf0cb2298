package rawjson

// Rewrite visits each object in text that has the named member, at any depth, inner ones first. Where replace returns
// a value, that takes the place of the object. All other bytes stay as they are.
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
			start, outer := decoder.InputOffset(), len(edits)
			if object := readObject(decoder, text, walk); object.find(name) != nil {
				if value, end := replace(object), decoder.InputOffset(); value != nil {
					edits = append(edits[:outer], edit{int(end) - len(between(text, start, end)), int(end), value})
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

	if len(edits) == 0 {
		return text
	}
	rewritten, done := make(Value, 0, len(text)), 0
	for _, e := range edits {
		rewritten, done = append(append(rewritten, text[done:e.start]...), e.value...), e.end
	}
	return append(rewritten, text[done:]...)
}
