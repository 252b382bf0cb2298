package pulumistate

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// resource is one entry of a state. Its functions return changed copies and leave the original alone.
type resource = rawjson.Kept[resourceFields]

type resourceFields struct {
	links

	Type               string `json:"type"`
	ID                 string `json:"id"`
	Created            string `json:"created"`
	Custom             bool   `json:"custom"`
	External           bool   `json:"external"`
	Delete             bool   `json:"delete"`
	PendingReplacement bool   `json:"pendingReplacement"`

	Outputs rawjson.Value `json:"outputs"`

	// These call for a feature in the envelope.
	Taint               bool                `json:"taint"`
	RefreshBeforeUpdate bool                `json:"refreshBeforeUpdate"`
	Hooks               map[string][]string `json:"resourceHooks"`
	ExtensionRef        string              `json:"extensionRef"`
	SnippetID           string              `json:"snippetID"`
}

// output returns one output, if that is a string. Most resources lack the one that is asked for, and need no reading.
func (r resourceFields) output(name string) string {
	if !bytes.Contains(r.Outputs, []byte(name+`"`)) {
		return ""
	}
	output := rawjson.Find(r.Outputs, name)
	if !bytes.HasPrefix(output, []byte(`"`)) {
		return ""
	}
	return output.Unquoted()
}

func (r resourceFields) kind() checkpoint.Kind {
	if !r.Custom || r.External || isProviderType(r.Type) {
		return checkpoint.Unmanaged
	}
	provider, _, _ := strings.Cut(r.Type, ":")
	return checkpoint.ManagedKind(provider)
}

func (r resourceFields) isRoot() bool { return r.Type == rootType && r.Parent == "" }

// links are all the fields of a resource that hold URNs.
type links struct {
	URN                  urn              `json:"urn"`
	Parent               urn              `json:"parent"`
	Provider             providerRef      `json:"provider"`
	Dependencies         []urn            `json:"dependencies"`
	PropertyDependencies map[string][]urn `json:"propertyDependencies"`
	DeletedWith          urn              `json:"deletedWith"`
	ReplaceWith          []urn            `json:"replaceWith"`
	ViewOf               urn              `json:"viewOf"`
	Aliases              []urn            `json:"aliases"`
}

// mapURNs passes every link through change, which must leave the empty URN empty.
func (l links) mapURNs(change func(urn) urn) links {
	changeAll := func(urns []urn) []urn { return mapSlice(urns, change) }
	return links{
		URN:                  change(l.URN),
		Parent:               change(l.Parent),
		Provider:             l.Provider.mapURN(change),
		Dependencies:         changeAll(l.Dependencies),
		PropertyDependencies: mapValues(l.PropertyDependencies, changeAll),
		DeletedWith:          change(l.DeletedWith),
		ReplaceWith:          changeAll(l.ReplaceWith),
		ViewOf:               change(l.ViewOf),
		Aliases:              changeAll(l.Aliases),
	}
}

// withLinks rewrites the members whose links differ, and no others.
func withLinks(r resource, to links) resource {
	from := r.Fields.links
	editor := linkEditor{text: r.Text}
	editor.setText("urn", string(from.URN), string(to.URN))
	editor.setText("parent", string(from.Parent), string(to.Parent))
	editor.setText("provider", string(from.Provider), string(to.Provider))
	editor.setText("deletedWith", string(from.DeletedWith), string(to.DeletedWith))
	editor.setText("viewOf", string(from.ViewOf), string(to.ViewOf))
	editor.setList("dependencies", from.Dependencies, to.Dependencies)
	editor.setList("replaceWith", from.ReplaceWith, to.ReplaceWith)
	editor.setList("aliases", from.Aliases, to.Aliases)
	editor.setLists("propertyDependencies", from.PropertyDependencies, to.PropertyDependencies)
	if editor.members != nil {
		r.Text = editor.members.Text()
		r.Fields.links = to
	}
	return r
}

// A linkEditor splits a resource's text only once a link differs, since in most resources none does.
type linkEditor struct {
	text    rawjson.Value
	members *rawjson.Object
}

func (e *linkEditor) split() *rawjson.Object {
	if e.members == nil {
		e.members = rawjson.Members(e.text)
	}
	return e.members
}

func (e *linkEditor) setText(name, before, after string) {
	switch after {
	case before:
	case "":
		e.split().Set(name, nil)
	default:
		e.split().Set(name, rawjson.Encode(after))
	}
}

func (e *linkEditor) setList(name string, before, after []urn) {
	if !slices.Equal(before, after) {
		e.split().Set(name, listOrNil(after))
	}
}

func (e *linkEditor) setLists(name string, before, after map[string][]urn) {
	if maps.EqualFunc(before, after, slices.Equal) {
		return
	}
	if len(after) == 0 {
		e.split().Set(name, nil)
		return
	}
	lists := rawjson.Members(e.split().Get(name))
	for key, old := range before {
		if list, stays := after[key]; !stays || !slices.Equal(old, list) {
			lists.Set(key, listOrNil(list))
		}
	}
	e.split().Set(name, lists.Text())
}

func markedForDeletion(r resource) resource {
	r.Text = rawjson.Members(r.Text).Set("delete", rawjson.Encode(true)).Text()
	r.Fields.Delete = true
	return r
}

func markedForReplacement(r resource) resource {
	r.Text = rawjson.Members(r.Text).Set("pendingReplacement", rawjson.Encode(true)).Text()
	r.Fields.PendingReplacement = true
	return r
}

// withReferences passes a snippet's references through change.
func withReferences(s snippet, change func(urn) urn) snippet {
	if changed := mapValues(s.Fields.References, change); !maps.Equal(changed, s.Fields.References) {
		s.Text = rawjson.Members(s.Text).Set("references", rawjson.Encode(changed)).Text()
		s.Fields.References = changed
	}
	return s
}

func mapSlice[T any](items []T, change func(T) T) []T {
	changed := slices.Clone(items)
	for i, item := range changed {
		changed[i] = change(item)
	}
	return changed
}

func mapValues[T any](items map[string]T, change func(T) T) map[string]T {
	changed := maps.Clone(items)
	for key, item := range changed {
		changed[key] = change(item)
	}
	return changed
}
