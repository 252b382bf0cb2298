package checkpoint_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
)

// lines spells a diff out, one change to a line.
func lines(diff checkpoint.Diff) []string {
	all := []string{}
	add := func(owner string, changes []checkpoint.PropertyChange) {
		for _, c := range changes {
			all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s: %s => %s %s",
				owner, c.Path, c.Before, c.After, c.Note)))
		}
	}
	for _, r := range diff.Resources {
		name := strings.TrimPrefix(r.Address, urn)
		if r.Action != checkpoint.Changed {
			former := strings.TrimPrefix(r.FormerAddress, urn) + r.FormerID
			all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s (%s) %s", r.Action, name, r.ID, former)))
		}
		add(name, r.Properties)
	}
	add("output", diff.Outputs)
	return all
}

const urn = "urn:pulumi:dev::shop::t::"

func thing(name, id, more string) string {
	return fmt.Sprintf(`{"urn":"%s%s","type":"t","custom":true,"id":%q%s}`, urn, name, id, more)
}

// secret is encrypted so that the part of sealed before any slash is its value, unless that is "foreign".
func secret(sealed string) string {
	return `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"` +
		base64.StdEncoding.EncodeToString([]byte(sealed)) + `"}`
}

func pulumi(t *testing.T, resources ...string) checkpoint.Inventory {
	t.Helper()
	state, err := pulumistate.Parse([]byte(`{"version":3,"deployment":{"resources":[` + strings.Join(resources,
		",") + `]}}`))
	require.NoError(t, err)
	return state.Inventory(func(ciphertext []byte) ([]byte, bool) {
		value, _, _ := strings.Cut(string(ciphertext), "/")
		return []byte(value), value != "foreign"
	})
}

func TestPulumiProperties(t *testing.T) {
	const masked = `"[secret]" => "[secret]"`
	for _, c := range []struct{ before, after, want string }{
		{`{"a":{"b c":[1,2]}}`, `{"a":{"b c":[1,3]}}`, `r inputs.a["b c"][1]: 2 => 3`},
		{`{"a":[1]}`, `{"a":[1,{"b": null}]}`, `r inputs.a[1]:  => {"b":null}`},
		{`{"a":1,"b":null}`, `{"a":1}`, ""},
		{`{"a":1}`, `{"a":1,"allow":{}}`, `r inputs.allow:  => {}`},
		{`{"a":null,"b":[]}`, `{"a":{},"b":null}`, ``},
		{`{"a":null}`, `{"a":[0]}`, `r inputs.a: null => [0]`},
		{`{"a":[]}`, `{"a":{}}`, `r inputs.a: [] => {}`},
		{`{"a":"1"}`, `{"a":1}`, `r inputs.a: "1" => 1`},
		{`{"a":9223372036854775807}`, `{"a":9223372036854775806}`,
			`r inputs.a: 9223372036854775807 => 9223372036854775806`},
		{`{"a":1e21,"b":"\u003c","c":1,"c":2}`, `{"c":2.0, "b":"<", "a":1e+21}`, ``},
		{`{"a":` + secret("x/1") + `}`, `{"a":` + secret("x/2") + `}`, ``},
		{`{"a":` + secret("x/1") + `}`, `{"a":` + secret("y/1") + `}`, `r inputs.a: ` + masked + ` secret changed`},
		{`{"a":` + secret("foreign/1") + `}`, `{"a":` + secret("foreign/2") + `}`,
			`r inputs.a: ` + masked + ` ciphertext differs`},
		{`{"a":"x"}`, `{"a":` + secret("x") + `}`, `r inputs.a: ` + masked + ` became secret`},
		{`{"a":` + secret("x") + `}`, `{"a":{"b":"x"}}`, `r inputs.a: ` + masked + ` no longer secret`},
		{`{"z":1}`, `{"z":1,"a":[{"b":` + secret("x") + `}]}`, `r inputs.a:  => [{"b":"[secret]"}]`},
		{`{"z":1}`, `{"z":1,"a":` + strings.Replace(secret("x"), "ciphertext", "plaintext", 1) + `}`,
			`r inputs.a:  => "[secret]"`},
	} {
		diff := checkpoint.Compare(pulumi(t, thing("r", "1", `,"inputs":`+c.before)),
			pulumi(t, thing("r", "1", `,"inputs":`+c.after)))
		require.Equal(t, c.want, strings.Join(lines(diff), "\n"), "%s => %s", c.before, c.after)
	}
}

func TestOrderAndBookkeepingAreNoChange(t *testing.T) {
	before := pulumi(t, thing("a", "1", ""),
		thing("b", "2", `,"dependencies":["x","y"],"modified":"then","propertyDependencies":{"p":null,"q":["x","y"]}`))
	after := pulumi(t, thing("b", "2",
		`,"dependencies":["y","x"],"modified":"now","propertyDependencies":{"q":["y","x"]},"protect":false`),
		thing("a", "1", `,"inputs":{}`))
	require.Empty(t, lines(checkpoint.Compare(before, after)))
}

