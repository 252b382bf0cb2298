package checkpoint_test

import (
	"encoding/base64"
	"fmt"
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
		if add(name, r.Properties); r.Action != checkpoint.Changed {
			all = append(all, fmt.Sprintf("%s %s (%s)", r.Action, name, r.ID))
		}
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
		{`{"a":1,"b":null}`, `{"a":1}`, `r inputs.b: null =>`},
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
		"removed gone (1)", "leaving delete:  => true", "added leaving (6)", "added new (5)", `replaced id: "2" => "4"`,
		`output url:  => "u"`,
	}, lines(checkpoint.Compare(before, after)))
}

func TestLossAndOrphans(t *testing.T) {
	before := pulumi(t, thing("kept", "1", ""), thing("renamed", "2", ""), thing("replaced", "3", ""),
		thing("gone", "4", ""),
		thing("read", "5", `,"external":true`), `{"urn":"p","type":"pulumi:providers:p","custom":true,"id":"6"}`,
		`{"urn":"c","type":"component"}`)
	after := pulumi(t, thing("kept", "1", ""), thing("new name", "2", ""), thing("replaced", "7", ""),
		`{"urn":"u","type":"other","custom":true,"id":"4"}`)
	require.Equal(t, checkpoint.Loss{Dropped: 1, Of: 4}, checkpoint.Lost(before, after))
	require.Equal(t, []checkpoint.Orphan{
		{Label: checkpoint.Label{Address: urn + "replaced", Type: "t", ID: "3"}, Successor: "7"},
		{Label: checkpoint.Label{Address: urn + "gone", Type: "t", ID: "4"}},
	}, checkpoint.Orphans(before, after))
	require.Zero(t, checkpoint.Lost(before, checkpoint.Inventory{Opaque: "sealed"}))
}

func TestWhatCountsAsTheSameThing(t *testing.T) {
	other := func(name, id, more string) string {
		return strings.NewReplacer("::t::", "::u::", `"type":"t"`, `"type":"u"`).Replace(thing(name, id, more))
	}
	const early, late = `,"created":"2026-01-01T00:00:00.1Z"`, `,"created":"2026-02-01T00:00:00.2Z"`
	for _, c := range []struct {
		before, after string
		same          bool
	}{
		{thing("a", "1", early), thing("imported", "1", late), true},
		{thing("a", "1", ""), other("a", "1", ""), true},
		{thing("a", "1", early), other("b", "1", early), true},
		{thing("a", "1", early), other("b", "1", late), false},
		{thing("a", "none", early), thing("b", "none", early), true},
		{thing("a", "none", early), thing("b", "none", late), false},
		{thing("a", "none", ""), thing("b", "none", ""), false},
	} {
		before, after := pulumi(t, c.before), pulumi(t, c.after)
		require.Equal(t, c.same, len(checkpoint.GapBetween(before, after).Missing) == 0, "%+v", c)
		require.Equal(t, c.same, len(checkpoint.Orphans(before, after)) == 0, "%+v", c)
		require.Equal(t, c.same, checkpoint.Lost(before, after).Dropped == 0, "%+v", c)
	}

	original, duplicate := pulumi(t, thing("a", "1", "")), pulumi(t, thing("a", "2", ""))
	require.Zero(t, checkpoint.Lost(original, duplicate).Dropped)
	require.Equal(t, 1, checkpoint.Forgotten(original, duplicate).Dropped)
}

func TestMissingResourcesFollowAProviderThatWasMadeAgain(t *testing.T) {
	const providerURN = "urn:pulumi:dev::shop::pulumi:providers:p::default"
	state := func(id, region string, more ...string) *pulumistate.State {
		provider := fmt.Sprintf(`{"urn":%q,"type":"pulumi:providers:p","custom":true,"id":%q,"inputs":{"region":%q}}`,
			providerURN, id, region)
		parsed, err := pulumistate.Parse([]byte(`{"version":3,"deployment":{"resources":[` +
			strings.Join(append([]string{provider}, more...), ",") + `]}}`))
		require.NoError(t, err)
		return parsed
	}
	earlier := state("old", "east", thing("a", "1", `,"provider":"`+providerURN+`::old"`))
	restored, err := state("new", "east").WithMissing(earlier)
	require.NoError(t, err)
	require.Contains(t, string(restored.Text()), providerURN+"::new")
	_, err = state("new", "west").WithMissing(earlier)
	require.ErrorContains(t, err, "replaced since by one with other settings")
}

func terraform(t *testing.T, provider, instance string) checkpoint.Inventory {
	t.Helper()
	state, err := tfstate.Parse(fmt.Appendf(nil, `{"version":4,"serial":1,"lineage":"l","resources":[
		{"module":"module.m[0]","mode":"managed","type":"t","name":"n","provider":%q,"instances":[%s]}]}`, provider, instance))
	require.NoError(t, err)
	return state.Inventory()
}

