package mask_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/mask"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

func knowing(secrets ...string) *mask.Set {
	set := mask.NewSet()
	for _, secret := range secrets {
		set.Learn(secret)
	}
	return set
}

// In each text, what is to be hidden stands between « and ».
var texts = []string{
	`a «long "secret" one» b`,
	`{"k":"«long \"secret\" one»","short":"«pw1»","other":"pw1 is short"}`,
	"k: «pw1» # why\nlist:\n  - «pw1»\n  - name: API_TOKEN\n    value: «abc»\nuser: shop\n",
	"text: \"x «long \\\"secret\\\"\n  one» y\"",
	"key: |\n    «first line\n    second line»\nnext: 1\n",
	"password: |-\n  «unknown\n  lines»\nuser: shop\n",
	`?q=«long+%22secret%22+one»&access_token=«a%2Fb»&n=1`,
	`export DB_PASSWORD=«a&b» USER=shop`,
	`Server=db;Password=«a;;b»;Port=1`,
	`redis://:«p/w@x»@cache:6379/0,https://u:«pw»@h`,
	`https://example.com:8443/@scope/x`,
	`failed to get a token: connection refused`,
	`{"automountServiceAccountToken":true,"password":null,"secretName":"db"}`,
	`smtp://me@example.com:«pw»@smtp postgres://u:«7#Kq»@db/x https://example.com:8443?to=a@b`,
	"example.com/api-token: «a»\npassword:\n  «b»\nsecret:\n  name: c\ntoken: &x «d»\napi_key\t= «e»\n",
	"- name: API_TOKEN\n  valueFrom: x\n- name: USER\n  value: plain\n- name: A_TOKEN\n  for:\n    - x\n  value: «a»\n",
	`{"name":"DB_PASSWORD","app.name":"x","ref":{"name":"y"},"value":"«a»"}`,
	`{"name":"DB_PASSWORD","ref":{"name":"my-secret"},"value":"«a»"} {"secret":{"name":"db","value":"«b»"}}`,
	`{"name":"db-secret","env":[{"name":"USER","value":"shop"}]} {"value":"plain"}`,
	"- name: DB_PASSWORD\n  ref:\n    name: y\n  for:\n  - x\n\n# why\n  value:\n    «a=b»\n",
	"- name: API_TOKEN\n  valueFrom: x\n- value: plain\n",
	"name: db-secret\npull:\n- name: registry-secret\ntolerations:\n- key: dedicated\n  value: production\n",
	"\"ref\":\n  \"name\": \"db-secret\"\n\"tag\":\n  \"value\": \"plain\"\n",
	"password:\n  \"«YQ==»\"\ntoken:\n  '«a: b»'\napiKey:\n  «c» # note: rotate\nsas_token:\n  «sv=1&sig=d»\n",
	"secret:\n  \"user\": \"shop\"\n",
	"db:\n  password : |\n    «a»\nif prod:\n  token=«b»\n",
	`x=«long "secret%22 one»&y=1`,
	`DB_PASSWORD=«[x7» secret = { n = 1 }`,
	`«cHcx»`,
}

func TestOnlyTheSecretIsHidden(t *testing.T) {
	set := knowing(`long "secret" one`, "pw1", "first line\nsecond line\n")
	for _, marked := range texts {
		want := marked
		for strings.Contains(want, "«") {
			before, rest, _ := strings.Cut(want, "«")
			_, after, _ := strings.Cut(rest, "»")
			want = before + mask.Text + after
		}
		require.Equal(t, want, set.Hide(strings.NewReplacer("«", "", "»", "").Replace(marked)))
	}
}

func TestCompressedUserDataIsHiddenWholeIfItHasASecret(t *testing.T) {
	compress := func(text string) string {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		_, err := writer.Write([]byte(text))
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		return base64.RawStdEncoding.EncodeToString(compressed.Bytes())
	}
	set := knowing("hush-hush")
	require.Equal(t, "a "+mask.Text, set.Hide("a "+compress("echo hush-hush")))
	require.Equal(t, compress("echo hello"), set.Hide(compress("echo hello")))
	require.Equal(t, mask.Text, set.Hide(compress(strings.Repeat("a", 64<<20))), "what is too much to search")
}

func TestLargeTextsTakeTimeInProportion(t *testing.T) {
	const size = 100_000
	for _, unit := range []string{
		"a: ", "a=", `\`, "%25", `"`, "'", "- ", "://a:", "[", "a=b;", "H4sI", " ", "\n", "k: |\n ",
		`\"a `, "- \\\"\n", "k:\n ", "a+ ", "k: &a ", "a:\r", "name=token ", "token={", "name: token\n",
	} {
		text := "x" + strings.Repeat(unit, size/len(unit)) + "hush-hush@"
		require.NotContains(t, knowing("hush-hush", text).Hide("y"+text[1:]), "hush", "%q", unit)
	}
}

func FuzzHide(f *testing.F) {
	fuzztest.Run(f, fuzztest.Texts(texts...), func(t *testing.T, text []byte) {
		set := knowing("hush-hush", string(text))
		set.LearnGiveaways(mask.Giveaways(string(text)))
		set.LearnJSON(string(text))
		require.NotContains(t, set.Hide(string(text)+"hush-hush"+string(text)), "hush-hush")
	})
}
