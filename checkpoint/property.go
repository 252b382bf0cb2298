package checkpoint

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// Secrecy says whether a property may be shown.
type Secrecy int

// The Text of a Secret is its value. That of a Ciphertext can differ although its value does not.
const (
	Plain Secrecy = iota
	Secret
	Ciphertext
)

// A Property is a JSON value, prepared by its tool for comparison. The nil Property is absent.
type Property struct {
	Name     string // empty for an item of an array
	Text     rawjson.Value
	Children []*Property
	Secrecy  Secrecy
}

// ReadProperty returns the tree of text, which has been through [rawjson.Decode]. nil gives an empty object.
func ReadProperty(text rawjson.Value) *Property {
	if text == nil {
		text = rawjson.Value("{}")
	}
	return rawjson.Fold(text, func(name string, text rawjson.Value, children []*Property) *Property {
		return &Property{Name: name, Text: text, Children: children}
	})
}

func (p *Property) is(kind byte) bool { return p != nil && p.Text[0] == kind }

// IsSecret reports whether the property is masked as a whole.
func (p *Property) IsSecret() bool { return p != nil && p.Secrecy != Plain }

// IsArray reports whether the property's children are items, and not members.
func (p *Property) IsArray() bool { return p.is('[') }

// Member returns the last member of that name, or nil.
func (p *Property) Member(name string) *Property {
	if !p.is('{') {
		return nil
	}
	for _, child := range slices.Backward(p.Children) {
		if child.Name == name {
			return child
		}
	}
	return nil
}

// Item returns an item of an array, or nil.
func (p *Property) Item(index int) *Property {
	if !p.IsArray() || index < 0 || index >= len(p.Children) {
		return nil
	}
	return p.Children[index]
}

// Remove takes away the members of those names.
func (p *Property) Remove(names ...string) {
	isNamed := func(child *Property) bool { return slices.Contains(names, child.Name) }
	p.Children = slices.DeleteFunc(p.Children, isNamed)
}

// RemoveEmpty takes away the members that say no more than their absence would.
func (p *Property) RemoveEmpty() {
	if p == nil {
		return
	}
	p.Children = slices.DeleteFunc(p.Children, func(child *Property) bool {
		if child.is('{') || child.is('[') {
			return len(child.Children) == 0 && child.Secrecy == Plain
		}
		return slices.Contains([]string{"null", "false", `""`}, string(child.Text))
	})
}

// Sort orders the items of an array whose order means nothing.
func (p *Property) Sort() {
	if p.IsArray() {
		slices.SortFunc(p.Children, func(a, b *Property) int { return bytes.Compare(a.Text, b.Text) })
	}
}

// Walk visits the property and all below it. A child that visit removes from its parent is not visited.
func (p *Property) Walk(visit func(*Property)) {
	if p == nil {
		return
	}
	visit(p)
	for _, child := range p.Children {
		child.Walk(visit)
	}
}

// String returns the value of a JSON string, and otherwise the empty string.
func (p *Property) String() string {
	if !p.is('"') {
		return ""
	}
	return p.Text.Unquoted()
}

// Spellings are one random value in several forms.
type Spellings struct {
	// Forms are without the prefix that some of them have in the state.
	Forms  []string
	Prefix string
}

// Spellings returns the strings of some members of a random ID.
func (p *Property) Spellings(names ...string) Spellings {
	spellings := Spellings{Prefix: p.Member("prefix").String()}
	for _, name := range names {
		if form := p.Member(name).String(); form != "" {
			spellings.Forms = append(spellings.Forms, strings.TrimPrefix(form, spellings.Prefix))
		}
	}
	return spellings
}

// Same reports whether two properties are known to have one value.
func Same(a, b *Property) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.is('{') && b.is('{'):
		isDifferent := func(pair memberPair) bool { return !Same(pair.before, pair.after) }
		return !slices.ContainsFunc(differingMembers(a, b), isDifferent)
	case a.is('[') && b.is('['):
		return slices.EqualFunc(a.Children, b.Children, Same)
	case a.is('n') && b.isEmptyContainer(), b.is('n') && a.isEmptyContainer():
		return true // Providers turn one into the other at the first refresh.
	}
	return sameScalar(a, b)
}

func (p *Property) isEmptyContainer() bool { return (p.is('{') || p.is('[')) && len(p.Children) == 0 }

// A memberPair is the members of one name in two objects. One of the two may be absent.
type memberPair struct{ before, after *Property }

func (p memberPair) name() string { return cmp.Or(p.before, p.after).Name }

// differingMembers pairs the members of two objects by name, in order, and leaves out pairs that are plainly the same.
func differingMembers(before, after *Property) []memberPair {
	byName := make(map[string]memberPair, len(before.Children))
	for _, child := range before.Children {
		byName[child.Name] = memberPair{before: child}
	}
	for _, child := range after.Children {
		byName[child.Name] = memberPair{before: byName[child.Name].before, after: child}
	}
	var pairs []memberPair
	for _, pair := range byName {
		if !identical(pair.before, pair.after) {
			pairs = append(pairs, pair)
		}
	}
	slices.SortFunc(pairs, func(a, b memberPair) int { return strings.Compare(a.name(), b.name()) })
	return pairs
}

// identical is a quick test for a scalar that has not changed, as most have not. A null equals an absent property.
func identical(a, b *Property) bool {
	if a == nil || b == nil {
		return cmp.Or(a, b).is('n') // A newer provider adds attributes that are null.
	}
	return len(a.Children) == 0 && a.Secrecy == b.Secrecy && bytes.Equal(a.Text, b.Text)
}

// sameScalar sees through the ways in which encoders spell one string or number.
func sameScalar(a, b *Property) bool {
	const longestNumber = 100
	switch {
	case bytes.Equal(a.Text, b.Text):
		return true
	case a.is('"') && b.is('"'):
		return a.String() == b.String()
	case len(a.Text) > longestNumber || len(b.Text) > longestNumber:
		return false
	}
	x, _, errX := big.ParseFloat(string(a.Text), 10, 4*longestNumber, big.ToNearestEven)
	y, _, errY := big.ParseFloat(string(b.Text), 10, 4*longestNumber, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}
