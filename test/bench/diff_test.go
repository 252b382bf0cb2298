package bench_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	stack          = "organization/shop/dev"
	largeResources = 3300 // of 3 KB each
)

// A format wraps a resource's number and properties, and then all resources. secret is a resource's password.
type format struct{ resource, whole, secret string }

var formats = map[string]format{
	"pulumi": {
		`{"urn":"urn:pulumi:dev::shop::t::r%d","type":"t","custom":true,"id":"id-%[1]d","outputs":{%s}}`,
		`{"version":3,"deployment":{"resources":[%s]}}`,
		`{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","plaintext":"\"hush-hush-%[1]d\""}`,
	},
	"terraform": {
		`{"mode":"managed","type":"t","name":"r%d","provider":"provider.t",` +
			`"instances":[{"attributes":{"id":"id-%[1]d",%s}}]}`,
		`{"version":4,"serial":1,"lineage":"l","resources":[%s]}`,
		`"hush-hush-%[1]d"`,
	},
}

// withSecrets gives each resource a password of its own, and a document that quotes the password.
func (f format) withSecrets() format {
	const document = `"values":"auth:\n  user: shop\n  key: \"hush-hush-%[1]d\"\n"`
	f.resource = strings.Replace(f.resource, "%s}", `"password":`+f.secret+`,`+document+`,%s}`, 1)
	return f
}

// properties has 3 KB in short ones, the same for each number.
func properties(number int) string {
	values, all := rand.New(rand.NewPCG(1, uint64(number))), make([]string, 75) //nolint:gosec // it is not negative
	for i := range all {
		all[i] = fmt.Sprintf(`"property%02d":"arn:x:y:%016x"`, i, values.Uint64())
	}
	return strings.Join(all, ",")
}

// state has so many resources. Its first changed ones differ from those of any other, and so does its order.
func (f format) state(resources, changed int) string {
	all := make([]string, resources)
	for i := range all {
		if all[i] = fmt.Sprintf(f.resource, i, properties(i)); i < changed {
			all[i] = strings.Replace(all[i], "arn:x", "changed", 1)
		}
	}
	rand.New(rand.NewPCG(2, uint64(changed))).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] }) //nolint:gosec // it is not negative
	return fmt.Sprintf(f.whole, strings.Join(all, ","))
}

// BenchmarkLooking times a history and a diff of two 10 MB versions, beside exporting those two.
func BenchmarkLooking(b *testing.B) {
	for _, tool := range []string{"pulumi", "terraform"} {
		for _, changed := range []int{5, largeResources} {
			b.Run(fmt.Sprintf("%s/%d-changed", tool, changed), func(b *testing.B) {
				look(b, tool, formats[tool], changed)
			})
			b.Run(fmt.Sprintf("%s/%d-changed/with-secrets", tool, changed), func(b *testing.B) {
				look(b, tool, formats[tool].withSecrets(), changed)
			})
		}
	}
}

func look(b *testing.B, tool string, states format, changed int) {
	b.Helper()
	_, server := serve(b, embedded(b))
	if tool == "pulumi" {
		server.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	}
	api, ctx := server.API(), b.Context()
	for _, n := range []int{0, changed} {
		_, err := api.Import(ctx, stack, strings.NewReader(states.state(largeResources, n)))
		require.NoError(b, err)
	}
	read := func() {
		require.NoError(b, errors.Join(api.Export(ctx, stack, 1, "", io.Discard),
			api.Export(ctx, stack, 2, "", io.Discard)))
	}
	compare(b, "history", timed(func() {
		require.Len(b, server.History(stack).Versions, 2)
	}), timed(read), quickPairs())
	compare(b, "diff", timed(func() {
		diff, err := api.Diff(ctx, stack, 1, 2)
		require.NoError(b, err)
		require.Len(b, diff.Resources, changed)
	}), timed(read), quickPairs())
}
