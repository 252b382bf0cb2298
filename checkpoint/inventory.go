// Package checkpoint compares states, whichever tool wrote them. Each tool's subpackage reads its own format into an
// [Inventory]. Nothing here or below does I/O.
package checkpoint

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// An Inventory is what a state holds.
type Inventory struct {
	Resources []Resource
	Outputs   Values
	// Pending are the operations that were in flight when the state was saved.
	Pending []Operation
	// Opaque says why nothing can be seen inside the state, if that is so.
	Opaque string
}

// HasOutputs reports whether the state has any.
func (v Inventory) HasOutputs() bool { return len(v.Outputs.properties().Children) > 0 }

// HasCloudResources reports whether the state has any.
func (v Inventory) HasCloudResources() bool {
	return slices.ContainsFunc(v.Resources, func(r Resource) bool { return r.Kind == Cloud })
}

// IsEmpty reports whether the state is known to have no resource, data source or output.
func (v Inventory) IsEmpty() bool { return v.Opaque == "" && len(v.Resources) == 0 && !v.HasOutputs() }

// An Operation is something that was being done to a resource, such as "creating".
type Operation struct{ Kind, Address string }

// Values are those of a resource, or a state's outputs. The functions may be nil, and can be slow.
type Values struct {
	Text       rawjson.Value
	Properties func() *Property
	// Secrets returns the JSON of each value that the tool knows to be secret, and whose copies are secret too.
	Secrets func() []rawjson.Value
}

func (v Values) properties() *Property {
	if v.Properties == nil {
		return ReadProperty(nil)
	}
	return v.Properties()
}

// A Resource is one entry of a state.
type Resource struct {
	// Address is a URN, or Terraform's address of an instance.
	Address, Type, Name, ID string
	// Parent is the address of a Pulumi resource's parent, or of a Terraform module. It may be empty.
	Parent string
	// Provider names one configuration of a provider. It may be empty.
	Provider string
	// ARN is the resource's own ARN or link. It may be empty.
	ARN   string
	Place Place
	// Birthmark stays the same for the resource's whole life, and is unlikely to be another's. It may be empty.
	Birthmark string
	// Fingerprint stays the same when the resource is only renamed. It may be empty.
	Fingerprint string
	Kind        Kind
	// IsOldCopy marks a resource that awaits deletion, and shares the address of its successor.
	IsOldCopy bool

	// Reference is zero unless the resource reads another stack's outputs.
	Reference Reference
	// Values depend only on their Text and on Provider, so a comparison skips them where both are equal.
	Values
	// Spellings, unless nil, returns one random value in each form in which the resource has it.
	Spellings func() Spellings
}

// A Kind says what a stack would lose with a resource.
type Kind int

// The kinds.
const (
	// Unmanaged is a provider, a component or something that is only looked up.
	Unmanaged Kind = iota
	// StateOnly exists nowhere but in the state, as a random password does.
	StateOnly
	// Cloud is something in a cloud that the stack owns.
	Cloud
)

// stateOnlyProviders keep their resources in the state, or on the machine that ran them.
var stateOnlyProviders = []string{
	"random", "tls", "time", "null", "local", "terraform", "pulumi", "command", "shell", "archive", "cloudinit",
	"template",
}

// ManagedKind returns the kind of the resources of a provider, such as "aws" or "random".
func ManagedKind(provider string) Kind {
	if slices.Contains(stateOnlyProviders, provider) {
		return StateOnly
	}
	return Cloud
}
