package adopt

import (
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/export/internal/stream"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// An overlap is what a stack in the store has of a source's history already.
type overlap struct {
	// head is the stack's head before the import.
	head history.Version
	// known has the source's keys for the stack's versions.
	known map[string]bool
	// firstNew is the index of the source's first entry that is new to the stack.
	firstNew int
	// unrelated is set if the source no longer has any of the updates that were adopted from it.
	unrelated bool
}

// findOverlap compares a stack's versions with the index of the source at a place. It fails if the source has something
// new, and the stack has a head that did not come from that source.
func findOverlap(row stack.Row, versions []history.Version, place string, index []stream.Mark) (overlap, error) {
	o := overlap{known: map[string]bool{}}
	var lastAdopted history.Version
	adoptedUpdates := false
	for _, v := range versions {
		if v.ID == row.Head.ID {
			o.head = v
		}
		if v.Source == nil {
			continue
		}
		o.known[v.Source.Key] = true
		if v.Refused {
			continue
		}
		lastAdopted = v
		if v.Number > 0 && v.Kind != history.KindImport {
			adoptedUpdates = true
		}
	}
	if len(index) == 0 {
		return o, nil
	}

	// The current entry is new even if it is known: the source may have gone back to an earlier state.
	o.firstNew = len(index) - 1
	for o.firstNew > 0 && !o.known[index[o.firstNew-1].Key] {
		o.firstNew--
	}
	current := index[len(index)-1].Key
	o.unrelated = adoptedUpdates && o.firstNew == 0 && !o.known[current]

	if row.Head.Number == 0 { // The stack has no state that could conflict.
		if o.known[current] {
			o.firstNew = len(index)
		}
		return o, nil
	}
	if lastAdopted.Source == nil {
		return o, fault.Conflict.Errorf(
			"a stack of that name is here already, with a history of its own: rename or remove one of them")
	}
	samePlace := lastAdopted.Source.Place == place
	sameEntry := lastAdopted.Source.Key == current
	// Where a source's history has been pruned, the key of its current entry is the digest of the state.
	sameState := string(lastAdopted.State.Digest) == current
	olderCopy := !samePlace && o.known[current]
	switch {
	case sameEntry || sameState || olderCopy:
		o.firstNew = len(index)
	case !samePlace && o.firstNew == 0:
		return o, fault.Conflict.Errorf(
			"a stack of that name is here already, and came from %s", lastAdopted.Source.Place)
	case lastAdopted.ID != row.Head.ID:
		return o, fault.Conflict.Errorf("it has changed both here and there since version %d: "+
			"to take the source's state, pull or export it there and run `statekeep import %s FILE`",
			lastAdopted.Number, row.Name)
	}
	return o, nil
}

// checkContinues fails if the entry is of another stack than the one that was adopted from the same place. Only a
// source without version numbers needs this.
func (o overlap) checkContinues(tool stack.Tool, entry stream.Entry, isCurrent bool) error {
	if o.head.Number == 0 || entry.Version.Number > 0 || entry.Version.Refused {
		return nil
	}
	madeAnew := isCurrent && entry.Version.Kind == history.KindCreate
	if tool == stack.Pulumi && (o.unrelated || madeAnew) {
		return fault.Conflict.Errorf(
			"it shares no history with the stack here, so it was pruned or made anew there: rename one of them")
	}
	here := o.head.Terraform
	if here == nil || !isCurrent {
		return nil
	}
	state, err := tfstate.Parse(entry.State)
	if err != nil {
		return err
	}
	if there := state.Summary(); !there.SharesLineageWith(here.Summary) || there.Serial < here.Serial {
		return fault.Conflict.Errorf("its state (lineage %q, serial %d) does not follow from the one here (%q, %d): "+
			"if it is meant to replace that, use `statekeep import`",
			there.Lineage, there.Serial, here.Lineage, here.Serial)
	}
	return nil
}
