package checkpoint_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
)

// shown is all that this package lets out of two states.
func shown(before, after checkpoint.Inventory) string {
	all := lines(checkpoint.Compare(before, after))
	for _, inventory := range []checkpoint.Inventory{before, after} {
		view := inventory.View()
		all = append(all, lines(checkpoint.Compare(checkpoint.Inventory{}, inventory))...)
		all = append(all, fmt.Sprint(view.Tree(), view.Search("")), fmt.Sprintf("%s", view.Outputs()))
	}
	gap := checkpoint.GapBetween(before, after)
	all = append(all, fmt.Sprint(checkpoint.Orphans(before, after), checkpoint.Lost(before, after), gap))
	return strings.Join(all, "\n")
}

func TestTheSecretsOfRealStatesStayMasked(t *testing.T) {
	for name, c := range map[string]struct{ hidden, kept []string }{
		"terraform-1.5.7": {
			hidden: []string{"GRxMHzko", "$2a$10$", "hth4DuZo", "86d8780e"},
			kept:   []string{`keepers.rev: "1" => "2"`},
		},
		"embedded-secret": {
			hidden: []string{"FAKE", "ss/w", "ss%2Fw", "LUtcEBzcy93", "LXBAc3Mvdzxy", "UtcEBz"},
			kept: []string{
				`"url=[secret];rev=1" => "url=[secret];rev=2"`, `"pg://u:[secret]@db"`, `{\"pw\":\"[secret]\"}`,
				`"IyEvYmluL3NoClBXP[secret]=="`, "5433 => 5434",
			},
		},
		"random-id-secret": {
			hidden: []string{"fJJipxPO", "7c9262a7", "30544920852", "M5MjYyYTcx"},
			kept:   []string{"IyEvYmluL3NoCmV4cG9ydCBDT09LSUU9[secret]", "lt-d905c477f4003583e"},
		},
	} {
		got := shown(pair(t, name))
		for _, text := range c.hidden {
			require.NotContains(t, got, text, name)
		}
		for _, text := range c.kept {
			require.Contains(t, got, text, name)
		}
	}
}

func TestTerraformSecretsStayMasked(t *testing.T) {
	const attribute = `{"type":"get_attr","value":"a"}`
	index := func(key string) string { return `,{"type":"index","value":{"value":` + key + `,"type":"any"}}` }
	for _, c := range []struct{ attributes, path, want string }{
		{`{"a":"HUSH"}`, attribute, "a"},
		{`{"a":{"k":"HUSH"}}`, attribute + index(`"k"`), "a.k"},
		{`{"a":["x","HUSH"]}`, attribute + index(`1`), "a[1]"},
		{`{"a":[{"in a set":"HUSH"}]}`, attribute + index(`{"in a set":"HUSH"}`), "a"},
		{`{"a":{"value":{"type":"HUSH"},"type":["map","string"]}}`, attribute + index(`"type"`), "a.value.type"},
		{`{"a":"HUSH","copy":["HUSH"]}`, attribute, "a copy[0]"},
		{`{"a":"HUSH","id":"HUSH"}`, attribute, "a id"},
		{`{"a":1,"master_password":"HUSH"}`, attribute, "master_password"},
	} {
		instance := `{"index_key":"k","attributes":` + c.attributes + `,"sensitive_attributes":[[` + c.path + `]]}`
		before, after := terraform(t, "p", strings.ReplaceAll(instance, "HUSH", "hush-1")),
			terraform(t, "p", strings.ReplaceAll(instance, "HUSH", "hush-2"))
		var want []string
		if strings.HasSuffix(c.want, " id") {
			want = append(want, `replaced module.m[0].t.n["k"] ([secret]) [secret]`)
		}
		for path := range strings.FieldsSeq(c.want) {
			want = append(want, `module.m[0].t.n["k"] attributes.`+path+`: "[secret]" => "[secret]" secret changed`)
		}
		require.Equal(t, want, lines(checkpoint.Compare(before, after)), c.attributes)
		require.NotContains(t, fmt.Sprint(checkpoint.Compare(before, checkpoint.Inventory{}),
			checkpoint.Orphans(before, after)), "hush")
		require.Empty(t, before.View().Search("hush"))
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
		require.Empty(t, read("hush-1").View().Search("hush"))
	}
}

const markedA = `"sensitive_attributes":[[{"type":"get_attr","value":"a"}]]`

