package pulumistate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
)

// The test module compares Replay with Pulumi's replayer. These are the cases in which the two are meant to differ.

var home = pulumistate.Home{Project: "shop", Stack: "dev"}

func resource(name string) string {
	return `{"urn":"urn:pulumi:dev::shop::t::` + name + `","type":"t"}`
}

func batchOf(entries ...string) [][]byte {
	for i, entry := range entries {
		entries[i] = fmt.Sprintf(`{"version":2,"sequenceID":%d,"operationID":%[1]d,%s}`, i+1, entry)
	}
	return [][]byte{[]byte(`{"entries":[` + strings.Join(entries, ",") + `]}`)}
}

func parse(t *testing.T, text string) *pulumistate.State {
	t.Helper()
	state, err := pulumistate.Parse([]byte(text))
	require.NoError(t, err)
	return state
}

func replay(t *testing.T, base string, entries ...string) pulumistate.Replayed {
	t.Helper()
	replayed, err := pulumistate.Replay(parse(t, base), batchOf(entries...),
		pulumistate.Stamp{Time: time.Unix(1, 0), CLIVersion: "v3.1.0"})
	require.NoError(t, err)
	return replayed
}

func TestAReferenceToNothingHarmsNoOtherResource(t *testing.T) {
	replayed := replay(t, `{"version":3,"deployment":{"resources":[`+resource("old")+`]}}`,
		`"kind":1,"state":`+resource("first"),
		`"kind":1,"removeNew":99,"deleteNew":98,"removeOld":1,"deleteOld":-1`,
		`"kind":4,"removeNew":99,"state":`+resource("stray"))
	require.Equal(t, 5, replayed.Dangling)
	require.Contains(t, string(replayed.State.Text()), `"resources":[`+resource("first")+","+resource("old")+"]")
}

func TestFeaturesThatCannotBeSeenCarryOver(t *testing.T) {
	base := `{"version":4,"features":["byteString","fromTheFuture","taint"],"deployment":{"resources":[` +
		resource("a") + `]}}`
	require.Contains(t, string(replay(t, base).State.Text()), `{"version":4,"features":["byteString","fromTheFuture"],`)
	require.Contains(t, string(replay(t, base, `"kind":1,"removeOld":0`).State.Text()), `{"version":3,"deployment":`)
}

func TestTheManifestNamesTheCLIAndPassesItsCheck(t *testing.T) {
	state := replay(t, `{"version":3,"deployment":{"manifest":{"magic":"stale"}}}`).State
	require.Contains(t, string(state.Text()), `"version":"v3.1.0"`)
	require.NoError(t, parse(t, string(state.Text())).Summary(home).Integrity)
}

func TestEntriesAfterARebuiltBaseFindTheirOwnResources(t *testing.T) {
	state := replay(t, `{"version":3,"deployment":{}}`,
		`"kind":1,"state":`+resource("a"), `"kind":7`, `"kind":1,"state":`+resource("b"),
		`"kind":4,"removeNew":3,"state":`+resource("c")).State
	require.Contains(t, string(state.Text()), `"resources":[`+resource("c")+","+resource("a")+"]")
}

func TestAnUnsoundMigrationIsKeptAndAnImpossibleOneIsAnError(t *testing.T) {
	base := `{"version":3,"deployment":{"resources":[` + resource("a") + `]}}`
	migration := `"kind":10,"states":[` + resource("a") + `],"layout":[{"stateIndex":0},{"baseIndex":%d}]`
	require.ErrorContains(t, replay(t, base, fmt.Sprintf(migration, 0)).State.Summary(home).Integrity, "appears twice")

	_, err := pulumistate.Replay(parse(t, base), batchOf(fmt.Sprintf(migration, 1)), pulumistate.Stamp{})
	require.ErrorContains(t, err, "journal entry 1: the migration keeps base resource 1")

	for layout, cause := range map[string]string{
		`[{}]`: "either", `[{"stateIndex":1}]`: "out of range", `[{"stateIndex":0},{"stateIndex":0}]`: "repeats",
		`[]`: "leaves out",
		`[{"stateIndex":0}],"baseStatePatches":[{"index":0,"state":{}}]`: "no place in the layout",
	} {
		_, err := pulumistate.ParseBatch(batchOf(`"kind":10,"states":[{}],"layout":` + layout)[0], 2)
		require.ErrorContains(t, err, cause)
	}
}

func TestRenameMovesSnippetReferencesToo(t *testing.T) {
	state := parse(t, `{"version":4,"deployment":{"snippets":[{"uuid":"u","references":{"r":"urn:pulumi:dev::shop::t::a"}}]}}`)
	require.Contains(t, string(state.Renamed(home, pulumistate.Home{Project: "shop", Stack: "prod"}).Text()),
		"urn:pulumi:prod::shop::t::a")
}
