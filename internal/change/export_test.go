package change

import (
	"maps"
	"slices"
)

// Ops returns every operation.
func Ops() []Op { return slices.Sorted(maps.Keys(table)) }