// In each case HUSH is the secret, and the other resource has a copy that nothing marks.
func TestEachWayToKnowATerraformSecret(t *testing.T) {
	for name, origin := range map[string]string{
		"a leaf of a list":  block("t_t", "o", `"attributes":{"a":[{"k":"HUSH"}]},`+markedA),
		"a leaf of JSON":    block("t_t", "o", `"attributes":{"a":"{\"k\":[\"HUSH\"]}"},`+markedA),
		"quoted YAML":       block("t_t", "o", `"attributes":{"a":["\"db\":\n  \"k\": \"HUSH\"\n"]},`+markedA),
		"a list in YAML":    block("t_t", "o", `"attributes":{"a":"db:\n  - HUSH # old\n"},`+markedA),
		"a block in YAML":   block("t_t", "o", `"attributes":{"a":"db: |\n  HUSH\nk: v\n"},`+markedA),
		"an env file":       block("t_t", "o", `"attributes":{"a":"#!/bin/sh\nexport K='HUSH'\n"},`+markedA),
		"one line of env":   block("t_t", "o", `"attributes":{"a":"STRIPE=HUSH\n"},`+markedA),
		"a wrapped value":   block("t_t", "o", `"attributes":{"a":"k:\n  HUSH\nn: 1\n"},`+markedA),
		"a tagged value":    block("t_t", "o", `"attributes":{"a":"k: !!str &a HUSH\n"},`+markedA),
		"a flat pair":       block("t_t", "o", `"attributes_flat":{"env.0.name":"DB_PASSWORD","env.0.value":"HUSH"}`),
		"a parted pair":     block("t_t", "o", `"attributes":{"name":"DB_PASSWORD","tags":[],"value":"HUSH"}`),
		"a dynamic value":   block("t_t", "o", `"attributes":{"password":{"value":"HUSH","type":"string"}}`),
		"a user with an @":  block("t_t", "o", `"attributes":{"url":"postgres://u@srv:HUSH@db/x"}`),
		"flat attributes":   block("t_t", "o", `"attributes_flat":{"a.#":"1","a.0":"HUSH"},`+markedA),
		"remote state":      block("terraform_remote_state", "o", `"attributes":{"outputs":{"value":{"k":"HUSH"},"type":["map","string"]}}`),
		"old remote state":  block("terraform_remote_state", "o", `"attributes_flat":{"backend":"s3","k":"HUSH"}`),
		"a URL":             block("t_t", "o", `"attributes":{"url":"postgres://u:HUSH@db/x"}`),
		"a name and value":  block("t_t", "o", `"attributes":{"env":[{"name":"DB_PASSWORD","value":"HUSH"}]}`),
		"a name in a chart": block("t_t", "o", `"attributes":{"values":"auth:\n  adminPassword: HUSH\n"}`),
		"a connection":      block("t_t", "o", `"attributes":{"to":"Server=db;User Id=u;Password=HUSH;Port=1"}`),
		"a SecureString":    block("aws_ssm_parameter", "o", `"attributes":{"type":"SecureString","value":"HUSH"}`),
		"an old password":   block("random_password", "o", `"attributes_flat":{"id":"none","result":"HUSH"}`),
		"a random ID": block("random_id", "o", `"attributes":{"id":"HUSH","hex":"x-f00dHUSH","prefix":"x-"}`) + "," +
			block("t_t", "key", `"attributes":{"a":"x-f00dHUSH"},`+markedA),
	} {
		for _, secret := range []string{"hush", "hush-hush-hush"} {
			const copies = `"attributes":{"id":"HUSH","in":"{\"x\":\"HUSH\"}"},"identity":{"name":"HUSH"}`
			read := func(value string) checkpoint.Inventory {
				blocks := strings.ReplaceAll(origin+","+block("t_t", "copy", copies), "HUSH", value)
				return tfState(t, `"o":{"value":["`+value+`"]}`, blocks).Inventory()
			}
			require.NotContains(t, shown(read(secret+"1"), read(secret+"2")), "hush", name)
		}
	}
}

func TestASecretIsLearntFromAWholeLineAndFromBase64(t *testing.T) {
	const phrase = "correct hush staple"
	script := base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nDB_PASSWORD='" + phrase + "'\n"))
	for _, origin := range []string{
		`"attributes":{"a":"N=1\nPHRASE=` + phrase + `\n"},` + markedA, `"attributes":{"user_data":"` + script + `"}`,
	} {
		read := func(copied string) checkpoint.Inventory {
			return tfState(t, "", block("t_t", "o", origin), block("t_t", "copy", `"attributes":{"b":"`+copied+`"}`)).Inventory()
		}
		require.NotContains(t, shown(read("1"), read("x "+phrase)), "hush")
	}
}

func TestOneSecretFormOfAPulumiRandomIDHidesTheOthers(t *testing.T) {
	read := func(n string) checkpoint.Inventory {
		return pulumi(t, `{"urn":"k","type":"random:index/randomId:RandomId","custom":true,"id":"hush-id`+n+
			`","outputs":{"dec":"hush-dec`+n+`","hex":`+secret(`"f00d`+n+`"`)+`}}`)
	}
	require.NotContains(t, shown(read("1"), read("2")), "hush")
}

