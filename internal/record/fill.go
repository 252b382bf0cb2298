package record

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
)

// Fill gives the image's stacks the keys and versions that they should have, and that only other has intact. It
// reports whether there were any.
func (i *Image) Fill(other *Image, ring encryption.Detached) bool {
	filled := false
	for id, whole := range i.stacks {
		if source := other.stacks[id]; source != nil && whole.fill(source, ring, whole.Row.Head.Number) {
			filled = true
		}
	}
	return filled
}

// Restore is [Image.Fill] from records that were lost for a while. They can also bring a whole stack, or a new head.
func (i *Image) Restore(returned *Image, ring encryption.Detached) {
	for id, source := range returned.stacks {
		whole := i.stacks[id]
		switch {
		case source.Purged:
		case whole == nil:
			_ = i.Add(Record{Stack: &Stack{Row: source.Row, Keys: source.Keys, Versions: source.Versions}})
			i.stacks[id].changed = 0 // Any other stack has a better claim to its name.
		default:
			whole.fill(source, ring, source.Row.Head.Number)
			if source.Row.Head.Number > whole.Row.Head.Number {
				whole.Row.Head = source.Row.Head
			}
		}
	}
}

// Lacks reports whether other has a stack that the image knows nothing of.
func (i *Image) Lacks(other *Image) bool {
	return slices.ContainsFunc(other.Stacks(), func(w *Whole) bool { return !w.Purged && i.stacks[w.Row.ID] == nil })
}

func (w *Whole) fill(source *Whole, ring encryption.Detached, upTo int) bool {
	if w.Purged || source.Purged {
		return false
	}
	filled := w.fillKeys(source.Keys)
	at := make(map[uuid.UUID]int, len(w.Versions))
	for i, version := range w.Versions {
		at[version.ID] = i
	}
	keys := w.keys(ring)
	var lacking []history.SealedVersion
	for _, version := range source.Versions {
		i, present := at[version.ID]
		if present && bytes.Equal(w.Versions[i].Metadata, version.Metadata) {
			continue
		}
		opened, err := history.Unseal(keys, version)
		switch {
		case err != nil:
		case present:
			// Metadata that differs and opens has been amended.
			if _, damage := history.Unseal(keys, w.Versions[i]); damage != nil {
				w.Versions[i] = version
				filled = true
			}
		case w.shouldHave(opened.Version, upTo):
			lacking = append(lacking, version)
		}
	}
	// They go first, so that a version which has taken one's number since stands.
	w.Versions = append(lacking, w.Versions...)
	return filled || len(lacking) > 0
}

func (w *Whole) fillKeys(source []encryption.WrappedKey) bool {
	if len(w.Keys) >= len(source) && reflect.DeepEqual(w.Keys[:len(source)], source) {
		return false
	}
	isInSource := func(key encryption.WrappedKey) bool { return int(key.Generation) <= len(source) }
	w.Keys = slices.Concat(source, slices.DeleteFunc(w.Keys, isInSource))
	return true
}

// shouldHave leaves out what retention may have taken.
func (w *Whole) shouldHave(v history.Version, upTo int) bool {
	isKept := v.Number >= w.Row.CompleteFrom || slices.Contains(w.Row.Pins, v.Number)
	return !v.Refused && v.Number <= upTo && isKept
}
