package rawjson_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

func TestKeptValuesHaveTheirFieldsAndTheirExactText(t *testing.T) {
	type item struct{ N int }
	got, err := rawjson.Parse[struct {
		Items        []rawjson.Kept[item]
		Raw, Nothing rawjson.Value
	}]([]byte(` { "Items" : [ {"N":1, "x":1e999} ,
		{ } ], "Raw":	"\ud800", "Nothing": null } `))
	require.NoError(t, err)
	require.Equal(t, []rawjson.Kept[item]{{item{1}, rawjson.Value(`{"N":1, "x":1e999}`)},
		{item{}, rawjson.Value(`{ }`)}}, got.Items)
	require.Equal(t, `"\ud800"`, string(got.Raw))
	require.Nil(t, got.Nothing)
}

func TestEditingAnObjectLeavesItsOtherMembersAlone(t *testing.T) {
	object := rawjson.Members(rawjson.Value(`{"\u0061": 1.0, "twice":1, "gone":[], "twice":2, "gone":{}, "z":[ 1 ]}`))
	require.Equal(t, "2", string(object.Get("twice")))
	object.Set("twice", rawjson.Encode(3)).Set("gone", nil).Set("new", rawjson.Encode("<"))
	require.Equal(t, `{"\u0061":1.0,"twice":1,"twice":3,"z":[ 1 ],"new":"<"}`, string(object.Text())) //nolint:testifylint // the bytes matter
}

func TestRewriteReachesEveryDepthInAnyOrder(t *testing.T) {
	const text = `{"k": "a", "in": [ {"k":"b", "on":1}, {"k":"c"}, "k", {"in": {"k": 1, "on": 1},` +
		` "on": 1, "k": 2} ], "last": {"on":1, "k":0} }`
	got := rawjson.Rewrite(rawjson.Value(text), "k", func(o *rawjson.Object) rawjson.Value {
		if o.Get("on") == nil {
			return nil
		}
		return rawjson.Encode("was " + string(o.Get("k")))
	})
	require.Equal(t, `{"k": "a", "in": [ "was \"b\"", {"k":"c"}, "k", "was 2" ], "last": "was 0" }`, string(got)) //nolint:testifylint // the bytes matter
}
