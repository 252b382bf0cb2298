package checkpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
)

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
	const arn = `,"outputs":{"arn":"arn:aws:s3:::1"}`
	for _, c := range []struct {
		before, after string
		same          bool
	}{
		{thing("a", "1", early), thing("imported", "1", late), true},
		{thing("a", "1", arn), other("a", "1", arn), true},
		{thing("a", "1", ""), strings.ReplaceAll(other("b", "1", ""), `"u"`, `"tV2"`), true},
		{thing("a", "1", early), other("b", "1", early), true},
		{thing("a", "1", early), other("b", "1", late), false},
		{thing("a", "none", early), thing("b", "none", early), true},
		{thing("a", "none", early), thing("b", "none", late), false},
		{thing("a", "none", ""), thing("b", "none", ""), false},
	} {
		before, after := pulumi(t, c.before), pulumi(t, c.after)
		require.Equal(t, c.same, checkpoint.Compare(before, after).Resources[0].Action == checkpoint.Moved, "%+v", c)
		require.Equal(t, c.same, len(checkpoint.GapBetween(before, after).Missing) == 0, "%+v", c)
		require.Equal(t, c.same, len(checkpoint.Orphans(before, after)) == 0, "%+v", c)
		require.Equal(t, c.same, checkpoint.Lost(before, after).Dropped == 0, "%+v", c)
	}

	original, duplicate := pulumi(t, thing("a", "1", "")), pulumi(t, thing("a", "2", ""))
	require.Zero(t, checkpoint.Lost(original, duplicate).Dropped)
	require.Equal(t, 1, checkpoint.Forgotten(original, duplicate).Dropped)
	remade := checkpoint.Forgotten(estate(t, "a1@e:A a2@e:B a3@e:B"), estate(t, "a1@e:A a4@e:B a5@e:B"))
	require.Equal(t, 2, remade.Sign.Count)
}

func TestTheLossesOfRealStates(t *testing.T) {
	require.Equal(t, checkpoint.Loss{
		Dropped: 11, Of: 11, Sign: checkpoint.Sign{Count: 11, From: "account 123456789012", To: "account 210987654321"},
	}, checkpoint.Lost(pair(t, "wrong-account-apply")))

	diluted := checkpoint.Lost(pair(t, "diluted-guard"))
	require.Equal(t, [2]int{24, 24}, [2]int{diluted.Dropped, diluted.Of})

	before, after := pair(t, "wrong-account-apply")
	require.Len(t, checkpoint.Orphans(after, before), 11, "a role has the same ID in both accounts")
	require.Len(t, checkpoint.GapBetween(before, after).Displaced, 11)
	for _, change := range checkpoint.Compare(before, after).Resources {
		require.Equal(t, checkpoint.Replaced, change.Action, change.Address)
	}
}

func TestPlaces(t *testing.T) {
	const subscription = "0000aaaa-0000-0000-0000-000000000000"
	for _, c := range []struct{ arn, id, region, want string }{
		{"arn:aws:ec2:us-east-1:123456789012:vpc/v", "v", "", "region us-east-1 of account 123456789012"},
		{"arn:aws-cn:iam::123456789012:role/r", "r", "us-east-1", "account 123456789012"},
		{"", "arn:aws:sns:eu-west-1:123456789012:t", "", "region eu-west-1 of account 123456789012"},
		{"arn:aws:ec2:us-east-1::launch-template/l", "l", "", "region us-east-1"},
		{"arn:aws:s3:::b", "b", "us-west-2", "region us-west-2"},
		{"arn:aws:iam::aws:policy/p", "p", "", ""},
		{"", "r/arn:aws:iam::123456789012:policy/p", "", ""},
		{"", "/SUBSCRIPTIONS/" + strings.ToUpper(subscription) + "/resourceGroups/g", "", "subscription " + subscription},
		{"", "projects/shop/zones/europe-west1-b/instances/i", "", "region europe-west1 of project shop"},
		{"https://www.googleapis.com/compute/v1/projects/shop/global/networks/n", "n", "", "project shop"},
		{"", "projects/123/locations/global/keyRings/k", "", "project number 123"},
		{"", "/prod/projects/x/y", "", ""},
	} {
		require.Equal(t, c.want, checkpoint.PlaceOf(c.arn, c.id, c.region).String(), "%+v", c)
	}
}

