package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/journal"
)

// An Image is what many records add up to. A recovery makes a catalog equal to one. The zero Image is empty.
type Image struct {
	// Store has the edits that lead from an empty store to the present one.
	Store   []*Store
	Audit   []audit.Entry
	Retired []history.Garbage

	stacks map[uuid.UUID]*Whole
	added  int
}

// A Whole is all of one stack: each of its versions and updates.
type Whole struct {
	Stack
	// Removed are the versions that retention or a purge took. Their objects may still be in the blobs.
	Removed []history.SealedVersion
	// abandoned are the updates that were forgotten or purged. Their objects too may still be in the blobs.
	abandoned []journal.Edit
	// changed orders the stacks by their last records.
	changed int
	// updateAt has each update's place in Updates.
	updateAt map[uuid.UUID]int
}

// Add adds the next record. It does not fail, so that [Capture] can call it.
func (i *Image) Add(r Record) error {
	i.Audit = append(i.Audit, r.Audit...)
	i.Retired = append(i.Retired, r.Retired...)
	if r.Store != nil {
		i.Store = append(i.Store, r.Store)
	}
	if r.Stack == nil {
		return nil
	}
	if i.stacks == nil {
		i.stacks = map[uuid.UUID]*Whole{}
	}
	whole := i.stacks[r.Stack.Row.ID]
	if whole == nil {
		whole = &Whole{updateAt: map[uuid.UUID]int{}}
		i.stacks[r.Stack.Row.ID] = whole
	}
	i.added++
	whole.changed = i.added
	whole.add(r.Stack)
	return nil
}

// Stack returns one stack, or nil.
func (i *Image) Stack(id uuid.UUID) *Whole { return i.stacks[id] }

// Stacks returns every stack, purged ones too, the one that changed last first.
func (i *Image) Stacks() []*Whole {
	return slices.SortedFunc(maps.Values(i.stacks), func(a, b *Whole) int { return b.changed - a.changed })
}

func (w *Whole) add(next *Stack) {
	if next.Purged {
		w.Removed = append(w.Removed, w.Versions...)
		w.abandoned = append(w.abandoned, w.Updates...)
		w.Stack = Stack{Row: next.Row, Keys: w.Keys, Purged: true}
		clear(w.updateAt)
		return
	}
	w.Purged = false // A restore can bring a purged stack back.
	w.Row = next.Row
	w.Keys = next.Keys
	w.Lock = next.Lock
	w.Broken = cmp.Or(next.Broken, w.Broken)
	w.drop(next.Dropped)
	w.Versions = append(w.Versions, next.Versions...)
	w.amend(next.Amended)
	w.forget(next.Forgotten)
	for _, edit := range next.Updates {
		w.edit(edit)
	}
}

func (w *Whole) amend(amended *history.SealedVersion) {
	if amended == nil {
		return
	}
	for at, version := range slices.Backward(w.Versions) {
		if version.ID == amended.ID {
			w.Versions[at] = *amended
			return
		}
	}
}

func (w *Whole) drop(ids []uuid.UUID) {
	if len(ids) == 0 {
		return
	}
	dropped := setOf(ids)
	w.Versions = slices.DeleteFunc(w.Versions, func(v history.SealedVersion) bool {
		if dropped[v.ID] {
			w.Removed = append(w.Removed, v)
		}
		return dropped[v.ID]
	})
}

func (w *Whole) forget(ids []uuid.UUID) {
	if len(ids) == 0 {
		return
	}
	forgotten := setOf(ids)
	w.Updates = slices.DeleteFunc(w.Updates, func(e journal.Edit) bool {
		if forgotten[e.Update.ID] {
			w.abandoned = append(w.abandoned, e)
		}
		return forgotten[e.Update.ID]
	})
	clear(w.updateAt)
	for at, edit := range w.Updates {
		w.updateAt[edit.Update.ID] = at
	}
}

func (w *Whole) edit(next journal.Edit) {
	next.Release = uuid.Nil // The catalog that is replaced may have had any other object.
	at, known := w.updateAt[next.Update.ID]
	if !known {
		w.updateAt[next.Update.ID] = len(w.Updates)
		w.Updates = append(w.Updates, next)
		return
	}
	if next.Request == nil && !next.DropJournal {
		next.Request = w.Updates[at].Request
	}
	w.Updates[at] = next
}

// LockingUpdate returns the update that holds the stack's lock, or nil.
func (w *Whole) LockingUpdate() *journal.Update {
	for at, edit := range w.Updates {
		if w.Lock != nil && w.Lock.ID == edit.Update.ID.String() {
			return &w.Updates[at].Update
		}
	}
	return nil
}

func setOf(ids []uuid.UUID) map[uuid.UUID]bool {
	set := make(map[uuid.UUID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
