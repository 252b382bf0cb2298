package mask

import (
	"slices"
	"strings"
)

// Hide returns a text with each secret in it replaced, however the secret is nested and encoded there.
func (s *Set) Hide(text string) string { return replace(text, s.find(text)) }

// HideName is [Set.Hide] for a key, where a short word that equals a secret is no copy of it.
func (s *Set) HideName(name string) string {
	if len(name) < shortestInside {
		return name
	}
	return s.Hide(name)
}

// HidePair is [Set.Hide] for a text before and after a change. Where only one has a secret, whatever stands in its
// place in the other is hidden too: that is an older or newer secret, which neither state marks.
func (s *Set) HidePair(before, after string) (string, string) {
	inBefore := s.find(before)
	inAfter := s.find(after)
	switch {
	case len(inBefore) == 0:
		inBefore = counterpart(after, inAfter, before)
	case len(inAfter) == 0:
		inAfter = counterpart(before, inBefore, after)
	}
	return replace(before, inBefore), replace(after, inAfter)
}

// counterpart returns the part of other that takes the place of a text's secrets, if the rest is the same.
func counterpart(text string, secrets []span, other string) []span {
	if len(secrets) == 0 {
		return nil
	}
	prefix := text[:secrets[0].start]
	suffix := text[secrets[len(secrets)-1].end:]
	middle := span{len(prefix), len(other) - len(suffix)}
	if middle.start >= middle.end || !strings.HasPrefix(other, prefix) || !strings.HasSuffix(other, suffix) {
		return nil
	}
	return []span{middle}
}

func replace(text string, secrets []span) string {
	if len(secrets) == 0 {
		return text
	}
	var shown strings.Builder
	at := 0
	for _, secret := range secrets {
		shown.WriteString(text[at:secret.start])
		shown.WriteString(Text)
		at = secret.end
	}
	shown.WriteString(text[at:])
	return shown.String()
}

// find returns the secrets of a text in order, and apart from each other.
func (s *Set) find(text string) []span {
	const leastEffort, effortPerByte = 1 << 18, 128
	return (&search{Set: s, found: map[string][]span{}, effort: leastEffort + effortPerByte*len(text)}).find(text)
}

// A search tries each way to decode a text, and then each way to decode the result.
type search struct {
	*Set
	// found spares work, since most decodings lead to the same text in any order.
	found map[string][]span
	// effort is how many more bytes may be searched. Whatever cannot be searched is hidden.
	effort int
}

func (s *search) find(text string) []span {
	if secrets, isDone := s.found[text]; isDone || text == "" {
		return secrets
	}
	s.effort -= len(text)
	if s.effort < 0 || s.Has(text) || s.Has(base64Text(text)) {
		return []span{{0, len(text)}}
	}
	secrets := slices.Concat(s.copies(text), urlPasswords(text), s.inFields(text))
	// A secret can span words where it is folded, or only partly URL-encoded.
	for _, e := range []escaping{lineFolds, pathEscapes, queryEscapes} {
		if decoded := decode(text, e); decoded.text != text {
			secrets = append(secrets, decoded.inSource(s.copies(decoded.text))...)
		}
	}
	unwrapped := decode(text, lineWraps)
	secrets = append(secrets, unwrapped.inSource(s.inBase64(unwrapped.text))...)
	secrets = slices.Concat(secrets, s.underEscapes(text, backslashes, doubledQuotes), s.inURLWords(text))
	s.found[text] = merge(secrets)
	return s.found[text]
}

func (s *search) underEscapes(text string, escapings ...escaping) (secrets []span) {
	for _, e := range escapings {
		if decoded := decode(text, e); decoded.text != text {
			secrets = append(secrets, decoded.inSource(s.find(decoded.text))...)
		}
	}
	return secrets
}

// inURLWords decodes one word at a time, since URL encoding leaves no spaces or quotes. That spares a large document
// from being searched again for one plus sign.
func (s *search) inURLWords(text string) (secrets []span) {
	const borders = " \t\r\n\""
	for at := 0; ; {
		escape := strings.IndexAny(text[at:], queryEscapes.starts)
		if escape < 0 {
			return secrets
		}
		start := at + strings.LastIndexAny(text[at:at+escape], borders) + 1
		at = len(text)
		if length := strings.IndexAny(text[start:], borders); length >= 0 {
			at = start + length
		}
		secrets = append(secrets, shifted(s.underEscapes(text[start:at], pathEscapes, queryEscapes), start)...)
	}
}

func shifted(spans []span, by int) []span {
	moved := make([]span, len(spans))
	for i, s := range spans {
		moved[i] = span{s.start + by, s.end + by}
	}
	return moved
}

// copies returns the long secrets that stand in a text as they are.
func (s *Set) copies(text string) (secrets []span) {
	for start := range len(text) - shortestInside + 1 {
		for _, length := range s.lengths[text[start:start+shortestInside]] {
			if end := start + length; end <= len(text) && s.secrets[text[start:end]] {
				secrets = append(secrets, span{start, end})
			}
		}
	}
	return secrets
}

func (s *search) inFields(document string) (secrets []span) {
	for f := range fields(document) {
		value := f.decoded(document)
		if IsTelltale(f.key) && !isKeyword(value.text) {
			secrets = append(secrets, f.span)
			continue
		}
		secrets = append(secrets, shifted(value.inSource(s.find(value.text)), f.start)...)
	}
	return secrets
}

func (s *search) inBase64(text string) (secrets []span) {
	for run := range base64Runs(text) {
		if _, compressed, found := strings.Cut(text[run.start:run.end], gzipStart); found {
			if plain := gunzip(decodeBase64(gzipStart+compressed), s.effort+1); len(s.find(plain)) > 0 {
				secrets = append(secrets, run)
			}
		}
		// Other text may come right before the base64, so a group of four can begin anywhere.
		for start := run.start; start < run.start+4; start++ {
			secrets = append(secrets, s.inAlignedBase64(text, span{start, run.end})...)
		}
	}
	return secrets
}

// inAlignedBase64 returns each character that has a bit of a secret.
func (s *search) inAlignedBase64(text string, run span) (secrets []span) {
	decoded := decodeBase64(text[run.start:run.end])
	for printable := range printableRuns(decoded) {
		for _, secret := range s.find(string(decoded[printable.start:printable.end])) {
			start := (printable.start + secret.start) * 4 / 3
			end := ((printable.start+secret.end)*4 + 2) / 3
			secrets = append(secrets, span{run.start + start, run.start + end})
		}
	}
	return secrets
}

func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
