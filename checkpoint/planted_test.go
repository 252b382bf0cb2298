package checkpoint_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/longtest"
)

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func asYAML(value any) string {
	text, _ := yaml.Marshal(value)
	return string(text)
}

func asBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// A layer puts a text inside another, as a program or a provider might.
type layer struct {
	name string
	wrap func(string) string
}

// documents are the layers from which a secret's leaves are learnt.
var documents = []layer{
	{"json", func(s string) string { return asJSON(map[string]any{"k": s, "n": 1}) }},
	{"json list", func(s string) string { return asJSON([]any{1, []string{s}}) }},
	{"yaml", func(s string) string { return asYAML(map[string]any{"a": map[string]string{"k": s}, "z": 1}) }},
	{"yaml list", func(s string) string { return asYAML(map[string][]string{"a": {"x", s}}) }},
	{"quoted yaml", func(s string) string { return "\"a\":\n  \"k\": " + asJSON(s) + "\n" }},
	{"base64", asBase64},
}

var layers = append(slices.Clip(documents),
	layer{"prefix", func(s string) string { return "Bearer " + s }},
	layer{"glued", func(s string) string { return "x" + s + "yz" }},
	layer{"script", func(s string) string { return "#!/bin/sh\nexport K='" + strings.ReplaceAll(s, "'", `'\''`) + "'\n" }},
	layer{"query", func(s string) string { return "https://h/p?k=" + url.QueryEscape(s) + "&n=1" }},
	layer{"path", func(s string) string { return "https://h/" + url.PathEscape(s) + "/x" }},
	layer{"base64url", func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }},
	layer{"wrapped base64", func(s string) string { return wrapped.ReplaceAllString(asBase64(s), "$0\n") }},
)

var wrapped = regexp.MustCompile(`.{76}`)

func chain(random *rand.Rand, from []layer, longest int) (names []string, wrap func(string) string) {
	var chosen []layer
	for range random.IntN(longest + 1) {
		chosen = append(chosen, from[random.IntN(len(from))])
		names = append(names, chosen[len(chosen)-1].name)
	}
	return names, func(text string) string {
		for _, l := range chosen {
			text = l.wrap(text)
		}
		return text
	}
}

// newSecret returns a secret with awkward characters, and the two runs of letters in it that must never show.
func newSecret(random *rand.Rand) (string, []string) {
	pick := func(from string, n int) string {
		runes := []rune(from)
		picked := make([]rune, n)
		for i := range picked {
			picked[i] = runes[random.IntN(len(runes))]
		}
		return string(picked)
	}
	const letters = "BCDFGHJKLMNPQRSTVWXZbcdfghjklmnpqrstvwxz"
	parts := []string{pick(letters, 7), pick(letters, 7)}
	return parts[0] + pick("!@#$%&*()-_=+[]{}<>:?/\\\"' é😀", random.IntN(5)) + parts[1], parts
}

var (
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/_-]{8,}`)
	percent   = regexp.MustCompile(`%[0-9A-F]{2}`)
	lineBreak = regexp.MustCompile(`(\\+n|\n) *`)
)

// reveals reports whether any way of decoding a text shows one of the parts.
func reveals(text string, parts []string, depth int, seen map[string]bool) bool {
	if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) }) {
		return true
	}
	if depth == 0 || seen[text] {
		return false
	}
	seen[text] = true
	text = lineBreak.ReplaceAllString(text, "")
	next := []string{percent.ReplaceAllStringFunc(text, func(escape string) string {
		meant, _ := url.PathUnescape(escape)
		return meant
	})}
	for _, run := range base64Run.FindAllString(text, -1) {
		for skip := range 4 {
			decoded, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(run[skip:]))
			next = append(next, string(decoded))
		}
	}
	return slices.ContainsFunc(next, func(text string) bool { return reveals(text, parts, depth-1, seen) })
}

func TestNoPlantedSecretShows(t *testing.T) {
	const longestChain = 4
	for seed := range longtest.Choose(1500, 20_000) {
		random := rand.New(rand.NewPCG(uint64(seed), 17))
		knownAs, declare := chain(random, documents, 2)
		copiedAs, encode := chain(random, layers, longestChain)
		nesting := []string{`%s`, `[1,%s]`, `{"k":{"l":[%s]}}`, `{"value":%s,"type":"string"}`}
		nest := func() string { return nesting[random.IntN(len(nesting))] }
		declaredIn, copiedIn := nest(), nest()

		var states [2]checkpoint.Inventory
		var parts []string
		for i := range states {
			value, own := newSecret(random)
			parts = append(parts, own...)
			require.True(t, reveals(asJSON(encode(value)), own, longestChain+1, map[string]bool{}), "seed %d", seed)
			origin := fmt.Sprintf(declaredIn, asJSON(declare(value)))
			copied := fmt.Sprintf(copiedIn, asJSON(fmt.Sprintf("rest-%d\n%s", i, encode(value))))
			if seed%2 == 0 {
				states[i] = tfState(t, `"o":{"value":`+copied+`}`, block("t_t", "o", `"attributes":{"a":`+origin+`},`+markedA),
					block("t_t", "copy", `"attributes":{"id":`+asJSON(encode(value))+`,"b":`+copied+`}`)).Inventory()
			} else {
				plain := `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","plaintext":` + asJSON(origin) + `}`
				states[i] = pulumi(t, thing("o", "1", `,"inputs":{"a":`+plain+`}`), thing("copy", "2", `,"outputs":{"b":`+copied+`}`))
			}
		}
		got := shown(states[0], states[1])
		about := fmt.Sprintf("seed %d, known as %q, copied as %q:\n%s", seed, knownAs, copiedAs, got)
		require.False(t, reveals(got, parts, longestChain+1, map[string]bool{}), about)
		require.Contains(t, got, "rest-1", about)
	}
}
