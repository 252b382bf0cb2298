// Package mutate makes the slips that a person makes when editing JSON, for holding one parser against another.
package mutate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Mutant is a document with one slip.
type Mutant struct {
	// Path is the JSON pointer of the slip, and Slip says what is there now.
	Path, Slip string
	Text       []byte
}

func (m Mutant) String() string { return m.Path + ": " + m.Slip }

// All returns the document with each value left out, repeated, misspelt, quoted, and of each other type, in turn.
func All(document string) ([]Mutant, error) {
	var root any
	if err := json.Unmarshal([]byte(document), &root); err != nil {
		return nil, err
	}
	var mutants []Mutant
	visit(root, "", func(path, slip string, whole any) {
		text, _ := json.Marshal(whole) // It came from JSON.
		mutants = append(mutants, Mutant{Path: path, Slip: slip, Text: text})
	})
	return mutants, nil
}

// visit calls emit with each mutant of a value.
func visit(value any, path string, emit func(path, slip string, mutant any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			without := maps.Clone(value)
			delete(without, name)
			emit(path+"/"+name, "left out", without)
			mutateChild(value[name], path+"/"+name, func(path, slip string, child any) {
				with := maps.Clone(value)
				with[name] = child
				emit(path, slip, with)
			})
		}
	case []any:
		for i, item := range value {
			at := fmt.Sprint(path, "/", i)
			emit(at, "left out", slices.Delete(slices.Clone(value), i, i+1))
			emit(at, "repeated", slices.Insert(slices.Clone(value), i, item))
			mutateChild(item, at, func(path, slip string, child any) {
				emit(path, slip, slices.Replace(slices.Clone(value), i, i+1, child))
			})
		}
	}
}

func mutateChild(child any, path string, emit func(path, slip string, mutant any)) {
	slips := []any{nil, 5, true, "word", []any{}, map[string]any{}}
	switch child := child.(type) {
	case string:
		slips = append(slips, strings.ToUpper(child), strings.Replace(child, "T", " ", 1), child+" ")
	case float64, bool:
		slips = append(slips, fmt.Sprint(child), -1, 0.5)
	}
	for _, slip := range slips {
		emit(path, fmt.Sprintf("%#v", slip), slip)
	}
	visit(child, path, emit)
}
