package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// One page of a blame reads about this much, which takes a second or two.
const (
	blameVersions = 200
	blameBytes    = 256 << 20
)

// Blame is part of one resource's history, the newest first.
type Blame struct {
	Entries []BlameEntry
	// Next is the from of the following page, or 0 on the last.
	Next int
	// Trail is that of the following page.
	Trail checkpoint.Trail
	// Newest is the stack's newest version.
	Newest int
}

// A BlameEntry is a version that touched the resource, or that may have and cannot be read.
type BlameEntry struct {
	Version history.Version
	// Since is the version that it was compared with. If that is not the one before, any in between may be to blame.
	Since      int
	Changes    []checkpoint.ResourceChange
	Unreadable string
}

// Blame goes back from a version, or for 0 from the newest.
func (s *Service) Blame(
	ctx context.Context, caller auth.Caller, name stack.Name, trail checkpoint.Trail, from int,
) (Blame, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.CompareStates, lookup.Either(name), "one resource")
	if err != nil {
		return Blame{}, err
	}
	if trail.Text == "" {
		return Blame{}, fault.Invalid.Errorf("name a resource by its URN or address, its name or its ID")
	}
	walk := blameWalk{Blame: Blame{Trail: trail, Newest: found.Head.Number}}
	upTo := cmp.Or(from, found.Head.Number)
	for walk.Next == 0 {
		version, exists, err := history.Newest(ctx, s.db, found.Keys, upTo)
		if err != nil {
			return Blame{}, err
		}
		if !exists {
			walk.step(history.Version{}, checkpoint.Inventory{})
			break
		}
		inventory, err := s.states.Inventory(ctx, caller, found, version)
		if fault.IsDamage(err) {
			inventory.Opaque = fault.Message(err)
		} else if err != nil {
			return Blame{}, err
		}
		walk.step(version, inventory)
		upTo = version.Number - 1
	}
	slices.SortStableFunc(walk.Entries, func(a, b BlameEntry) int { return b.Version.Number - a.Version.Number })
	return walk.Blame, nil
}

// blameWalk holds one state at a time: the last that it could read.
type blameWalk struct {
	Blame
	newer     history.Version
	inventory checkpoint.Inventory
	versions  int
	bytes     int64
}

func (w *blameWalk) step(older history.Version, inventory checkpoint.Inventory) {
	if inventory.Opaque != "" {
		w.Entries = append(w.Entries, BlameEntry{Version: older, Since: older.Number - 1, Unreadable: inventory.Opaque})
		return
	}
	if w.versions > 0 {
		if changes := w.Trail.Back(w.inventory, inventory); len(changes) > 0 {
			w.Entries = append(w.Entries, BlameEntry{Version: w.newer, Since: older.Number, Changes: changes})
		}
		if w.versions >= blameVersions || w.bytes >= blameBytes {
			w.Next = older.Number
		}
	}
	w.newer = older
	w.inventory = inventory
	w.versions++
	w.bytes += older.State.Size
}
