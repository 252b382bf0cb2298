package rawjson

// Fold builds a T for text from those of its members or items, in one pass. A member's name goes with it; an item's
// is empty. It takes only text that has been through [Decode].
func Fold[T any](text Value, build func(name string, text Value, children []T) T) T {
	decoder := newDecoder(text)
	var read func(name string) T
	read = func(name string) T {
		start := decoder.InputOffset()
		var children []T
		switch nextToken(decoder).Kind() {
		case '{':
			for decoder.PeekKind() != '}' {
				children = append(children, read(nextToken(decoder).String()))
			}
			nextToken(decoder)
		case '[':
			for decoder.PeekKind() != ']' {
				children = append(children, read(""))
			}
			nextToken(decoder)
		default:
		}
		return build(name, between(text, start, decoder.InputOffset()), children)
	}
	return read("")
}
