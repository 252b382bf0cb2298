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
	Key        rawjson.Value `json:"index_key"`
	Attributes rawjson.Kept[struct {
		ID rawjson.Value `json:"id"`
	}] `json:"attributes"`
	// Sensitive lists paths into the attributes.
	Sensitive rawjson.Value `json:"sensitive_attributes"`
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

func (b *blockFields) addressOf(i *instance) string {
	switch key := i.Fields.Key; {
	case key == nil:
		return b.address()
	case key[0] == '"':
		return b.address() + "[" + strconv.Quote(key.Unquoted()) + "]"
	default:
		return b.address() + "[" + string(key) + "]"
	}
}