func TestASecretOfEitherStateIsHiddenInBoth(t *testing.T) {
	copied := func(text string) string { return block("t_t", "copy", `"attributes":{"b":"`+text+`"}`) }
	marked := func(text string) string { return block("t_t", "o", `"attributes":{"a":"`+text+`"},`+markedA) }
	for _, c := range [][2][]string{
		{{marked("hush-hush-1"), copied("1")}, {copied("x hush-hush-1")}},
		// The copy lags behind a rotation, so its value is marked in neither state.
		{{marked("hush-hush-2"), copied("k hush-hush-1 v")}, {marked("hush-hush-2"), copied("k hush-hush-2 v")}},
		{{marked("hush2"), copied("hush1")}, {marked("hush2"), copied("hush2")}},
	} {
		one, other := tfState(t, "", c[0]...).Inventory(), tfState(t, "", c[1]...).Inventory()
		require.NotContains(t, fmt.Sprint(lines(checkpoint.Compare(one, other)), lines(checkpoint.Compare(other, one))), "hush")
	}
}

func TestWhatIsNoSecretShows(t *testing.T) {
	const vpc = `"attributes":{"id":"vpc-0123456789","arn":"arn:aws:ec2:us-east-1:123456789012:vpc/vpc-0123456789","v":VALUE}`
	for _, c := range []struct{ origin, value string }{
		{block("aws_ssm_parameter", "o", `"attributes":{"type":"String","value":"payments"},`+
			`"sensitive_attributes":[[{"type":"get_attr","value":"value"}]]`), `"payments"`},
		{block("t_t", "o", `"attributes":{"a":{"port":5432,"on":true,"n":"3"}},`+markedA), `[5432,true,"3"]`},
		{block("t_t", "o", `"attributes":{"a":"shop"},`+markedA), `"shop-assets"`},
		{block("t_t", "o", `"attributes":{"a":{"id":"vpc-0123456789","owner":"123456789012","r":"us-east-1"}},`+markedA),
			`"arn:aws:ec2:us-east-1:123456789012:vpc/vpc-0123456789"`},
		{block("random_id", "o", `"attributes":{"id":"k5u_kg","hex":"939bbf92"}`) + "," +
			block("t_t", "url", `"attributes":{"a":"https://db-939bbf92.internal"},`+markedA), `"shop-939bbf92"`},
		{block("random_id", "o", `"attributes":{"id":"k5u_kg","hex":"shop-prod-db-939bbf92","prefix":"shop-prod-db-"}`) + "," +
			block("t_t", "url", `"attributes":{"a":"https://shop-prod-db-939bbf92.internal"},`+markedA), `"shop-prod-db-939bbf92"`},
		{block("google_t", "o", `"attributes":{"id":"projects/p/secrets/s"}`) + "," +
			block("google_t", "v", `"attributes":{"secret":"projects/p/secrets/s"}`), `"projects/p/secrets/s"`},
		{block("aws_t", "o", `"attributes":{"creation_token":"shop-prod"}`), `"shop-prod-logs"`},
		{block("t_t", "o", `"private":"bnVsbA=="`), `"https://example.com:8443/a@b bnVsbA=="`},
	} {
		read := func(value string) checkpoint.Inventory {
			return tfState(t, "", c.origin, block("aws_vpc", "n", strings.Replace(vpc, "VALUE", value, 1))).Inventory()
		}
		require.Equal(t, []string{"aws_vpc.n attributes.v: 0 => " + c.value}, lines(checkpoint.Compare(read("0"), read(c.value))))
	}
}

func TestCopiesOfPulumiSecretsStayMasked(t *testing.T) {
	read := func(value string) checkpoint.Inventory {
		script := base64.StdEncoding.EncodeToString([]byte("export K=" + value))
		return pulumi(t,
			thing("origin", "1", `,"inputs":{"a":`+secret(`{"k":["`+value+`"]}`)+`}`),
			thing("copy", value, `,"outputs":{"data":"`+script+`","text":"Bearer `+value+`"}`),
			`{"urn":"k","type":"random:index/randomId:RandomId","custom":true,"id":"id-hush","outputs":{"hex":"`+value+`"}}`)
	}
	got := shown(read("hush-hush-1"), read("hush-hush-2"))
	require.NotContains(t, got, "hush")
	require.NotContains(t, got, "aHVzaC1odXNo")
	require.Contains(t, got, `"Bearer [secret]"`)
}

func TestASecretInAKeyOrAPlaceStaysMasked(t *testing.T) {
	read := func(project string) checkpoint.Inventory {
		members := func(name string) string {
			return fmt.Sprintf(`"attributes":{"id":"projects/%s/topics/%s","a":%[1]q,"by":{%[3]s:1}},`+markedA,
				project, name, rawjson.Encode(project))
		}
		return tfState(t, "", block("google_t", "a", members("a")), block("google_t", "b", members("b"))).Inventory()
	}
	before, after := read("hush-hush-1"), read("hush-hush-2")
	require.Equal(t, 2, checkpoint.Lost(before, after).Sign.Count)
	require.NotContains(t, shown(before, after), "hush")
}
