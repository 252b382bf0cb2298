package pulumistate

import (
	"maps"
	"slices"
)

const (
	featureByteString = "byteString"
	featureSnippets   = "snippets-prototype"
)

// visibleFeatures are the features that show in a resource's own fields.
var visibleFeatures = map[string]func(*resourceFields) bool{
	"extensionParameterization": func(r *resourceFields) bool { return r.ExtensionRef != "" },
	"hooks":                     func(r *resourceFields) bool { return len(r.Hooks) > 0 },
	"refreshBeforeUpdate":       func(r *resourceFields) bool { return r.RefreshBeforeUpdate },
	"replaceWith":               func(r *resourceFields) bool { return len(r.ReplaceWith) > 0 },
	"taint":                     func(r *resourceFields) bool { return r.Taint },
	"views":                     func(r *resourceFields) bool { return r.ViewOf != "" },
	featureSnippets:             func(r *resourceFields) bool { return r.SnippetID != "" },
}

// featureTracker works out which features a replayed state needs. A CLI refuses a state with a feature that it does
// not know, which is what keeps an old one from damaging it.
type featureTracker struct {
	// inherited are the base's features. A feature that is not in visibleFeatures carries over, because its use may be
	// inside a secret, or in a field of a newer CLI.
	inherited  []string
	byteString bool
}

func (t featureTracker) of(body deployment) []string {
	needed := map[string]bool{}
	note := func(r *resourceFields) {
		for feature, isUsedBy := range visibleFeatures {
			if isUsedBy(r) {
				needed[feature] = true
			}
		}
	}
	for i := range body.Resources {
		note(&body.Resources[i].Fields)
	}
	for i := range body.Pending {
		note(&body.Pending[i].Fields.Resource.Fields)
	}
	if len(body.Resources)+len(body.Pending) > 0 {
		if t.byteString {
			needed[featureByteString] = true
		}
		for _, feature := range t.inherited {
			if visibleFeatures[feature] == nil {
				needed[feature] = true
			}
		}
	}
	if len(body.Snippets) > 0 {
		needed[featureSnippets] = true
	}
	return slices.Sorted(maps.Keys(needed))
}

func schemaFor(features []string) int {
	if len(features) > 0 {
		return NewestSchema
	}
	return PlainSchema
}
