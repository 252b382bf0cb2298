package tfstate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
)

// concealMarked masks what an instance says is sensitive, and what is likely to be.
func concealMarked(b *block, instance *checkpoint.Property) {
	attributes := instance.Member("attributes")
	if paths := instance.Member("sensitive_attributes"); paths != nil {
		for _, path := range paths.Children {
			conceal(follow(attributes, path))
		}
	}
	if b.Fields.Type == remoteStateType {
		conceal(attributes.Member("outputs"))
		conceal(attributes.Member("defaults"))
	}
	attributes.Walk(func(p *checkpoint.Property) {
		if isTelltale(p.Name) && p.String() != "" {
			conceal(p)
		}
	})
}

// remoteStateType copies another state's outputs, and forgets which were sensitive.
const remoteStateType = "terraform_remote_state"

func conceal(p *checkpoint.Property) {
	if p != nil {
		p.Secrecy = checkpoint.Secret
	}
}

// follow returns what a path of sensitive_attributes leads to. Where it cannot be followed, as into a set or a value
// of dynamic type, follow returns the whole set or value.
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

// isDynamic reports whether p is a value together with its type.
func isDynamic(p *checkpoint.Property) bool {
	return p.Member("value") != nil && p.Member("type") != nil && len(p.Children) == 2
}

// telltales end the names of attributes that providers call sensitive. Older clients did not mark them in the state.
var telltales = []string{
	"password", "passphrase", "secret", "token", "private_key", "private_key_pem", "private_key_openssh",
	"secret_key", "access_key", "api_key", "connection_string", "secret_string",
}

func isTelltale(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(telltales, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// mayHoldSecret spares most instances the work of being read.
func mayHoldSecret(i *instance) bool {
	if len(i.Fields.Sensitive) > len("[]") {
		return true
	}
	rest := []byte(i.Text)
	for {
		before, after, found := bytes.Cut(rest, []byte(`":`))
		if !found {
			return false
		}
		name := before[bytes.LastIndexByte(before, '"')+1:]
		if isTelltale(string(name)) {
			return true
		}
		rest = after
	}
}

// secretValues holds the fingerprints of what is masked, since a provider's computed copy of a secret carries no mark.
type secretValues map[string]bool

// secretValues leaves out the parts of a secret container. A sensitive output that is a whole resource would
// otherwise hide that resource's ID and region wherever they occur.
func (s *State) secretValues() secretValues {
	values := secretValues{}
	collect := func(p *checkpoint.Property) {
		if p.IsSecret() {
			values.add(p)
		}
	}
	s.markedOutputs().Walk(collect)
	for b, i := range s.instances() {
		if mayHoldSecret(i) {
			all := checkpoint.ReadProperty(i.Text)
			concealMarked(b, all)
			all.Walk(collect)
		}
	}
	return values
}

// secretParts returns the secrets of one instance, with each part of a secret container.
func secretParts(attributes *checkpoint.Property) secretValues {
	values := secretValues{}
	attributes.Walk(func(p *checkpoint.Property) {
		if p.IsSecret() {
			untyped(p).Walk(values.add)
		}
	})
	return values
}

func (v secretValues) add(p *checkpoint.Property) {
	if key := fingerprint(p); key != "" {
		v[key] = true
	}
}

func (v secretValues) concealCopiesIn(root *checkpoint.Property) {
	if len(v) == 0 || root == nil {
		return
	}
	for _, child := range root.Children {
		if v[fingerprint(child)] {
			conceal(child)
		} else if !child.IsSecret() {
			v.concealCopiesIn(child)
		}
	}
}

// fingerprint is empty for a value so common that an equal one need not be a copy.
func fingerprint(p *checkpoint.Property) string {
	p = untyped(p)
	switch {
	case len(p.Children) > 0:
		return string(bytes.Join(bytes.Fields(p.Text), nil))
	case slices.Contains([]string{"null", "true", "false", "0", "[]", "{}"}, string(p.Text)):
		return ""
	}
	return p.Text.Unquoted()
}

func untyped(p *checkpoint.Property) *checkpoint.Property {
	if isDynamic(p) {
		return p.Member("value")
	}
	return p
}
