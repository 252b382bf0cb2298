package checkpoint

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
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

// Added and Removed come without properties.
const (
	Added   Action = "added"
	Removed Action = "removed"
	Changed Action = "changed"
	// Moved is the same thing at another address, and Replaced another thing at the same address.
	Moved    Action = "moved"
	Replaced Action = "replaced"
)

// A ResourceChange is one resource that differs.
type ResourceChange struct {
	Label
	Action Action
	// FormerAddress is set for a move, and FormerID for a replacement.
	FormerAddress, FormerID string
	Properties              []PropertyChange
}

// Compare returns the difference between two states, in which the order of resources counts for nothing.
func Compare(before, after Inventory) Diff {
	if why := cmp.Or(before.Opaque, after.Opaque); why != "" {
		return Diff{Opaque: why}
	}
	c := comparer{secrets: lazySecretsOf(before, after)}
	everything := func(Resource) bool { return true }
	return Diff{
		Resources: c.resources(before, after, everything),
		Outputs:   c.compare(before.Outputs, after.Outputs),
	}
}

// A comparer compares two states, and hides the secrets of both in each.
type comparer struct{ secrets func() secrets }

// resources returns the changes to the resources that are wanted in either state.
func (c comparer) resources(before, after Inventory, isWanted func(Resource) bool) (changes []ResourceChange) {
	m := match(before, after, sameEntry)
	for i, old := range before.Resources {
		switch partner := m.partner(i); {
		case partner == nil && isWanted(old):
			changes = append(changes, ResourceChange{Label: c.secrets().label(old), Action: Removed})
		case partner != nil && (isWanted(old) || isWanted(*partner)):
			if change, differs := c.resource(old, *partner); differs {
				changes = append(changes, change)
			}
		}
	}
	for j, r := range after.Resources {
		if !m.isTaken[j] && isWanted(r) {
			changes = append(changes, ResourceChange{Label: c.secrets().label(r), Action: Added})
		}
	}
	slices.SortStableFunc(changes, func(a, b ResourceChange) int { return strings.Compare(a.Address, b.Address) })
	return changes
}

func (c comparer) resource(before, after Resource) (change ResourceChange, differs bool) {
	if before.Provider != after.Provider || !bytes.Equal(before.Text, after.Text) {
		change.Properties = c.compare(before.Values, after.Values)
	}
	switch {
	case before.Address != after.Address:
		change.Action = Moved
		change.FormerAddress = before.Address
	case before.Kind != Unmanaged && after.replaces(before):
		change.Action = Replaced
		change.FormerID = c.secrets().label(before).ID
	case len(change.Properties) > 0:
		change.Action = Changed
	default:
		return change, false
	}
	change.Label = c.secrets().label(after)
	return change, true
}

// A Trail follows a resource back through a history, across its moves.
type Trail struct {
	// Text is the resource's address, name or ID. An address may be given without its index.
	Text string
	// FormerAddresses are those that it has been found to have had.
	FormerAddresses []string
}

// Back returns what happened to the resource between two states, neither of which may be opaque.
func (t *Trail) Back(newer, older Inventory) []ResourceChange {
	c := comparer{secrets: lazySecretsOf(older, newer)}
	changes := c.resources(older, newer, func(r Resource) bool {
		isAddress := t.Text == r.Address || strings.HasPrefix(r.Address, t.Text+"[")
		// The label keeps a blame from confirming a guess at a secret ID.
		isID := t.Text == r.ID && c.secrets().label(r).ID == r.ID
		return isAddress || isID || t.Text == r.Name || slices.Contains(t.FormerAddresses, r.Address)
	})
	for _, change := range changes {
		if change.Action == Moved && !slices.Contains(t.FormerAddresses, change.FormerAddress) {
			t.FormerAddresses = append(t.FormerAddresses, change.FormerAddress)
		}
	}
	return changes
}
