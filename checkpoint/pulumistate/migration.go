package pulumistate

import (
	"errors"
	"fmt"
)

// migration is the part of an entry that rebuilds the base in the middle of an update.
type migration struct {
	// Layout is the new base. Base resources that it does not name vanish.
	Layout []struct {
		BaseIndex  *int `json:"baseIndex"`
		StateIndex *int `json:"stateIndex"`
	} `json:"layout"`
	States      []resource `json:"states"`
	BasePatches []struct {
		Index int      `json:"index"`
		State resource `json:"state"`
	} `json:"baseStatePatches"`
	NewPatches []struct {
		OperationID int64    `json:"operationID"`
		State       resource `json:"state"`
	} `json:"newStatePatches"`
}

// validateMigration checks what can be checked without the base.
func (m migration) validateMigration() error {
	if len(m.States) == 0 || hasNull(m.States) {
		return errors.New("the migration inserts no state, or a null one")
	}
	kept := map[int]bool{}
	inserted := map[int]bool{}
	for i, item := range m.Layout {
		index := item.BaseIndex
		placed := kept
		if index == nil {
			index = item.StateIndex
			placed = inserted
		}
		switch {
		case (item.BaseIndex == nil) == (item.StateIndex == nil):
			return fmt.Errorf("layout item %d needs either baseIndex or stateIndex", i)
		case *index < 0 || (item.StateIndex != nil && *index >= len(m.States)):
			return fmt.Errorf("layout item %d is out of range", i)
		case placed[*index]:
			return fmt.Errorf("layout item %d repeats an earlier one", i)
		}
		placed[*index] = true
	}
	if len(inserted) != len(m.States) {
		return errors.New("the layout leaves out a state that the migration inserts")
	}
	for _, patch := range m.BasePatches {
		if !kept[patch.Index] || patch.State.Text == nil {
			return fmt.Errorf("the patch of base resource %d has no state, or no place in the layout", patch.Index)
		}
	}
	for _, patch := range m.NewPatches {
		if patch.State.Text == nil {
			return fmt.Errorf("the patch of operation %d has no state", patch.OperationID)
		}
	}
	return nil
}

// migrate applies a migration even where its result is unsound. The CLI has gone on from that result, so later
// entries make sense only on top of it, and the version will be flagged if it stays unsound.
func (r *replayer) migrate(m migration) error {
	layout := make([]*slot, len(m.Layout))
	for i, item := range m.Layout {
		switch {
		case item.StateIndex != nil:
			layout[i] = &slot{resource: m.States[*item.StateIndex]}
		case *item.BaseIndex >= len(r.old):
			return fmt.Errorf("the migration keeps base resource %d, and the base has %d", *item.BaseIndex, len(r.old))
		default:
			layout[i] = r.old[*item.BaseIndex]
		}
	}
	for _, patch := range m.BasePatches {
		patched := r.old[patch.Index]
		patched.resource = patch.State
		patched.superseded = false
	}
	for _, patch := range m.NewPatches {
		r.withNew(&patch.OperationID, func(s *slot) { *s = slot{resource: patch.State, dropped: s.dropped} })
	}
	r.old = layout
	return nil
}