// estate reads resources that are written name@region:account, or name alone. A name's first letter is its provider.
func estate(t *testing.T, resources string) checkpoint.Inventory {
	t.Helper()
	accounts := strings.NewReplacer("A", "111111111111", "B", "222222222222")
	var blocks []string
	for resource := range strings.FieldsSeq(resources) {
		name, place, hasARN := strings.Cut(resource, "@")
		attributes := fmt.Sprintf(`"id":%q`, name)
		if hasARN {
			attributes += fmt.Sprintf(`,"arn":"arn:aws:x:%s:%s"`, accounts.Replace(place), name)
		}
		kind := map[byte]string{'a': "aws_t", 'k': "kubernetes_t", 'r': "random_t"}[name[0]]
		blocks = append(blocks, block(kind, name, `"attributes":{`+attributes+`}`))
	}
	return tfState(t, "", blocks...).Inventory()
}

func TestSignsOfTheWrongPlace(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"two stray":           {"a1@e:A a2@:A a3@e:A", "a1@e:B a2@:B a3@e:A", "2 account 111111111111 account 222222222222"},
		"one strays":          {"a1@e:A a2@e:A", "a1@e:B a2@e:A", ""},
		"strays come first":   {"a1@e:A a2@e:A a3@e:A a4@e:A a5@e:A", "a1@e:B a2@e:B", "2 account 111111111111 account 222222222222"},
		"another region":      {"a1@e:A a2@e:A a3@:A", "a1@w:A a2@w:A a3@:A", "2 region e region w"},
		"an account is gone":  {"a1@e:A a2@:A a3@e:B", "a3@e:B", "2 account 111111111111"},
		"a setting is left":   {"a1@e:A a2@e:A a3", "a3", "2 account 111111111111"},
		"a region is gone":    {"a1@e:A a2@e:A a3@:A a4@e:B", "a3@:A a4@e:B", "2 region e"},
		"a provider is gone":  {"k1 k2 a1@e:A", "a1@e:A", "2 provider hashicorp/kubernetes"},
		"a provider had one":  {"k1 a1@e:A", "a1@e:A", ""},
		"some are left":       {"a1@e:A a2@e:A a3@e:A", "a3@e:A", ""},
		"a bucket is left":    {"a1@e:A a2@:A a3@e:A a4@:", "a4@:", ""},
		"one role is left":    {"a1@e:A a2@e:A a3@:A a4@:A", "a4@:A", ""},
		"all are new":         {"a1@e:A a2@e:A", "a3@e:A a4@e:A", ""},
		"an account is added": {"a1@e: a2@e:", "a1@e:A a2@e:A", ""},
		"only random is gone": {"r1 r2 r3 a1", "a1", ""},
	} {
		got := ""
		if sign := checkpoint.Lost(estate(t, c.before), estate(t, c.after)).Sign; sign != (checkpoint.Sign{}) {
			got = strings.TrimSpace(fmt.Sprint(sign.Count, " ", sign.From, " ", sign.To))
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestPulumiHasPlacesAndStateOnlyResourcesToo(t *testing.T) {
	in := func(account string) string { return `,"outputs":{"arn":"arn:aws:iam::` + account + `:role/r"}` }
	const password = `{"urn":"p","type":"random:index/randomPassword:RandomPassword","custom":true,"id":"none"}`
	left := thing("c", "3", in("222222222222"))
	before := pulumi(t, thing("a", "1", in("111111111111")), thing("b", "2", in("111111111111")), left, password)
	require.Equal(t, checkpoint.Loss{Dropped: 2, Of: 3, Sign: checkpoint.Sign{Count: 2, From: "account 111111111111"}},
		checkpoint.Lost(before, pulumi(t, left)))
}
