package pulumistate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// materialize returns the state that the entries so far describe. What this update produced comes first: it is in
// dependency order, and whatever is left of the base can depend on it but not the reverse.
func (r *replayer) materialize() (body deployment, features []string, err error) {
	body = r.base.Fields
	body.Resources = nil
	for _, s := range slices.Concat(r.fresh, r.old) {
		if !s.dropped {
			body.Resources = append(body.Resources, s.current())
		}
	}
	body.Pending = r.pendingOperations()
	body.Extensions.Text = r.allExtensions()
	features = r.features.of(body) // Pulumi too works these out before it prunes.
	if r.refreshed {
		pruneLinks(body.Resources)
	}
	err = resolveAliases(&body)
	return body, features, err
}

func (r *replayer) pendingOperations() []operation {
	var pending []operation
	for _, e := range r.begun {
		if r.open[e.OperationID] == e && e.Operation.Text != nil {
			pending = append(pending, e.Operation)
		}
	}
	// Only a person can tell whether an interrupted create made anything, so a pending create outlives later updates.
	for _, op := range r.base.Fields.Pending {
		if op.Fields.Type == "creating" {
			pending = append(pending, op)
		}
	}
	return pending
}

func (r *replayer) allExtensions() rawjson.Value {
	if len(r.extensions) == 0 {
		return r.base.Fields.Extensions.Text
	}
	all := rawjson.Members(r.base.Fields.Extensions.Text)
	for _, ref := range slices.Sorted(maps.Keys(r.extensions)) {
		if all.Get(ref) == nil {
			all.Set(ref, r.extensions[ref])
		}
	}
	return all.Text()
}

// pruneLinks removes the links to resources that a refresh found to be gone.
func pruneLinks(resources []resource) {
	present := map[urn]bool{}
	for _, r := range resources {
		present[r.Fields.URN] = true
	}
	earlier := map[urn]bool{}
	keepEarlier := func(urns []urn) []urn {
		return slices.DeleteFunc(slices.Clone(urns), func(u urn) bool { return !earlier[u] })
	}
	for i, r := range resources {
		l := r.Fields.links
		l.Dependencies = keepEarlier(l.Dependencies)
		l.ReplaceWith = keepEarlier(l.ReplaceWith)
		l.PropertyDependencies = mapValues(l.PropertyDependencies, keepEarlier)
		maps.DeleteFunc(l.PropertyDependencies, func(_ string, urns []urn) bool { return len(urns) == 0 })
		if !earlier[l.DeletedWith] {
			l.DeletedWith = ""
		}
		if !present[l.Parent] {
			l.Parent = ""
		}
		resources[i] = withLinks(r, l)
		earlier[l.URN] = true
	}
}

// resolveAliases points every link at a resource's present URN, and drops the aliases.
func resolveAliases(body *deployment) error {
	renamed := map[urn]urn{}
	for _, r := range body.Resources {
		for _, alias := range r.Fields.Aliases {
			if other, claimed := renamed[alias]; claimed && other != r.Fields.URN {
				return fmt.Errorf("both %q and %q claim the alias %q", other, r.Fields.URN, alias)
			}
			renamed[alias] = r.Fields.URN
		}
		// A child's URN holds its parent's type, so the child is renamed with its parent.
		parent, parentRenamed := renamed[r.Fields.Parent].parts()
		if child, valid := r.Fields.URN.parts(); valid && parentRenamed && parent.qualifiedType != rootType {
			child.qualifiedType = parent.qualifiedType + "$" + child.ownType()
			renamed[r.Fields.URN] = child.urn()
		}
	}
	if len(renamed) == 0 {
		return nil
	}
	resolve := func(u urn) urn {
		if to, isAlias := renamed[u]; isAlias && u != "" {
			return to
		}
		return u
	}
	for i, r := range body.Resources {
		l := r.Fields.mapURNs(resolve)
		l.Aliases = nil
		l.ReplaceWith = r.Fields.ReplaceWith // Pulumi leaves replaceWith alone.
		body.Resources[i] = withLinks(r, l)
	}
	body.Snippets = mapSlice(body.Snippets, func(s snippet) snippet { return withReferences(s, resolve) })
	return nil
}
