package tfstate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// remoteStateType copies another state's outputs, and forgets which were sensitive.
const remoteStateType = "terraform_remote_state"

// markedInstance marks what an instance says is sensitive, and what its provider is known to call so.
func markedInstance(b *block, i *instance) *checkpoint.Property {
	all := checkpoint.ReadProperty(i.Text)
	attributes, flat := all.Member("attributes"), all.Member("attributes_flat")
	if paths := all.Member("sensitive_attributes"); paths != nil {
		for _, path := range paths.Children {
			keys := keysOf(path)
			conceal(follow(attributes, keys))
			concealFlat(flat, strings.Join(keys, "."))
			if len(keys) > 0 {
				conceal(all.Member("identity").Member(keys[0]))
			}
		}
	}
	if isPlainParameter(b, all) {
		return all
	}
	for _, name := range sensitiveAttributes[b.Fields.Type] {
		conceal(attributes.Member(name))
		concealFlat(flat, name)
	}
	if b.Fields.Type == remoteStateType && flat != nil {
		// Before 0.12, the outputs stood among the settings.
		for _, output := range flat.Children {
			name, _, _ := strings.Cut(output.Name, ".")
			if !slices.Contains([]string{"id", "backend", "config", "environment", "workspace"}, name) {
				conceal(output)
			}
		}
	}
	return all
}

// isPlainParameter reports whether an instance is an SSM parameter that is no SecureString. Its value is marked all the
// same, and is no reason to hide equal values elsewhere.
func isPlainParameter(b *block, instance *checkpoint.Property) bool {
	kind := instance.Member("attributes").Member("type").String() +
		instance.Member("attributes_flat").Member("type").String()
	return b.Fields.Type == "aws_ssm_parameter" && strings.HasPrefix(kind, "String")
}

func secretsOf(b *block, i *instance) []rawjson.Value {
	if len(i.Fields.Sensitive) <= len("[]") && sensitiveAttributes[b.Fields.Type] == nil {
		return nil
	}
	all := markedInstance(b, i)
	if isPlainParameter(b, all) {
		return nil
	}
	return markedValues(all)
}

func markedValues(root *checkpoint.Property) (values []rawjson.Value) {
	root.Walk(func(p *checkpoint.Property) {
		switch {
		case !p.IsSecret():
		case isDynamic(p):
			values = append(values, p.Member("value").Text)
		default:
			values = append(values, p.Text)
		}
	})
	return values
}

func conceal(p *checkpoint.Property) {
	if p != nil {
		p.Secrecy = checkpoint.Secret
	}
}

// concealFlat marks an attribute whose parts have keys such as "list.0.name".
func concealFlat(flat *checkpoint.Property, key string) {
	if flat == nil {
		return
	}
	for _, part := range flat.Children {
		if part.Name == key || strings.HasPrefix(part.Name, key+".") {
			conceal(part)
		}
	}
}

// keysOf returns the names and indices of a path of sensitive_attributes.
func keysOf(path *checkpoint.Property) (keys []string) {
	for _, step := range path.Children {
		key := step.Member("value")
		if typed := key.Member("value"); typed != nil {
			key = typed
		}
		if key == nil {
			break
		}
		keys = append(keys, key.Text.Unquoted())
	}
	return keys
}

// follow returns what a path leads to. Where the path cannot be followed, as into a set, follow returns the whole set.
func follow(p *checkpoint.Property, keys []string) *checkpoint.Property {
	for _, key := range keys {
		inside := p
		if isDynamic(p) {
			inside = p.Member("value")
		}
		next := inside.Member(key)
		if index, err := strconv.Atoi(key); err == nil && inside.IsArray() {
			next = inside.Item(index)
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
	if p.Member("value") == nil || len(p.Children) != 2 {
		return false
	}
	kind := p.Member("type")
	return kind.IsArray() || slices.Contains([]string{"string", "number", "bool"}, kind.String())
}

// spellingsOf returns the bytes of a random_id in each of their forms.
func spellingsOf(i *instance) checkpoint.Spellings {
	return checkpoint.ReadProperty(i.Fields.attributes()).Spellings("id", "b64", "b64_url", "b64_std", "hex", "dec")
}
