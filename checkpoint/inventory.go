// Package checkpoint compares states, whichever tool wrote them. Each tool's subpackage reads its own format into an
// [Inventory]. Nothing here or below does I/O.
package checkpoint

import (
	"slices"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// An Inventory is what a state holds.
type Inventory struct {
	Resources []Resource
	// Outputs reads the state's outputs. It may be nil.
	Outputs func() *Property
	// Pending are the operations that were in flight when the state was saved.
	Pending []Operation
	// Opaque says why nothing can be seen inside the state, if that is so.
	Opaque string
}

// An Operation is something that was being done to a resource, such as "creating".
type Operation struct{ Kind, Address string }

// An Output is one of a state's outputs, with its secrets masked.
type Output struct {
	Name  string
	Value rawjson.Value
}

// MaskedOutputs returns the outputs in the order of their names.
func (v Inventory) MaskedOutputs() (outputs []Output) {
	for _, output := range v.outputs().Children {
		outputs = append(outputs, Output{output.Name, output.appendShown(nil)})
	}
	slices.SortStableFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs
}

// A Resource is one entry of a state.
type Resource struct {
	// Address is a URN, or Terraform's address of an instance. A resource that awaits deletion shares its successor's.
	Address, Type, Name, ID string
	// Parent is the address of a Pulumi resource's parent, or of a Terraform module. It may be empty.
	Parent string
	// HasSecretID may be nil. It can be slow.
	HasSecretID func() bool
	// Birthmark stays the same when the resource is renamed, and is unlikely to be another's. It may be empty.
	Birthmark string
	// Real marks something in a cloud that the stack owns: no provider, component or lookup.
	Real bool

	// Properties reads only Text and Provider, so a comparison skips the call where both are equal.
	Text       rawjson.Value
	Provider   string
	Properties func() *Property
}

// A Label names a resource in a result.
type Label struct{ Address, Type, ID string }

// Label returns the resource's label, with a secret ID masked.
func (r Resource) Label() Label {
	if r.HasSecretID != nil && r.HasSecretID() {
		return Label{r.Address, r.Type, Mask}
	}
	return Label{r.Address, r.Type, r.ID}
}

// Called returns the resources whose address, name or ID is text. An address may be given without its index.
func (v Inventory) Called(text string) Inventory {
	return v.filter(func(r Resource) bool {
		isAddress := text == r.Address || strings.HasPrefix(r.Address, text+"[")
		return isAddress || text == r.Name || (text == r.ID && r.showsID())
	})
}

// Containing returns the part of the inventory that has text in its ID, name or type, or at the end of its address.
// Case does not matter.
func (v Inventory) Containing(text string) Inventory {
	text = strings.ToLower(text)
	has := func(field string) bool { return strings.Contains(strings.ToLower(field), text) }
	return v.filter(func(r Resource) bool {
		address := strings.ToLower(r.Address)
		endsAddress := strings.HasSuffix(address, text) || strings.Contains(address, text+"[")
		return has(r.Name) || has(r.Type) || endsAddress || (has(r.ID) && r.showsID())
	})
}

// showsID keeps a search from confirming a guess at a secret ID.
func (r Resource) showsID() bool { return r.Label().ID == r.ID }

func (v Inventory) filter(keep func(Resource) bool) Inventory {
	filtered := Inventory{Opaque: v.Opaque}
	for _, r := range v.Resources {
		if keep(r) {
			filtered.Resources = append(filtered.Resources, r)
		}
	}
	return filtered
}
