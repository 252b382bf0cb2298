package checkpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
)

func pulumiState(t *testing.T, resources ...string) *pulumistate.State {
	t.Helper()
	state, err := pulumistate.Parse([]byte(`{"version":3,"deployment":{"resources":[` + strings.Join(resources, ",") + `]}}`))
	require.NoError(t, err)
	return state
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

func TestAnOldCopyIsPutBack(t *testing.T) {
	live := thing("a", "new", "")
	earlier := pulumiState(t, live, thing("a", "old", `,"delete":true`))
	restored, err := pulumiState(t, live).WithMissing(earlier)
	require.NoError(t, err)
	require.Empty(t, lines(checkpoint.Compare(earlier.Inventory(nil), restored.Inventory(nil))))

	const current = `"attributes":{"id":"new"}`
	deposed := tfState(t, "", block("t_t", "a", current+`},{"deposed":"00000001","attributes":{"id":"old"}`))
	put, err := tfState(t, "", block("t_t", "a", current)).WithMissing(deposed)
	require.NoError(t, err)
	require.NoError(t, put.Integrity())
	require.Empty(t, lines(checkpoint.Compare(deposed.Inventory(), put.Inventory())))
	require.True(t, put.Inventory().View().Search("old")[0].IsOldCopy)
}

func TestAResourceWhoseAddressIsTakenIsNamed(t *testing.T) {
	earlier := pulumi(t, thing("a", "1", ""), thing("b", "2", ""), thing("c", "3", ""))
	gap := checkpoint.GapBetween(earlier, pulumi(t, thing("a", "9", ""), thing("b", "8", ""), thing("b", "2", `,"delete":true`)))
	require.Equal(t, []int{2}, gap.Missing)
	require.Equal(t, []checkpoint.Orphan{{Label: checkpoint.Label{Address: urn + "a", Type: "t", ID: "1"}, Successor: "9"}},
		gap.Displaced)
}

func TestWhatIsMissingComesBackAcrossAChangeOfProgram(t *testing.T) {
	const first, second = `"index_key":0,"attributes":{"id":"1"}`, `"index_key":1,"attributes":{"id":"2"}`
	for from, to := range map[string]string{"terraform.io": "opentofu.org", "opentofu.org": "terraform.io"} {
		at := func(registry string, blocks ...string) string {
			return strings.ReplaceAll(strings.Join(blocks, ","), "terraform.io", registry)
		}
		all := []string{block("null_t", "a", first+"},{"+second), block("aws_t", "b", first)}
		restored, err := tfState(t, "", at(to, block("null_t", "a", first))).WithMissing(tfState(t, "", at(from, all...)))
		require.NoError(t, err)
		require.JSONEq(t, string(tfState(t, "", at(to, all...)).Text()), string(restored.Text()))
	}
}

func TestAnotherTypeWithTheSameNameAndIDIsNoMove(t *testing.T) {
	const bucket = `"attributes":{"id":"logs"}`
	earlier := tfState(t, "", block("aws_s3_bucket_policy", "this", bucket)).Inventory()
	current := tfState(t, "", block("aws_s3_bucket_versioning", "this", bucket)).Inventory()
	require.Equal(t, []string{"removed aws_s3_bucket_policy.this (logs)", "added aws_s3_bucket_versioning.this (logs)"},
		lines(checkpoint.Compare(earlier, current)))
	require.Len(t, checkpoint.Orphans(earlier, current), 1)
	gap := checkpoint.GapBetween(earlier, current)
	require.Equal(t, map[string]string{"aws_s3_bucket_policy.this": "aws_s3_bucket_versioning.this"}, gap.Namesakes)
	require.Empty(t, gap.Missing)
}

func TestAPasswordIsKnownByItsValue(t *testing.T) {
	passwords := func(more string, values ...string) checkpoint.Inventory {
		var instances []string
		for i, value := range values {
			instances = append(instances, fmt.Sprintf(`"index_key":%d,"attributes":{"id":"none","result":%q%s}`, i, value, more))
		}
		return tfState(t, "", block("random_password", "db", strings.Join(instances, "},{"))).Inventory()
	}
	actionOf := func(after checkpoint.Inventory) checkpoint.Action {
		return checkpoint.Compare(passwords("", "A"), after).Resources[0].Action
	}
	require.Equal(t, checkpoint.Replaced, actionOf(passwords("", "B")))
	require.Equal(t, checkpoint.Changed, actionOf(passwords(`,"numeric":true`, "A")))

	gap := checkpoint.GapBetween(passwords("", "A", "B"), passwords("", "B"))
	require.Empty(t, gap.Missing)
	require.Len(t, gap.Displaced, 1)
	require.Equal(t, "random_password.db[0]", gap.Displaced[0].Address)
}

func TestWhatIsPutBackBesideOldCopiesLoads(t *testing.T) {
	live := func(id string) string { return `"attributes":{"id":"` + id + `"}` }
	deposed := func(id string) string { return `"deposed":"00000001",` + live(id) }
	for _, c := range [][2][]string{
		{{live("new"), deposed("older")}, {live("new"), deposed("old")}},
		{{live("x"), deposed("x")}, {deposed("x")}},
	} {
		earlier := tfState(t, "", block("t_t", "a", strings.Join(c[0], "},{")))
		put, err := tfState(t, "", block("t_t", "a", strings.Join(c[1], "},{"))).WithMissing(earlier)
		require.NoError(t, err)
		require.NoError(t, put.Integrity())
		require.Len(t, put.Inventory().Resources, len(c[1])+1)
		require.Empty(t, checkpoint.GapBetween(earlier.Inventory(), put.Inventory()).Missing)
	}
}
