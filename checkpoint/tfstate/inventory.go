package tfstate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// Inventory returns what the state holds: one resource for each instance.
func (s *State) Inventory() checkpoint.Inventory {
	inventory := checkpoint.Inventory{Opaque: s.opaque(), Outputs: s.readOutputs}
	if inventory.Opaque != "" {
		return inventory
	}
	for b, i := range s.instances() {
		r := checkpoint.Resource{
			Address: b.Fields.addressOf(i), Type: b.Fields.Type, Name: b.Fields.Name, ID: i.Fields.Attributes.ID.Unquoted(), Real: b.Fields.managed(),
			Text: i.Text, Provider: b.Fields.Provider, Properties: func() *checkpoint.Property { return readInstance(b, i) },
		}
		r.SecretID = mayHaveSecretID(i) && r.Properties().Member("attributes").Member("id").IsSecret()
		inventory.Resources = append(inventory.Resources, r)
	}
	return inventory
}

// mayHaveSecretID spares most instances the work of finding out: their ID is neither marked, nor a copy of something marked.
func mayHaveSecretID(i *instance) bool {
	id, marks := i.Fields.Attributes.ID, i.Fields.Sensitive
	return id != nil && len(marks) > len("[]") && (bytes.Contains(marks, []byte(`"id"`)) || bytes.Count(i.Text, id) > 1)
}

func (s *State) readOutputs() *checkpoint.Property {
	outputs := checkpoint.ReadProperty(s.Outputs.Text)
	for _, output := range outputs.Children {
		sensitive := output.Member("sensitive")
		if value := output.Member("value"); value != nil {
			output.Text, output.Children = value.Text, value.Children
		}
		if sensitive != nil && string(sensitive.Text) == "true" {
			output.Secrecy = checkpoint.Secret
		}
	}
	return outputs
}

func readInstance(b *block, i *instance) *checkpoint.Property {
	all := checkpoint.ReadProperty(i.Text)
	if all.Member("provider") == nil {
		all.Children = append(all.Children, &checkpoint.Property{Name: "provider", Text: rawjson.Encode(b.Fields.Provider)})
	}
	if paths := all.Member("sensitive_attributes"); paths != nil {
		for _, path := range paths.Children {
			conceal(follow(all.Member("attributes"), path))
		}
	}
	concealUnmarked(all.Member("attributes"))
	conceal(all.Member("private"))
	all.Remove("sensitive_attributes")
	all.Member("dependencies").Sort()
	all.RemoveEmpty()
	return all
}

func conceal(p *checkpoint.Property) {
	if p != nil {
		p.Secrecy = checkpoint.Secret
	}
}

// follow returns what a path of sensitive_attributes leads to. Where it cannot be followed, as into a set or a value
// of dynamic type, it returns the whole of that.
func follow(p, path *checkpoint.Property) *checkpoint.Property {
	for _, step := range path.Children {
		if isDynamic(p) {
			return p
		}
		key := step.Member("value")
		if typed := key.Member("value"); typed != nil {
			key = typed
		}
		next := p.Member(key.String())
		if key != nil && p.IsArray() {
			if index, err := strconv.Atoi(string(key.Text)); err == nil {
				next = p.Item(index)
			}
		}
		if next == nil {
			return p
		}
		p = next
	}
	return p
}

// telltales end the names of attributes that providers call sensitive, which older clients did not record in the state.
var telltales = []string{
	"password", "passphrase", "secret", "token", "private_key", "private_key_pem", "private_key_openssh",
	"secret_key", "access_key", "api_key", "connection_string", "secret_string",
}

func isTelltale(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(telltales, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// concealUnmarked masks strings by the name of their attribute, and then each copy of what is masked: a provider's
// computed copy of a sensitive input carries no mark.
func concealUnmarked(attributes *checkpoint.Property) {
	secrets := map[string]bool{}
	attributes.Walk(func(p *checkpoint.Property) {
		if isTelltale(p.Name) && p.String() != "" {
			conceal(p)
		}
		if !p.IsSecret() {
			return
		}
		if secrets[fingerprint(p)] = true; isDynamic(p) {
			p = p.Member("value")
		}
		p.Walk(func(inner *checkpoint.Property) { secrets[fingerprint(inner)] = true })
	})
	if delete(secrets, ""); len(secrets) == 0 {
		return
	}
	attributes.Walk(func(p *checkpoint.Property) {
		if secrets[fingerprint(p)] {
			conceal(p)
		}
	})
}

// fingerprint is empty for a value that turns up by chance, and for one whose parts are compared in its place.
func fingerprint(p *checkpoint.Property) string {
	switch {
	case isDynamic(p) && len(p.Member("value").Children) == 0:
		return "dynamic " + string(p.Member("value").Text)
	case len(p.Children) > 0 || slices.Contains([]string{"null", "true", "false", "0", "[]", "{}"}, string(p.Text)):
		return ""
	}
	return p.Text.Unquoted()
}

// isDynamic reports whether p is a value together with its type.
func isDynamic(p *checkpoint.Property) bool {
	return p.Member("value") != nil && p.Member("type") != nil && len(p.Children) == 2
}
