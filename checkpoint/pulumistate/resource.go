package pulumistate

import (
	"maps"
	"slices"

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

	// These call for a feature in the envelope.
	Taint               bool                `json:"taint"`
	RefreshBeforeUpdate bool                `json:"refreshBeforeUpdate"`
	Hooks               map[string][]string `json:"resourceHooks"`
	ExtensionRef        string              `json:"extensionRef"`
	SnippetID           string              `json:"snippetID"`
}

// real reports whether the resource is something in a cloud that the stack owns.
func (r resourceFields) real() bool { return r.Custom && !r.External && !isProviderType(r.Type) }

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
	var members *rawjson.Object
	set := func(name string, value rawjson.Value) {
		if members == nil {
			members = rawjson.Members(r.Text)
		}
		members.Set(name, value)
	}
	setText := func(name, before, after string) {
		switch after {
		case before:
		case "":
			set(name, nil)
		default:
			set(name, rawjson.Encode(after))
		}
	}
	setList := func(name string, before, after []urn) {
		if !slices.Equal(before, after) {
			set(name, listOrNil(after))
		}
	}
	setText("urn", string(from.URN), string(to.URN))
	setText("parent", string(from.Parent), string(to.Parent))
	setText("provider", string(from.Provider), string(to.Provider))
	setText("deletedWith", string(from.DeletedWith), string(to.DeletedWith))
	setText("viewOf", string(from.ViewOf), string(to.ViewOf))
	setList("dependencies", from.Dependencies, to.Dependencies)
	setList("replaceWith", from.ReplaceWith, to.ReplaceWith)
	setList("aliases", from.Aliases, to.Aliases)
	switch {
	case maps.EqualFunc(from.PropertyDependencies, to.PropertyDependencies, slices.Equal):
	case len(to.PropertyDependencies) == 0:
		set("propertyDependencies", nil)
	default:
		properties := rawjson.Members(rawjson.Members(r.Text).Get("propertyDependencies"))
		for name, before := range from.PropertyDependencies {
			if after, stays := to.PropertyDependencies[name]; !stays || !slices.Equal(before, after) {
				properties.Set(name, listOrNil(after))
			}
		}
		set("propertyDependencies", properties.Text())
	}
	if members != nil {
		r.Text, r.Fields.links = members.Text(), to
	}
	return r
}

func markedForDeletion(r resource) resource {
	r.Text, r.Fields.Delete = rawjson.Members(r.Text).Set("delete", rawjson.Encode(true)).Text(), true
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
		s.Text, s.Fields.References = rawjson.Members(s.Text).Set("references", rawjson.Encode(changed)).Text(), changed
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
