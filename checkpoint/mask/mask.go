// Package mask learns secrets, and hides them in any text. Tools mark a secret where it is declared, and lose the mark
// as soon as a provider copies or encodes the value, so masks go by value.
package mask

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Text stands in for a secret.
const Text = "[secret]"

const (
	// shortestInside is the length from which a secret is also hidden inside a longer text.
	shortestInside = 8
	// shortestNumber is the length from which a number is unlikely to be a port or a count.
	shortestNumber = 6
	// deepest bounds the documents within documents from which secrets are learnt.
	deepest = 12
)

// A Set is the secrets that are known. It is not safe for concurrent use.
type Set struct {
	secrets map[string]bool
	// lengths has the lengths of the long secrets, by their first bytes.
	lengths map[string][]int
	// places and names are what [Set.Exempt] was told.
	places, names map[string]bool
}

// NewSet returns a set without secrets.
func NewSet() *Set {
	return &Set{
		secrets: map[string]bool{}, lengths: map[string][]int{}, places: map[string]bool{}, names: map[string]bool{},
	}
}

// Exempt keeps a resource's places and names from being learnt as the parts of a secret. A secret that is a whole
// resource, or another state's outputs, would otherwise hide its account and region wherever they occur.
func (s *Set) Exempt(places, names []string) {
	for _, place := range places {
		s.places[place] = true
	}
	for _, name := range names {
		s.names[name] = true
	}
}

// LearnJSON learns a value, or each leaf of an object or array.
func (s *Set) LearnJSON(value string) {
	switch {
	case strings.HasPrefix(value, "{"), strings.HasPrefix(value, "["):
		s.learnLeaves(value, 0)
	case len(value) > 1 && value[0] == '"':
		s.Learn(field{span: span{1, len(value) - 1}, quote: '"'}.in(value))
	default:
		s.Learn(value)
	}
}

// Learn learns a secret, with what it encodes and the leaves of a document.
func (s *Set) Learn(secret string) { s.learn(secret, 0) }

func (s *Set) learn(secret string, depth int) {
	secret = strings.TrimSpace(secret)
	if isCommon(secret) || s.secrets[secret] || depth > deepest {
		return
	}
	s.add(secret)
	if strings.Contains(secret, "\n") {
		s.add(decode(secret, lineFolds).text) // A copy in a YAML block has another indent.
	}
	if isDocument(secret) {
		s.learnLeaves(secret, depth+1)
	}
	s.learnGiveaways(giveaways(secret, depth+1), depth+1)
	s.learn(base64Text(secret), depth+1)
	if !strings.Contains(secret, "%") {
		return
	}
	for _, unescape := range []func(string) (string, error){url.QueryUnescape, url.PathUnescape} {
		if unescaped, err := unescape(secret); err == nil {
			s.learn(unescaped, depth+1)
		}
	}
}

func (s *Set) learnLeaves(document string, depth int) {
	for line := range strings.Lines(document) {
		// In an env file, unlike a script, a value goes on after a space.
		if assigned := envAssignment.FindString(line); assigned != "" && !strings.ContainsAny(assigned, `"'`) {
			_, value, _ := strings.Cut(line, "=")
			s.learnLeaf("", strings.TrimSpace(value), depth)
		}
	}
	for f := range fields(document) {
		s.learnLeaf(f.key, f.in(document), depth)
	}
}

func (s *Set) learnLeaf(key, leaf string, depth int) {
	isOwnName := (key == "id" || key == "arn") && s.names[leaf]
	if !isOwnName && !s.places[leaf] {
		s.learn(leaf, depth)
	}
}

func (s *Set) add(secret string) {
	s.secrets[secret] = true
	if len(secret) < shortestInside {
		return
	}
	start := secret[:shortestInside]
	if !slices.Contains(s.lengths[start], len(secret)) {
		s.lengths[start] = append(s.lengths[start], len(secret))
	}
}

// LearnGiveaways learns what [Giveaways] returned.
func (s *Set) LearnGiveaways(values []string) { s.learnGiveaways(values, 0) }

func (s *Set) learnGiveaways(values []string, depth int) {
	for _, value := range values {
		if !s.isReference(value) {
			s.learn(value, depth)
		}
	}
}

// isReference reports whether a value is the path or ARN of a resource, as a secret's version has that of the secret.
func (s *Set) isReference(value string) bool {
	return s.names[value] && (strings.HasPrefix(value, "arn:") || strings.Count(value, "/") > 2)
}

// Has reports whether a whole text is a secret.
func (s *Set) Has(text string) bool { return s.secrets[strings.TrimSpace(text)] }

// Within returns those of some long texts that are part of any secret.
func (s *Set) Within(texts []string) map[string]bool {
	if len(texts) == 0 {
		return nil
	}
	sought := NewSet()
	for _, text := range texts {
		sought.add(text)
	}
	found := map[string]bool{}
	for secret := range s.secrets {
		for _, part := range sought.copies(secret) {
			found[secret[part.start:part.end]] = true
		}
	}
	return found
}

// isCommon reports whether a value is so common that an equal one need not be a copy.
func isCommon(value string) bool {
	if isKeyword(value) {
		return true
	}
	if len(value) >= shortestNumber {
		return false
	}
	_, err := strconv.ParseFloat(value, 64)
	return err == nil
}

// isKeyword includes the names of types, which Terraform writes beside a value, under the value's own keys.
func isKeyword(value string) bool {
	return slices.Contains([]string{"", "true", "false", "null", "string", "number", "bool", "dynamic"}, value)
}