func TestTerraformSecretsStayMasked(t *testing.T) {
	const attribute = `{"type":"get_attr","value":"a"}`
	index := func(key string) string { return `,{"type":"index","value":{"value":` + key + `,"type":"any"}}` }
	for _, c := range []struct{ attributes, path, want string }{
		{`{"a":"HUSH"}`, attribute, "a"},
		{`{"a":{"k":"HUSH"}}`, attribute + index(`"k"`), "a.k"},
		{`{"a":["x","HUSH"]}`, attribute + index(`1`), "a[1]"},
		{`{"a":[{"in a set":"HUSH"}]}`, attribute + index(`{"in a set":"HUSH"}`), "a"},
		{`{"a":{"value":{"type":"HUSH"},"type":["map","string"]}}`, attribute + index(`"type"`), "a"},
		{`{"a":"HUSH","copy":["HUSH"]}`, attribute, "a copy[0]"},
		{`{"a":"HUSH","id":"HUSH"}`, attribute, "a id"},
		{`{"a":1,"master_password":"HUSH"}`, attribute, "master_password"},
	} {
		instance := `{"index_key":"k","attributes":` + c.attributes + `,"sensitive_attributes":[[` + c.path + `]]}`
		before, after := terraform(t, "p", strings.ReplaceAll(instance, "HUSH", "hush-1")),
			terraform(t, "p", strings.ReplaceAll(instance, "HUSH", "hush-2"))
		var want []string
		for path := range strings.FieldsSeq(c.want) {
			want = append(want, `module.m[0].t.n["k"] attributes.`+path+`: "[secret]" => "[secret]" secret changed`)
		}
		require.Equal(t, want, lines(checkpoint.Compare(before, after)), c.attributes)
		require.NotContains(t, fmt.Sprint(checkpoint.Compare(before, checkpoint.Inventory{}),
			checkpoint.Orphans(before, after)), "hush")
		require.Empty(t, before.Containing("hush").Resources)
	}
}

func TestCopiesOfTerraformSecretsStayMasked(t *testing.T) {
	block := func(kind, name, attributes, marks string) string {
		return fmt.Sprintf(`{"mode":"managed","type":%q,"name":%q,"instances":[{"attributes":%s,"sensitive_attributes":[%s]}]}`, kind, name, attributes, marks)
	}
	const markA = `[{"type":"get_attr","value":"a"}]`
	for _, c := range []struct{ outputs, resources string }{
		{``, block("terraform_remote_state", "r", `{"outputs":{"value":{"k":"HUSH"},"type":["map","string"]}}`, "")},
		{`"o":{"value":"HUSH"}`,
			block("t", "marked", `{"a":"HUSH"}`, markA) + "," + block("t", "copy", `{"id":"HUSH","b":["HUSH"]}`, "")},
		{``, block("t", "named", `{"db_password": "HUSH"}`, "") + "," + block("t", "copy", `{"b":"HUSH"}`, "")},
		{`"o":{"value":"HUSH","sensitive":true}`, block("t", "copy", `{"b":{"value":"HUSH","type":"string"}}`, "")},
		{``, block("t", "keys", `{"a":{"HUSH":true},"copy":{ "HUSH": true }}`, markA)},
	} {
		read := func(value string) checkpoint.Inventory {
			text := `{"version":4,"serial":1,"lineage":"l","outputs":{` + c.outputs + `},"resources":[` + c.resources +
				`]}`
			state, err := tfstate.Parse([]byte(strings.ReplaceAll(text, "HUSH", value)))
			require.NoError(t, err)
			return state.Inventory()
		}
		shown := strings.Join(lines(checkpoint.Compare(read("hush-1"), read("hush-2"))), "\n")
		require.Contains(t, shown, "secret changed", c.resources)
		require.NotContains(t, shown, "hush", c.resources)
		require.Empty(t, read("hush-1").Containing("hush").Resources)
	}
}

func TestAnAddressNeedsNoIndex(t *testing.T) {
	inventory := terraform(t, "p", `{"index_key":0},{"index_key":1}`)
	require.Len(t, inventory.Called("module.m[0].t.n").Resources, 2)
	require.Len(t, inventory.Called("module.m[0].t.n[1]").Resources, 1)
	require.Len(t, inventory.Containing("t.n").Resources, 2)
}

func TestTerraformProviderAndPrivateData(t *testing.T) {
	require.Equal(t, []string{`module.m[0].t.n private: "[secret]" => "[secret]" secret changed`},
		lines(checkpoint.Compare(terraform(t, "p", `{"private":"YQ==","dependencies":["a","b"]}`),
			terraform(t, "p", `{"private":"Yg==","dependencies":["b","a"]}`))))
	require.Equal(t, []string{`module.m[0].t.n provider: "east" => "west"`},
		lines(checkpoint.Compare(terraform(t, "east", `{}`), terraform(t, "west", `{}`))))
}
