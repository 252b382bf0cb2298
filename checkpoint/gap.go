package checkpoint

import "slices"

// An Orphan is something in a cloud that a state no longer knows.
type Orphan struct {
	Label
	// Successor is the ID that the state has at this address instead, if any.
	Successor string
	// Place is set where the successor is in another, and so may have the same ID.
	Place string
}

// Orphans returns the cloud resources that would be left unmanaged if after took the place of before.
func Orphans(before, after Inventory) (orphans []Orphan) {
	if after.Opaque != "" {
		return nil
	}
	secrets := lazySecretsOf(before, after)
	m := match(before, after, sameRole)
	for i, old := range before.Resources {
		partner := m.partner(i)
		if old.Kind == Cloud && (partner == nil || partner.replaces(old)) {
			orphans = append(orphans, secrets().orphan(old, partner))
		}
	}
	return orphans
}

func (s secrets) orphan(old Resource, successor *Resource) Orphan {
	orphan := Orphan{Label: s.label(old)}
	if successor == nil {
		return orphan
	}
	orphan.Successor = s.label(*successor).ID
	if old.Place.isElsewhere(successor.Place) {
		orphan.Place = s.Hide(old.Place.String())
	}
	return orphan
}

// A Gap is what an earlier state had and the current one lacks.
type Gap struct {
	// Missing holds the indices of the earlier state's resources that can be put back, in order.
	Missing []int
	// Displaced are missing too, but their addresses are in use: whatever is there now is later work.
	Displaced []Orphan
	// Namesakes maps the address of each other missing resource to that of a new one with its name and ID. The types
	// differ, but the two may be one thing, which the next run would delete if the state had both.
	Namesakes map[string]string
	// Readdressed maps the earlier address of each renamed resource to its present one.
	Readdressed map[string]string
}

// GapBetween compares an earlier state with the current one.
func GapBetween(earlier, current Inventory) Gap {
	gap := Gap{Namesakes: map[string]string{}, Readdressed: map[string]string{}}
	secrets := lazySecretsOf(earlier, current)
	occupants := map[string]*Resource{}
	for j, r := range current.Resources {
		if !r.IsOldCopy {
			occupants[r.Address] = &current.Resources[j]
		}
	}
	m := match(earlier, current, sameThing)
	certain := slices.Clone(m.partners)
	m.matchBy(func(r Resource) identity { return byID(r, r.Name) })
	for i, old := range earlier.Resources {
		partner := m.partner(i)
		occupant := occupants[old.Address]
		switch {
		case partner != nil && certain[i] == unmatched && old.Kind != Unmanaged:
			gap.Namesakes[old.Address] = partner.Address
		case partner == nil && (occupant == nil || old.IsOldCopy):
			gap.Missing = append(gap.Missing, i)
		case partner == nil && old.Kind != Unmanaged:
			gap.Displaced = append(gap.Displaced, secrets().orphan(old, occupant))
		case partner != nil && occupant == nil && partner.Address != old.Address:
			gap.Readdressed[old.Address] = partner.Address
		}
	}
	return gap
}
