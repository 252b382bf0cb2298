package tfstate

import (
	"iter"
	"strconv"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A block is a resource of the configuration. With count or for_each it has many instances.
type block = rawjson.Kept[blockFields]

type blockFields struct {
	Module    string     `json:"module"`
	Mode      string     `json:"mode"`
	Type      string     `json:"type"`
	Name      string     `json:"name"`
	Provider  string     `json:"provider"`
	Instances []instance `json:"instances"`
}

type instance = rawjson.Kept[instanceFields]

type instanceFields struct {
	Key        rawjson.Value       `json:"index_key"`
	Deposed    rawjson.Value       `json:"deposed"`
	Attributes rawjson.Kept[names] `json:"attributes"`
	// Flat takes the place of Attributes until the provider has first seen a state from before 0.12.
	Flat rawjson.Value `json:"attributes_flat"`
	// Sensitive lists paths into the attributes.
	Sensitive rawjson.Value `json:"sensitive_attributes"`
}

// names are the attributes that say which thing an instance is, and where.
type names struct {
	ID       rawjson.Value `json:"id"`
	ARN      rawjson.Value `json:"arn"`
	SelfLink rawjson.Value `json:"self_link"`
	Region   rawjson.Value `json:"region"`
}

func (n names) arn() string {
	if n.ARN != nil {
		return n.ARN.Unquoted()
	}
	return n.SelfLink.Unquoted()
}

func (i *instanceFields) names() names {
	if i.Attributes.Text != nil || i.Flat == nil {
		return i.Attributes.Fields
	}
	flat, _ := rawjson.Decode[names](i.Flat) // Whatever is no object has no names.
	return flat
}

func (i *instanceFields) attributes() rawjson.Value {
	if i.Attributes.Text != nil {
		return i.Attributes.Text
	}
	return i.Flat
}

func (s *State) instances() iter.Seq2[*block, *instance] {
	return func(yield func(*block, *instance) bool) {
		for i := range s.Resources {
			b := &s.Resources[i]
			for j := range b.Fields.Instances {
				if b.Fields.Instances[j].Text != nil && !yield(b, &b.Fields.Instances[j]) {
					return
				}
			}
		}
	}
}

func (b *blockFields) managed() bool { return b.Mode != "data" }

func (b *blockFields) address() string {
	address := b.Type + "." + b.Name
	if !b.managed() {
		address = "data." + address
	}
	if b.Module != "" {
		address = b.Module + "." + address
	}
	return address
}

func (b *blockFields) addressOf(i *instance) string { return b.address() + indexOf(i.Fields.Key) }

func indexOf(key rawjson.Value) string {
	switch {
	case key == nil:
		return ""
	case key[0] == '"':
		return "[" + strconv.Quote(key.Unquoted()) + "]"
	default:
		return "[" + string(key) + "]"
	}
}
