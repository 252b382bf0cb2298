package checkpoint

import (
	"bytes"
	"hash/maphash"
	"runtime"
	"slices"
	"sync"

	"github.com/statekeep/statekeep/checkpoint/mask"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// secrets are those of some states. All that leaves this package from inside a state passes through them.
type secrets struct {
	*mask.Set
	// objects has the secret objects without their spaces, by their first keys. Keys can be the secret.
	objects map[string][]rawjson.Value
	// ids has the IDs that are marked, however short.
	ids map[string]bool
}

// lazySecretsOf spares the search for secrets where nothing is shown.
func lazySecretsOf(inventories ...Inventory) func() secrets {
	return sync.OnceValue(func() secrets { return secretsOf(inventories...) })
}

func secretsOf(inventories ...Inventory) secrets {
	s := secrets{Set: mask.NewSet(), objects: map[string][]rawjson.Value{}, ids: map[string]bool{}}
	resources := distinctResources(inventories)
	for _, r := range resources {
		if r.Kind == Cloud {
			s.Exempt([]string{r.Place.Owner, r.Place.Region}, []string{r.ID, r.ARN})
		}
	}
	for i, found := range findInEach(resources) {
		s.learn(found)
		id := resources[i].ID
		if slices.ContainsFunc(found.marked, func(value rawjson.Value) bool { return value.Unquoted() == id }) {
			s.ids[id] = id != ""
		}
	}
	for _, inventory := range inventories {
		s.learn(findIn(inventory.Outputs))
	}
	s.learnSpellings(resources)
	return s
}

// distinctResources leaves out repeats, since two versions of a state have most resources in common.
func distinctResources(inventories []Inventory) (distinct []*Resource) {
	type content struct {
		kind string
		hash uint64
	}
	seed := maphash.MakeSeed()
	seen := map[content]bool{}
	for _, inventory := range inventories {
		for i, r := range inventory.Resources {
			key := content{r.Type, maphash.Bytes(seed, r.Text)}
			if !seen[key] {
				seen[key] = true
				distinct = append(distinct, &inventory.Resources[i])
			}
		}
	}
	return distinct
}

// A find is the secrets of one resource, or of a state's outputs.
type find struct {
	marked    []rawjson.Value
	giveaways []string
}

func findIn(values Values) find {
	found := find{giveaways: mask.Giveaways(string(values.Text))}
	if values.Secrets != nil {
		found.marked = values.Secrets()
	}
	return found
}

// findInEach uses every processor, since even a small diff must search all of both states.
func findInEach(resources []*Resource) []find {
	finds := make([]find, len(resources))
	workers := min(runtime.GOMAXPROCS(0), len(resources))
	var work sync.WaitGroup
	for first := range workers {
		work.Go(func() {
			for i := first; i < len(resources); i += workers {
				finds[i] = findIn(resources[i].Values)
			}
		})
	}
	work.Wait()
	return finds
}

func (s secrets) learn(found find) {
	s.LearnGiveaways(found.giveaways)
	for _, value := range found.marked {
		s.LearnJSON(string(value))
		if key, isObject := rawjson.FirstName(value); isObject {
			s.objects[key] = append(s.objects[key], withoutSpaces(value))
		}
	}
}

// learnSpellings takes a random value for a secret if one of its forms is a secret, or is a key within one.
func (s secrets) learnSpellings(resources []*Resource) {
	const shortestKey = 16 // A shorter value within a secret is more likely the suffix of a host's name.
	var values []Spellings
	var keys []string
	for _, r := range resources {
		if r.Spellings != nil {
			value := r.Spellings()
			values = append(values, value)
			keys = append(keys, value.Forms...)
		}
	}
	isWithin := s.Within(slices.DeleteFunc(keys, func(key string) bool { return len(key) < shortestKey }))
	for _, value := range values {
		isSecret := func(form string) bool { return s.Has(form) || s.Has(value.Prefix+form) || isWithin[form] }
		if !slices.ContainsFunc(value.Forms, isSecret) {
			continue
		}
		for _, form := range value.Forms {
			s.Learn(form)
			s.Learn(value.Prefix + form)
		}
	}
}

func withoutSpaces(text rawjson.Value) rawjson.Value { return bytes.Join(bytes.Fields(text), nil) }

// A Label names a resource in a result.
type Label struct {
	Address, Type, ID string
	IsOldCopy         bool
}

func (s secrets) label(r Resource) Label {
	label := Label{Address: r.Address, Type: r.Type, ID: mask.Text, IsOldCopy: r.IsOldCopy}
	if !s.ids[r.ID] {
		label.ID = s.Hide(r.ID)
	}
	return label
}

// covers reports whether a property is masked as a whole.
func (s secrets) covers(p *Property) bool {
	switch {
	case p == nil:
		return false
	case p.IsSecret():
		return true
	case p.is('"'):
		value := p.String()
		return s.Has(value) || (value != "" && mask.IsTelltale(p.Name))
	case p.is('{') && len(p.Children) > 0:
		candidates := s.objects[p.Children[0].Name]
		if len(candidates) == 0 {
			return false
		}
		text := withoutSpaces(p.Text)
		return slices.ContainsFunc(candidates, func(object rawjson.Value) bool { return bytes.Equal(object, text) })
	}
	return !p.IsArray() && s.Has(string(p.Text))
}

var maskJSON = rawjson.Encode(mask.Text)

// appendShown appends a property as compact JSON, with its secrets masked.
func (s secrets) appendShown(text rawjson.Value, p *Property) rawjson.Value {
	switch {
	case p == nil:
		return text
	case s.covers(p):
		return append(text, maskJSON...)
	case p.is('"'):
		return append(text, rawjson.Encode(s.Hide(p.String()))...)
	case !p.is('{') && !p.is('['):
		return append(text, p.Text...)
	}
	text = append(text, p.Text[0])
	for i, child := range p.Children {
		if i > 0 {
			text = append(text, ',')
		}
		if p.is('{') {
			text = append(text, rawjson.Encode(s.HideName(child.Name))...)
			text = append(text, ':')
		}
		text = s.appendShown(text, child)
	}
	return append(text, p.Text[len(p.Text)-1])
}
