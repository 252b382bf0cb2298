package pulumistate

import (
	"bytes"
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A property value with this member and this signature refers to a resource by its URN.
const (
	signatureKey       = "4dabf18193072939515e22adb298388d"
	referenceSignature = "5cf8f73096256a8f31e491e813e4eb8e"
)

// Renamed returns the state with its URNs changed from one home to another. URNs of other stacks stay, and so do URNs
// inside encrypted secrets.
func (s *State) Renamed(from, to Home) *State {
	if from == to {
		return s
	}
	rename := func(u urn) urn {
		parts, valid := u.parts()
		if !valid || (Home{parts.project, parts.stack}) != from {
			return u
		}
		parts.project = to.Project
		parts.stack = to.Stack
		if parts.qualifiedType == rootType {
			parts.name = to.Project + "-" + to.Stack
		}
		return parts.urn()
	}
	renameResource := func(r resource) resource {
		r = withLinks(r, r.Fields.mapURNs(rename))
		r.Text = mapPropertyReferences(r.Text, rename)
		return r
	}

	body := s.body()
	body.Resources = mapSlice(body.Resources, renameResource)
	body.Snippets = mapSlice(body.Snippets, func(s snippet) snippet { return withReferences(s, rename) })
	body.Pending = mapSlice(body.Pending, func(op operation) operation {
		op.Fields.Resource = renameResource(op.Fields.Resource)
		op.Text = rawjson.Members(op.Text).Set("resource", op.Fields.Resource.Text).Text()
		return op
	})
	return s.withBody(body)
}

func mapPropertyReferences(text rawjson.Value, change func(urn) urn) rawjson.Value {
	if !bytes.Contains(text, []byte(referenceSignature)) {
		return text
	}
	return rawjson.Rewrite(text, "urn", func(object *rawjson.Object) rawjson.Value {
		if string(object.Get(signatureKey)) != `"`+referenceSignature+`"` {
			return nil
		}
		target, err := rawjson.Decode[urn](object.Get("urn"))
		if err != nil || change(target) == target {
			return nil
		}
		return object.Set("urn", rawjson.Encode(change(target))).Text()
	})
}

// Home returns the project and stack that the state's URNs name, and false if it has no resource to tell by.
func (s *State) Home() (Home, bool) {
	resources := s.body().Resources
	if len(resources) == 0 {
		return Home{}, false
	}
	root := max(0, slices.IndexFunc(resources, func(r resource) bool { return r.Fields.isRoot() }))
	parts, valid := resources[root].Fields.URN.parts()
	return Home{parts.project, parts.stack}, valid
}
