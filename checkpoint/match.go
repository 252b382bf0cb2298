package checkpoint

import "slices"

// An identity is one way to recognise a resource in another state. Its zero value recognises nothing.
type identity struct{ place, id string }

func exactly(r Resource) identity   { return identity{r.Address, r.ID} }
func byAddress(r Resource) identity { return identity{place: r.Address} }

// sameThing has the ways to follow one thing in a cloud when it gets another name, parent or type.
var sameThing = []func(Resource) identity{
	exactly,
	func(r Resource) identity { return byID(r, r.Type) },
	func(r Resource) identity { return byID(r, r.Birthmark) },
	func(r Resource) identity { return byID(r, r.Name) },
}

// sameRole also matches a resource with its replacement at the same address.
var sameRole = append(slices.Clip(sameThing), byAddress)

// byID needs a second trait, since an ID alone is not unique: a bucket's policy has the ID of the bucket.
func byID(r Resource, trait string) identity {
	id := r.ID
	if IsPlaceholder(id) && r.Birthmark != "" {
		id += r.Birthmark
	}
	if !r.Real || trait == "" || IsPlaceholder(id) {
		return identity{}
	}
	return identity{trait, id}
}

// IsPlaceholder reports whether id is one that providers give to every resource of a type, as to a random password.
func IsPlaceholder(id string) bool { return slices.Contains([]string{"", "-", "none", "static"}, id) }

const unmatched = -1

// match returns, for each resource of before, its index in after. The ways are tried in order, and no resource of
// after is matched twice.
func match(before, after []Resource, ways ...func(Resource) identity) []int {
	taken := make([]bool, len(after))
	partners := make([]int, len(before))
	for i := range partners {
		partners[i] = unmatched
	}
	for _, identify := range ways {
		if !slices.Contains(partners, unmatched) {
			break
		}
		free := map[identity][]int{}
		for j, r := range after {
			if taken[j] {
				continue
			}
			if key := identify(r); key != (identity{}) {
				free[key] = append(free[key], j)
			}
		}
		for i, r := range before {
			if partners[i] != unmatched {
				continue
			}
			key := identify(r)
			if candidates := free[key]; len(candidates) > 0 {
				partners[i] = candidates[0]
				taken[candidates[0]] = true
				free[key] = candidates[1:]
			}
		}
	}
	return partners
}

// A Loss says how many of a state's real resources another lacks. Its JSON is stored format.
type Loss struct {
	Dropped int `json:"dropped"`
	Of      int `json:"of"`
}

// Lost counts the real resources of before that after has neither at their address nor with their ID. It is zero if
// either is opaque.
func Lost(before, after Inventory) Loss { return countUnmatched(before, after, sameRole) }

// Forgotten is Lost, but also counts a resource whose address another has taken.
func Forgotten(before, after Inventory) Loss { return countUnmatched(before, after, sameThing) }

func countUnmatched(before, after Inventory, ways []func(Resource) identity) (loss Loss) {
	if after.Opaque != "" {
		return loss
	}
	for i, partner := range match(before.Resources, after.Resources, ways...) {
		if !before.Resources[i].Real {
			continue
		}
		loss.Of++
		if partner == unmatched {
			loss.Dropped++
		}
	}
	return loss
}

// An Orphan is something in a cloud that a state no longer knows.
type Orphan struct {
	Label
	// Successor is the ID that the state has at this address instead, if any.
	Successor string
}

// Orphans returns the real resources that would be left unmanaged if after took the place of before.
func Orphans(before, after Inventory) (orphans []Orphan) {
	if after.Opaque != "" {
		return nil
	}
	for i, partner := range match(before.Resources, after.Resources, sameRole...) {
		switch r := before.Resources[i]; {
		case !r.Real:
		case partner == unmatched:
			orphans = append(orphans, Orphan{Label: r.Label()})
		case after.Resources[partner].ID != r.ID:
			orphans = append(orphans, Orphan{r.Label(), after.Resources[partner].Label().ID})
		}
	}
	return orphans
}

// A Gap is what an earlier state had and the current one lacks.
type Gap struct {
	// Missing holds indices into the earlier state's resources, in order.
	Missing []int
	// Readdressed maps the earlier address of each renamed resource to its present one.
	Readdressed map[string]string
}

// GapBetween passes over a resource whose address is in use: whatever is there now is later work.
func GapBetween(earlier, current Inventory) Gap {
	gap := Gap{Readdressed: map[string]string{}}
	inUse := map[string]bool{}
	for _, r := range current.Resources {
		inUse[r.Address] = true
	}
	for i, partner := range match(earlier.Resources, current.Resources, sameThing...) {
		switch address := earlier.Resources[i].Address; {
		case inUse[address]:
		case partner == unmatched:
			gap.Missing = append(gap.Missing, i)
		default:
			gap.Readdressed[address] = current.Resources[partner].Address
		}
	}
	return gap
}
