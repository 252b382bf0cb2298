package tfe

import (
	"cmp"
	"maps"
	"slices"

	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

// tagAttributes are a plain tag's, which has only a name, or a tag binding's.
type tagAttributes struct {
	Name  string `json:"name,omitempty"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

type tag = resource[tagAttributes]

func tagsOf(sent []tag) stack.Tags {
	tags := stack.Tags{}
	for _, t := range sent {
		tags[cmp.Or(t.Attributes.Key, t.Attributes.Name)] = t.Attributes.Value
	}
	return tags
}

func replyTagBindings(x *web.Exchange, tags stack.Tags) error {
	var bindings []tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		attributes := tagAttributes{Key: key, Value: tags[key]}
		bindings = append(bindings, tag{Type: "tag-bindings", ID: key, Attributes: attributes})
	}
	return replyList(x, bindings)
}

func (a adapter) listTagBindings(x *web.Exchange, h tfrun.Handle) error {
	found, _, err := a.Runs.Open(x.Context(), x.Caller, h.Stack)
	if err != nil {
		return err
	}
	return replyTagBindings(x, found.Tags)
}

func (a adapter) addTagBindings(x *web.Exchange, h tfrun.Handle) error {
	tagged, err := a.tag(x, h)
	if err != nil {
		return err
	}
	return replyTagBindings(x, tagged.Tags)
}

func (a adapter) addTags(x *web.Exchange, h tfrun.Handle) error {
	_, err := a.tag(x, h)
	return x.Done(err)
}

func (a adapter) tag(x *web.Exchange, h tfrun.Handle) (lookup.Stack, error) {
	sent, err := readData[[]tag](x, web.SmallLimit)
	if err != nil {
		return lookup.Stack{}, err
	}
	return a.Stacks.TagWorkspace(x.Context(), x.Caller, h.Stack, tagsOf(sent))
}
