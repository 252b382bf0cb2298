package mask

import "strings"

// A depth is how far inside a document a mapping lies.
type depth struct{ brackets, indent int }

func (d depth) exceeds(other depth) bool {
	return d.brackets > other.brackets || (d.brackets == other.brackets && d.indent > other.indent)
}

// A pairName is the telltale first half of {name: DB_PASSWORD, value: …}, or the key of {value: …, type: string}.
type pairName struct {
	text string
	// stem begins both keys in a flat map, as "environment.0." does.
	stem  string
	depth depth
}

// pairNames are the names whose values have not come yet, with the innermost last.
type pairNames []pairName

// note keeps a field that is the name of a secret pair.
func (names *pairNames) note(key, value string, at depth) {
	if stem, isName := stemOf(key, "name"); isName && IsTelltale(value) {
		*names = append(*names, pairName{text: value, stem: stem, depth: at})
	}
}

// resolve returns the pair's name for the key of a pair's value, and any other key as it is.
func (names *pairNames) resolve(key string, at depth) string {
	last := len(*names) - 1
	if last < 0 {
		return key
	}
	name := (*names)[last]
	stem, isValue := stemOf(key, "value")
	if !isValue || stem != name.stem || at != name.depth {
		return key
	}
	*names = (*names)[:last]
	return name.text
}

// leave forgets the names of the mappings that end where the document comes back to a depth.
func (names *pairNames) leave(to depth) {
	for last := len(*names) - 1; last >= 0 && (*names)[last].depth.exceeds(to); last-- {
		*names = (*names)[:last]
	}
}

// stemOf returns what comes before the last part of a dotted key, and whether that part is the wanted one.
func stemOf(key, wanted string) (string, bool) {
	cut := len(key) - len(wanted)
	if cut < 0 || (cut > 0 && key[cut-1] != '.') {
		return "", false
	}
	return key[:cut], strings.EqualFold(key[cut:], wanted)
}
