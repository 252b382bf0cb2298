package checkpoint

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A PropertyChange is one value that differs. Before or After is nil where it is absent.
type PropertyChange struct {
	Path          string
	Before, After rawjson.Value
	// Note is set where the masks hide the difference.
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

// compare returns what differs between two objects, by paths such as a.b[0]["c d"].
func (c comparer) compare(before, after Values) []PropertyChange {
	changes := c.members(before.properties(), after.properties())
	for i, change := range changes {
		changes[i].Path = strings.TrimPrefix(change.Path, ".")
	}
	return changes
}

// properties returns what differs, by paths from these two properties down.
func (c comparer) properties(before, after *Property) (changes []PropertyChange) {
	switch {
	case before != nil && after != nil && (before.IsSecret() || after.IsSecret()):
		if note := noteOnMarked(before, after); note != "" {
			return []PropertyChange{masked(note)}
		}
	case before.is('{') && after.is('{'):
		changes = c.members(before, after)
		if len(changes) > 0 && (c.secrets().covers(before) || c.secrets().covers(after)) {
			return []PropertyChange{masked(NoteChanged)}
		}
	case before.is('[') && after.is('['):
		for i := range max(len(before.Children), len(after.Children)) {
			inside := c.properties(before.Item(i), after.Item(i))
			changes = append(changes, below("["+strconv.Itoa(i)+"]", inside)...)
		}
	case !Same(before, after):
		return []PropertyChange{c.secrets().change(before, after)}
	}
	return changes
}

func (c comparer) members(before, after *Property) (changes []PropertyChange) {
	for _, pair := range differingMembers(before, after) {
		if inside := c.properties(pair.before, pair.after); len(inside) > 0 {
			changes = append(changes, below(memberStep(c.secrets().HideName(pair.name())), inside)...)
		}
	}
	return changes
}

func below(step string, changes []PropertyChange) []PropertyChange {
	for i := range changes {
		changes[i].Path = step + changes[i].Path
	}
	return changes
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func memberStep(name string) string {
	if !plainName.MatchString(name) {
		return "[" + string(rawjson.Encode(name)) + "]"
	}
	return "." + name
}

// noteOnMarked is empty where nothing has changed.
func noteOnMarked(before, after *Property) Note {
	isSame := Same(before, after)
	switch {
	case isSame && (before.is('n') || after.is('n') || before.IsSecret() == after.IsSecret()):
		return ""
	case !before.IsSecret():
		return NoteNowSecret
	case !after.IsSecret():
		return NoteNotSecretNow
	case before.Secrecy == Ciphertext || after.Secrecy == Ciphertext:
		return NoteCiphertext
	}
	return NoteChanged
}

func masked(note Note) PropertyChange {
	return PropertyChange{Before: slices.Clone(maskJSON), After: slices.Clone(maskJSON), Note: note}
}

// change shows two values that differ. A value that is secret on one side is masked on both.
func (s secrets) change(before, after *Property) PropertyChange {
	if before != nil && after != nil && (s.covers(before) || s.covers(after)) {
		return masked(NoteChanged)
	}
	var change PropertyChange
	if before.is('"') && after.is('"') {
		shownBefore, shownAfter := s.HidePair(before.String(), after.String())
		change.Before = rawjson.Encode(shownBefore)
		change.After = rawjson.Encode(shownAfter)
	} else {
		change.Before = s.appendShown(nil, before)
		change.After = s.appendShown(nil, after)
	}
	if bytes.Equal(change.Before, change.After) {
		change.Note = NoteChanged
	}
	return change
}
