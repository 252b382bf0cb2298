package tfstate

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// Inventory returns what the state holds: one resource for each instance.
func (s *State) Inventory() checkpoint.Inventory {
	if reason := s.opaque(); reason != "" {
		return checkpoint.Inventory{Opaque: reason}
	}
	secrets := sync.OnceValue(s.secretValues)
	inventory := checkpoint.Inventory{Outputs: func() *checkpoint.Property {
		outputs := s.markedOutputs()
		secrets().concealCopiesIn(outputs)
		return outputs
	}}
	for b, i := range s.instances() {
		id := i.Fields.Attributes.Fields.ID.Unquoted()
		properties := func() *checkpoint.Property { return readInstance(b, i, secrets()) }
		r := checkpoint.Resource{
			Address:    b.Fields.addressOf(i),
			Type:       b.Fields.Type,
			Name:       b.Fields.Name,
			ID:         id,
			Parent:     b.Fields.Module,
			Real:       b.Fields.managed(),
			Text:       i.Text,
			Provider:   b.Fields.Provider,
			Properties: properties,
			HasSecretID: func() bool {
				if secrets()[id] {
					return true
				}
				return mayHoldSecret(i) && properties().Member("attributes").Member("id").IsSecret()
			},
		}
		if checkpoint.IsPlaceholder(id) {
			r.Birthmark = fmt.Sprintf("%x", sha256.Sum256(i.Fields.Attributes.Text))
		}
		inventory.Resources = append(inventory.Resources, r)
	}
	return inventory
}

func (s *State) markedOutputs() *checkpoint.Property {
	outputs := checkpoint.ReadProperty(s.Outputs.Text)
	for _, output := range outputs.Children {
		sensitive := output.Member("sensitive")
		if value := output.Member("value"); value != nil {
			output.Text = value.Text
			output.Children = value.Children
		}
		if sensitive != nil && string(sensitive.Text) == "true" {
			conceal(output)
		}
	}
	return outputs
}

func readInstance(b *block, i *instance, secrets secretValues) *checkpoint.Property {
	all := checkpoint.ReadProperty(i.Text)
	if all.Member("provider") == nil {
		provider := &checkpoint.Property{Name: "provider", Text: rawjson.Encode(b.Fields.Provider)}
		all.Children = append(all.Children, provider)
	}
	concealMarked(b, all)
	attributes := all.Member("attributes")
	secretParts(attributes).concealCopiesIn(attributes)
	secrets.concealCopiesIn(attributes)
	conceal(all.Member("private"))
	all.Remove("sensitive_attributes")
	all.Member("dependencies").Sort()
	all.RemoveEmpty()
	return all
}
