package pulumistate

import (
	"encoding/base64"
	"slices"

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
		// The outputs are the root's, and so are their secrets.
		Outputs: checkpoint.Values{Properties: func() *checkpoint.Property { return decrypt.read(s.outputs()) }},
	}
	for i := range resources {
		inventory.Resources[i] = decrypt.resourceOf(&resources[i])
	}
	for _, op := range s.body().Pending {
		pending := checkpoint.Operation{Kind: op.Fields.Type, Address: string(op.Fields.Resource.Fields.URN)}
		inventory.Pending = append(inventory.Pending, pending)
	}
	return inventory
}

func (decrypt Decrypter) resourceOf(r *resource) checkpoint.Resource {
	parts, _ := r.Fields.URN.parts()
	described := checkpoint.Resource{
		Address:   string(r.Fields.URN),
		Type:      r.Fields.Type,
		Name:      parts.name,
		ID:        r.Fields.ID,
		Parent:    string(r.Fields.Parent),
		Provider:  r.Fields.Provider.name(),
		Birthmark: r.Fields.Created,
		Kind:      r.Fields.kind(),
		IsOldCopy: r.Fields.Delete,
		Values: checkpoint.Values{
			Text:       r.Text,
			Properties: func() *checkpoint.Property { return decrypt.readResource(r) },
			Secrets:    func() []rawjson.Value { return decrypt.secretsIn(r.Text) },
		},
	}
	if described.Kind == checkpoint.Cloud {
		described.ARN = r.Fields.output("arn")
		if described.ARN == "" {
			described.ARN = r.Fields.output("selfLink")
		}
		region := ""
		if described.ARN != "" {
			region = r.Fields.output("region")
		}
		described.Place = checkpoint.PlaceOf(described.ARN, described.ID, region)
	}
	if r.Fields.Type == "pulumi:pulumi:StackReference" {
		described.Reference.Stack = r.Fields.ID
	}
	if r.Fields.Type == "random:index/randomId:RandomId" {
		described.Spellings = func() checkpoint.Spellings { return spellingsOf(r) }
		described.Secrets = func() []rawjson.Value { return append(decrypt.secretsIn(r.Text), secretSpellings(r)...) }
	}
	return described
}

var randomIDForms = []string{"b64Url", "b64Std", "hex", "dec"}

func spellingsOf(randomID *resource) checkpoint.Spellings {
	spellings := checkpoint.ReadProperty(randomID.Text).Member("outputs").Spellings(randomIDForms...)
	spellings.Forms = append(spellings.Forms, randomID.Fields.ID)
	return spellings
}

// secretSpellings returns the plain forms of a random ID if another is a secret, even one that cannot be opened.
func secretSpellings(randomID *resource) (values []rawjson.Value) {
	outputs := checkpoint.ReadProperty(randomID.Text).Member("outputs")
	isMarked := func(form string) bool { return outputs.Member(form).Member(signatureKey) != nil }
	if !slices.ContainsFunc(randomIDForms, isMarked) {
		return nil
	}
	for _, form := range spellingsOf(randomID).Forms {
		values = append(values, rawjson.Encode(form))
	}
	return values
}

// secretsIn returns the values of the secrets in a text that are plain or can be opened.
func (decrypt Decrypter) secretsIn(text rawjson.Value) (values []rawjson.Value) {
	if !holdsSecret(text) {
		return nil
	}
	for _, secret := range rawjson.ObjectsWith(text, signatureKey) {
		if !isSecret(secret) {
			continue
		}
		if value, secrecy := decrypt.open(secret); secrecy == checkpoint.Secret {
			values = append(values, rawjson.Value(value))
		}
	}
	return values
}

// unorderedLists are the members of a resource in which order means nothing.
var unorderedLists = []string{
	"dependencies", "propertyDependencies", "replaceWith", "aliases", "additionalSecretOutputs", "ignoreChanges",
}

// readResource leaves out the address, and what changes although the resource does not.
func (decrypt Decrypter) readResource(r *resource) *checkpoint.Property {
	all := decrypt.read(r.Text)
	all.Remove("urn", "created", "modified", "sourcePosition", "stackTrace")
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
			value, secrecy := decrypt.open(rawjson.Members(p.Text))
			*p = checkpoint.Property{Name: p.Name, Text: rawjson.Encode(value), Secrecy: secrecy}
		}
	})
	return all
}

func (decrypt Decrypter) open(secret *rawjson.Object) (string, checkpoint.Secrecy) {
	if plain := secret.Get("plaintext"); plain != nil {
		return plain.Unquoted(), checkpoint.Secret
	}
	encoded := secret.Get("ciphertext").Unquoted()
	if ciphertext, err := base64.StdEncoding.DecodeString(encoded); err == nil && decrypt != nil {
		if plain, opened := decrypt(ciphertext); opened {
			return string(plain), checkpoint.Secret
		}
	}
	return encoded, checkpoint.Ciphertext
}