func TestPulumiResourcesAndOutputs(t *testing.T) {
	root := func(outputs string) string {
		return `{"urn":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev","type":"pulumi:pulumi:Stack","outputs":` +
			outputs + `}`
	}
	before := pulumi(t, root(`null`), thing("gone", "1", ""), thing("replaced", "2", ""), thing("leaving", "3", ""))
	after := pulumi(t, root(`{"url":"u"}`), thing("leaving", "6", ""), thing("leaving", "3", `,"delete":true`),
		thing("replaced", "4", ""), thing("new", "5", ""))
	require.Equal(t, []string{
		"removed gone (1)", "replaced leaving (6) 3", `leaving id: "3" => "6"`, "added leaving (3)", "added new (5)",
		"replaced replaced (4) 2", `replaced id: "2" => "4"`,
		`output url:  => "u"`,
	}, lines(checkpoint.Compare(before, after)))
}

func tfState(t *testing.T, outputs string, blocks ...string) *tfstate.State {
	t.Helper()
	state, err := tfstate.Parse(fmt.Appendf(nil, `{"version":4,"serial":1,"lineage":"l","outputs":{%s},"resources":[%s]}`,
		outputs, strings.Join(blocks, ",")))
	require.NoError(t, err)
	return state
}

// block has one instance with these members.
func block(kind, name, members string) string {
	provider, _, _ := strings.Cut(kind, "_")
	return fmt.Sprintf(`{"mode":"managed","type":%q,"name":%q,"provider":"provider[\"registry.terraform.io/hashicorp/%s\"]",`+
		`"instances":[{%s}]}`, kind, name, provider, members)
}

// pair returns two states that real clients wrote, one after the other.
func pair(t *testing.T, name string) (before, after checkpoint.Inventory) {
	t.Helper()
	read := func(which string) checkpoint.Inventory {
		text, err := os.ReadFile("testdata/" + name + "." + which + ".tfstate")
		require.NoError(t, err)
		state, err := tfstate.Parse(text)
		require.NoError(t, err)
		require.NoError(t, state.Integrity())
		return state.Inventory()
	}
	return read("before"), read("after")
}

func terraform(t *testing.T, provider, instance string) checkpoint.Inventory {
	t.Helper()
	state, err := tfstate.Parse(fmt.Appendf(nil, `{"version":4,"serial":1,"lineage":"l","resources":[
		{"module":"module.m[0]","mode":"managed","type":"t","name":"n","provider":%q,"instances":[%s]}]}`, provider, instance))
	require.NoError(t, err)
	return state.Inventory()
}

func TestAnAddressNeedsNoIndex(t *testing.T) {
	inventory := terraform(t, "p", `{"index_key":0},{"index_key":1}`)
	for text, want := range map[string]int{"module.m[0].t.n": 2, "module.m[0].t.n[1]": 1} {
		require.Len(t, (&checkpoint.Trail{Text: text}).Back(inventory, checkpoint.Inventory{}), want)
	}
	require.Len(t, inventory.View().Search("t.n"), 2)
}

func TestATrailFollowsAResourceAcrossMovesAndReplacements(t *testing.T) {
	history := []checkpoint.Inventory{
		{},
		pulumi(t, thing("first", "1", ""), thing("other", "9", "")),
		pulumi(t, thing("first", "2", ""), thing("other", "8", "")),
		pulumi(t, thing("second", "2", ""), thing("first", "7", "")),
		pulumi(t, thing("third", "2", ""), thing("first", "6", "")),
	}
	trail := checkpoint.Trail{Text: "third"}
	var got []string
	for i := len(history) - 1; i > 0; i-- {
		got = append(got, lines(checkpoint.Diff{Resources: trail.Back(history[i], history[i-1])})[0])
	}
	require.Equal(t,
		[]string{"moved third (2) second", "moved second (2) first", "replaced first (2) 1", "added first (1)"}, got)
}

func TestAModuleMoveIsAMoveOfEachOfItsResources(t *testing.T) {
	in := func(module, key string) checkpoint.Inventory {
		instance := func(mode, kind, attributes string) string {
			return fmt.Sprintf(`{"module":%q,"mode":%q,"type":%q,"name":"n","instances":[{"index_key":%s,"attributes":%s}]}`,
				module, mode, kind, key, attributes)
		}
		return tfState(t, "", instance("managed", "aws_vpc", `{"id":"v"}`), instance("data", "aws_vpc", `{"id":"v"}`),
			instance("managed", "random_password", `{"id":"none","result":"hush"}`)).Inventory()
	}
	require.Equal(t, []string{
		`moved module.b.aws_vpc.n["k"] (v) module.a.aws_vpc.n[0]`,
		`moved module.b.data.aws_vpc.n["k"] (v) module.a.data.aws_vpc.n[0]`,
		`moved module.b.random_password.n["k"] (none) module.a.random_password.n[0]`,
	}, lines(checkpoint.Compare(in("module.a", "0"), in("module.b", `"k"`))))
}

func TestTerraformProviderAndPrivateData(t *testing.T) {
	require.Equal(t, []string{`module.m[0].t.n private: "[secret]" => "[secret]" secret changed`},
		lines(checkpoint.Compare(terraform(t, "p", `{"private":"YQ==","dependencies":["a","b"]}`),
			terraform(t, "p", `{"private":"Yg==","dependencies":["b","a"]}`))))
	require.Equal(t, []string{`module.m[0].t.n provider: "east" => "west"`},
		lines(checkpoint.Compare(terraform(t, "east", `{}`), terraform(t, "west", `{}`))))
}
