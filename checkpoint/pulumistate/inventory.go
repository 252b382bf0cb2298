package pulumistate

import (
	"encoding/base64"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A Decrypter opens the secrets of a state whose provider is this server.
type Decrypter func(ciphertext []byte) (plain []byte, ok bool)

// Inventory returns what the state holds. Without a decrypter, secrets are compared by their ciphertext.
func (s *State) Inventory(decrypt Decrypter) checkpoint.Inventory {
	resources := s.body().Resources
	inventory := checkpoint.Inventory{
		Resources: make([]checkpoint.Resource, len(resources)),
		Outputs:   func() *checkpoint.Property { return decrypt.read(s.outputs()) },
	}
	for i := range resources {
		r := &resources[i]
		parts, _ := r.Fields.URN.parts()
		inventory.Resources[i] = checkpoint.Resource{
			Address:    string(r.Fields.URN),
			Type:       r.Fields.Type,
			Name:       parts.name,
			ID:         r.Fields.ID,
			Parent:     string(r.Fields.Parent),
			Birthmark:  r.Fields.Created,
			Real:       r.Fields.real(),
			Text:       r.Text,
			Properties: func() *checkpoint.Property { return decrypt.readResource(r) },
		}
	}
	for _, op := range s.body().Pending {
		pending := checkpoint.Operation{Kind: op.Fields.Type, Address: string(op.Fields.Resource.Fields.URN)}
		inventory.Pending = append(inventory.Pending, pending)
	}
	return inventory
}

// unorderedLists are the members of a resource in which order means nothing.
var unorderedLists = []string{
	"dependencies", "propertyDependencies", "replaceWith", "aliases", "additionalSecretOutputs", "ignoreChanges",
}

// readResource leaves out what changes although the resource does not.
func (decrypt Decrypter) readResource(r *resource) *checkpoint.Property {
	all := decrypt.read(r.Text)
	all.Remove("created", "modified", "sourcePosition", "stackTrace")
	if r.Fields.isRoot() {
		all.Remove("outputs") // The root's outputs are compared as the stack's.
	}
	for _, list := range unorderedLists {
		all.Member(list).Walk((*checkpoint.Property).Sort)
	}
	all.Member("propertyDependencies").RemoveEmpty()
	all.RemoveEmpty()
	return all
}

func (decrypt Decrypter) read(text rawjson.Value) *checkpoint.Property {
	if string(text) == "null" {
		text = nil
	}
	all := checkpoint.ReadProperty(text)
	all.Walk(func(p *checkpoint.Property) {
		if p.Member(signatureKey).String() == secretSignature {
			// Whatever the secret holds is compared as one string.
			value, secrecy := decrypt.open(p)
			*p = checkpoint.Property{Name: p.Name, Text: rawjson.Encode(value), Secrecy: secrecy}
		}
	})
	return all
}

func (decrypt Decrypter) open(secret *checkpoint.Property) (string, checkpoint.Secrecy) {
	if plain := secret.Member("plaintext"); plain != nil {
		return plain.String(), checkpoint.Secret
	}
	encoded := secret.Member("ciphertext").String()
	if ciphertext, err := base64.StdEncoding.DecodeString(encoded); err == nil && decrypt != nil {
		if plain, opened := decrypt(ciphertext); opened {
			return string(plain), checkpoint.Secret
		}
	}
	return encoded, checkpoint.Ciphertext
}
