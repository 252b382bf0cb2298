package tfstate

import (
	"crypto/sha256"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// Inventory returns what the state holds: one resource for each instance.
func (s *State) Inventory() checkpoint.Inventory {
	if reason := s.opaque(); reason != "" {
		return checkpoint.Inventory{Opaque: reason}
	}
	inventory := checkpoint.Inventory{Outputs: checkpoint.Values{
		Text:       s.Outputs.Text,
		Properties: s.markedOutputs,
		Secrets:    func() []rawjson.Value { return markedValues(s.markedOutputs()) },
	}}
	for b, i := range s.instances() {
		inventory.Resources = append(inventory.Resources, resourceOf(b, i))
	}
	return inventory
}

func resourceOf(b *block, i *instance) checkpoint.Resource {
	names := i.Fields.names()
	r := checkpoint.Resource{
		Address:   b.Fields.addressOf(i),
		Type:      b.Fields.Type,
		Name:      b.Fields.Name,
		ID:        names.ID.Unquoted(),
		Parent:    b.Fields.Module,
		Provider:  providerName(b.Fields.Provider),
		ARN:       names.arn(),
		Reference: referenceOf(b, i),
		IsOldCopy: i.Fields.Deposed.Unquoted() != "",
		Values: checkpoint.Values{
			Text:       i.Text,
			Properties: func() *checkpoint.Property { return readInstance(b, i) },
			Secrets:    func() []rawjson.Value { return secretsOf(b, i) },
		},
	}
	if b.Fields.managed() {
		provider, _, _ := strings.Cut(r.Type, "_")
		r.Kind = checkpoint.ManagedKind(provider)
		r.Place = checkpoint.PlaceOf(r.ARN, r.ID, names.Region.Unquoted())
	}
	if checkpoint.IsPlaceholder(r.ID) {
		r.Birthmark = birthmarkOf(b, i)
		r.Fingerprint = digest(i.Fields.attributes())
	}
	if r.Type == "random_id" {
		r.Spellings = func() checkpoint.Spellings { return spellingsOf(i) }
	}
	return r
}

// randomValues has the attribute that a resource without an ID keeps until it is replaced.
var randomValues = map[string]string{"random_password": "result", "random_bytes": "hex"}

func birthmarkOf(b *block, i *instance) string {
	attribute, hasOne := randomValues[b.Fields.Type]
	if !hasOne {
		return ""
	}
	return digest([]byte(rawjson.Members(i.Fields.attributes()).Get(attribute).Unquoted()))
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return string(sum[:])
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

// readInstance leaves out what the address says.
func readInstance(b *block, i *instance) *checkpoint.Property {
	all := markedInstance(b, i)
	if all.Member("provider") == nil {
		provider := &checkpoint.Property{Name: "provider", Text: rawjson.Encode(providerName(b.Fields.Provider))}
		all.Children = append(all.Children, provider)
	}
	conceal(all.Member("private"))
	all.Remove("sensitive_attributes", "index_key")
	all.Member("dependencies").Sort()
	all.RemoveEmpty()
	return all
}
