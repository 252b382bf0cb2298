package checkpoint

import (
	"fmt"
	"strconv"
	"strings"
)

// A Match is a resource that a search found.
type Match struct {
	Node
	// Path and Value are those of the first value that has the text, where the resource's label does not.
	Path, Value string
}

// searchedMembers hold a resource's own values. The others, such as its dependencies, name other resources.
var searchedMembers = []string{"attributes", "attributes_flat", "outputs", "inputs"}

// Search returns the resources that have text in their ID, name, type or address, or in a value. A text of the form
// NAME=VALUE also finds a member of that name. Case does not matter. Only what could be shown is searched, so a search
// confirms no guess at a secret.
func (v View) Search(text string) (found []Match) {
	// The secrets are learnt whatever the text, or the time that a search takes would tell of a hit.
	s := search{text: strings.ToLower(text), secrets: v.secrets()}
	for _, r := range v.inventory.Resources {
		var match Match
		isMatch := s.isInLabel(r)
		if !isMatch {
			match.Path, match.Value, isMatch = s.findInResource(r)
		}
		if isMatch {
			match.Node = Node{Label: s.label(r), Name: r.Name}
			found = append(found, match)
		}
	}
	return found
}

type search struct {
	secrets
	// text is in lower case.
	text string
}

func (s search) isIn(field string) bool { return strings.Contains(strings.ToLower(field), s.text) }

func (s search) isInLabel(r Resource) bool {
	// All URNs of a stack share their start, and have their parents' types.
	inAddress := s.isIn(r.Address)
	if strings.HasPrefix(r.Address, "urn:") {
		inAddress = strings.HasSuffix(strings.ToLower(r.Address), s.text)
	}
	return inAddress || s.isIn(r.Name) || s.isIn(r.Type) || (s.isIn(r.ID) && s.isIn(s.label(r).ID))
}

func (s search) findInResource(r Resource) (path, value string, found bool) {
	all := r.properties()
	for _, name := range searchedMembers {
		if path, value, found := s.findIn(all.Member(name)); found {
			return name + path, value, true
		}
	}
	return "", "", false
}

// findIn returns the path below p of the first value that has the text, and that value as it is shown.
func (s search) findIn(p *Property) (path, value string, found bool) {
	if p == nil || p.IsSecret() {
		return "", "", false
	}
	if len(p.Children) == 0 {
		value, found = s.shownIfMatching(p)
		return "", value, found
	}
	for i, child := range p.Children {
		below, value, found := s.findIn(child)
		switch {
		case !found:
		case s.covers(p):
			return "", "", false
		case p.IsArray():
			return fmt.Sprintf("[%d]%s", i, below), value, true
		default:
			return "." + s.HideName(child.Name) + below, value, true
		}
	}
	return "", "", false
}

// shownIfMatching masks only a value that matches, since masking is the slow part.
func (s search) shownIfMatching(leaf *Property) (string, bool) {
	value := leaf.String()
	if _, err := strconv.ParseFloat(string(leaf.Text), 64); err == nil {
		value = string(leaf.Text)
	}
	if value == "" || !s.isInValue(leaf.Name, value) || s.covers(leaf) {
		return "", false
	}
	shown := s.Hide(value)
	return shown, s.isInValue(s.HideName(leaf.Name), shown)
}

func (s search) isInValue(name, value string) bool {
	return s.isIn(value) || (strings.Contains(s.text, "=") && s.isIn(name+"="+value))
}
