package checkpoint

import (
	"cmp"
	"regexp"
	"slices"
)

// An identity is one way to recognise a resource in another state. Its zero value recognises nothing.
type identity struct {
	trait, id string
	// kind keeps a lookup from passing for the resource that it finds.
	kind Kind
	// isRole is set where another thing will do, even one in another place.
	isRole bool
	// isOldCopy is set where only another old copy will do.
	isOldCopy bool
}

// A way gives the identity of a resource.
type way func(Resource) identity

func byAddressAndID(r Resource) identity { return identity{trait: r.Address, id: r.uniqueID()} }

// apart keeps a way from following a resource into its old copy.
func (w way) apart(r Resource) identity {
	key := w(r)
	key.isOldCopy = r.IsOldCopy && key != identity{}
	return key
}

// byAddress leaves out old copies, which have given up their addresses.
func byAddress(r Resource) identity {
	if r.IsOldCopy {
		return identity{}
	}
	return identity{trait: r.Address, isRole: true}
}

// byOwnID has the ways to follow one thing when it gets another name, parent or type.
var byOwnID = []way{
	byAddressAndID,
	func(r Resource) identity { return byID(r, r.Type+" "+r.Name) },
	func(r Resource) identity { return byID(r, r.Type) },
	func(r Resource) identity { return byID(r, r.Birthmark) },
	func(r Resource) identity { return byID(r, typeVersion.ReplaceAllString(r.Type, "")) },
	func(r Resource) identity {
		if r.ARN == "" {
			return identity{}
		}
		return byID(r, r.Name+" "+r.ARN)
	},
}

// typeVersion is what tells kubernetes_secret_v1 from kubernetes_secret, and BucketV2 from Bucket.
var typeVersion = regexp.MustCompile(`_v\d+$|V\d+\b`)

// sameThing follows a resource into its old copy only where it has no better match.
var sameThing = append([]way{way(byAddressAndID).apart}, byOwnID...)

// sameRole also matches a resource with its replacement at the same address.
var sameRole = append(slices.Clip(sameThing), byAddress)

// sameEntry is sameRole for a diff, where a resource that has become an old copy has been replaced.
var sameEntry = func() (ways []way) {
	for _, w := range append(slices.Clip(byOwnID), byAddress) {
		ways = append(ways, w.apart)
	}
	return ways
}()

// byID needs a second trait, since an ID alone is not unique: a bucket's policy has the ID of the bucket.
func byID(r Resource, trait string) identity {
	id := r.ID
	if IsPlaceholder(id) {
		id += cmp.Or(r.Birthmark, r.Fingerprint)
	}
	if trait == "" || IsPlaceholder(id) {
		return identity{}
	}
	return identity{trait: trait, id: id, kind: r.Kind}
}

// uniqueID tells a resource from its replacement, as far as the state does.
func (r Resource) uniqueID() string {
	if r.Kind != Unmanaged && IsPlaceholder(r.ID) {
		return r.ID + r.Birthmark
	}
	return r.ID
}

// IsPlaceholder reports whether id is one that providers give to every resource of a type, as to a random password.
func IsPlaceholder(id string) bool { return slices.Contains([]string{"", "-", "none", "static"}, id) }

// replaces reports whether r is another thing than old, whose role it has. A name such as a role's is the same in any
// account, so an equal ID does not settle that.
func (r Resource) replaces(old Resource) bool {
	return r.uniqueID() != old.uniqueID() || r.Place.isElsewhere(old.Place)
}

// A matching says which resource of one state has become which of another.
type matching struct {
	before, after []Resource
	// partners has an index into after for each resource of before.
	partners []int
	isTaken  []bool
}

const unmatched = -1

// match tries the ways in order, and matches no resource twice.
func match(before, after Inventory, ways []way) matching {
	m := matching{
		before: before.Resources, after: after.Resources,
		partners: slices.Repeat([]int{unmatched}, len(before.Resources)), isTaken: make([]bool, len(after.Resources)),
	}
	for _, identify := range ways {
		if slices.Contains(m.partners, unmatched) {
			m.matchBy(identify)
		}
	}
	return m
}

func (m matching) matchBy(identify way) {
	free := map[identity][]int{}
	for j, r := range m.after {
		if m.isTaken[j] {
			continue
		}
		if key := identify(r); key != (identity{}) {
			free[key] = append(free[key], j)
		}
	}
	for i, r := range m.before {
		if m.partners[i] != unmatched {
			continue
		}
		key := identify(r)
		candidates := free[key]
		fits := func(j int) bool { return key.isRole || !r.Place.isElsewhere(m.after[j].Place) }
		if at := slices.IndexFunc(candidates, fits); at >= 0 {
			m.partners[i] = candidates[at]
			m.isTaken[candidates[at]] = true
			candidates[at] = candidates[0]
			free[key] = candidates[1:]
		}
	}
}

// partner returns what a resource of before has become, or nil.
func (m matching) partner(i int) *Resource {
	if m.partners[i] == unmatched {
		return nil
	}
	return &m.after[m.partners[i]]
}
