package checkpoint

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A Diff is what differs between two states. It holds no secret, and shares no memory with them.
type Diff struct {
	// Resources are in the order of their addresses.
	Resources []ResourceChange
	Outputs   []PropertyChange
	// Opaque says why the states could not be compared, if that is so.
	Opaque string
}

// An Action is what happened to a resource.
type Action string

// Only Changed comes with properties.
const (
	Added   Action = "added"
	Removed Action = "removed"
	Changed Action = "changed"
)

// A ResourceChange is one resource that differs.
type ResourceChange struct {
	Label
	Action     Action
	Properties []PropertyChange
}

// A PropertyChange is one value that differs. Before or After is nil where it is absent.
type PropertyChange struct {
	Path          string
	Before, After rawjson.Value
	// Note is set where both are masked.
	Note Note
}

// A Note says as much as may be said of a secret.
type Note string

// NoteCiphertext is for a secret that only its client can open. Its value may well be the same.
const (
	NoteChanged      Note = "secret changed"
	NoteCiphertext   Note = "ciphertext differs"
	NoteNowSecret    Note = "became secret"
	NoteNotSecretNow Note = "no longer secret"
)

// Compare returns the difference between two states, in which the order of resources counts for nothing.
func Compare(before, after Inventory) Diff {
	if why := cmp.Or(before.Opaque, after.Opaque); why != "" {
		return Diff{Opaque: why}
	}
	var diff Diff
	kept := make([]bool, len(after.Resources))
	for i, partner := range match(before.Resources, after.Resources, exactly, byAddress) {
		old := before.Resources[i]
		if partner == unmatched {
			diff.Resources = append(diff.Resources, ResourceChange{Label: old.Label(), Action: Removed})
			continue
		}
		kept[partner] = true
		if changes := compareResources(old, after.Resources[partner]); len(changes) > 0 {
			diff.Resources = append(diff.Resources, ResourceChange{after.Resources[partner].Label(), Changed, changes})
		}
	}
	for j, r := range after.Resources {
		if !kept[j] {
			diff.Resources = append(diff.Resources, ResourceChange{Label: r.Label(), Action: Added})
		}
	}
	slices.SortStableFunc(diff.Resources, func(a, b ResourceChange) int {
		return strings.Compare(a.Address, b.Address)
	})
	diff.Outputs = compareProperties(nil, "", before.outputs(), after.outputs())
	return diff
}

// Same reports whether two properties are known to have one value.
func Same(a, b *Property) bool { return len(compareProperties(nil, "", a, b)) == 0 }

func (v Inventory) outputs() *Property {
	if v.Outputs == nil {
		return ReadProperty(nil)
	}
	return v.Outputs()
}

func compareResources(before, after Resource) []PropertyChange {
	if before.Provider == after.Provider && bytes.Equal(before.Text, after.Text) {
		return nil
	}
	return compareProperties(nil, "", before.Properties(), after.Properties())
}

// compareProperties appends to changes what differs at path or below.
func compareProperties(changes []PropertyChange, path string, before, after *Property) []PropertyChange {
	if before == nil || after == nil || (before.Secrecy == Plain && after.Secrecy == Plain) {
		return compareValues(changes, path, before, after)
	}
	// A value that is secret on one side is masked on both.
	note := NoteChanged
	switch {
	case before.Secrecy == Plain:
		note = NoteNowSecret
	case after.Secrecy == Plain:
		note = NoteNotSecretNow
	case len(compareValues(nil, "", before, after)) == 0:
		return changes
	case before.Secrecy == Ciphertext || after.Secrecy == Ciphertext:
		note = NoteCiphertext
	}
	return append(changes, PropertyChange{path, rawjson.Encode(Mask), rawjson.Encode(Mask), note})
}

func compareValues(changes []PropertyChange, path string, before, after *Property) []PropertyChange {
	switch {
	case before.is('{') && after.is('{'):
		for _, pair := range differingMembers(before, after) {
			changes = compareProperties(changes, memberPath(path, pair.name()), pair.before, pair.after)
		}
	case before.is('[') && after.is('['):
		for i := range max(len(before.Children), len(after.Children)) {
			changes = compareProperties(changes, path+"["+strconv.Itoa(i)+"]", before.Item(i), after.Item(i))
		}
	case before == nil || after == nil || !sameScalar(before, after):
		change := PropertyChange{Path: path, Before: before.appendShown(nil), After: after.appendShown(nil)}
		changes = append(changes, change)
	}
	return changes
}

// A memberPair is the members of one name in two objects. One of the two may be absent.
type memberPair struct{ before, after *Property }

func (p memberPair) name() string { return cmp.Or(p.before, p.after).Name }

// differingMembers pairs the members of two objects by name, in order, and leaves out pairs that are plainly the same.
func differingMembers(before, after *Property) []memberPair {
	byName := make(map[string]memberPair, len(before.Children))
	for _, child := range before.Children {
		byName[child.Name] = memberPair{before: child}
	}
	for _, child := range after.Children {
		byName[child.Name] = memberPair{before: byName[child.Name].before, after: child}
	}
	var pairs []memberPair
	for _, pair := range byName {
		if !identical(pair.before, pair.after) {
			pairs = append(pairs, pair)
		}
	}
	slices.SortFunc(pairs, func(a, b memberPair) int { return strings.Compare(a.name(), b.name()) })
	return pairs
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func memberPath(path, name string) string {
	if !plainName.MatchString(name) {
		return path + "[" + string(rawjson.Encode(name)) + "]"
	}
	return strings.TrimPrefix(path+"."+name, ".")
}
