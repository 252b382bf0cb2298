package oracle_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/resource/edit"
	"github.com/pulumi/pulumi/pkg/v3/resource/stack/snapshot"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/test/oracle"
)

const seeds = 3000

var home = pulumistate.Home{Project: "shop", Stack: "dev"}

// eachSeed stops at the first failure, which names its seed.
func eachSeed(t *testing.T, test func(t *testing.T, g *generator)) {
	t.Helper()
	var seed uint64
	defer func() {
		if t.Failed() {
			t.Log("seed", seed)
		}
	}()
	for seed = range seeds {
		test(t, newGenerator(seed))
	}
}

func encode[T any](t testing.TB, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

func parse(t testing.TB, body *apitype.DeploymentV3) *pulumistate.State {
	t.Helper()
	state, err := pulumistate.Parse(encode(t, apitype.TypedDeployment{Version: 3, Deployment: body}))
	require.NoError(t, err)
	return state
}

// delivered returns the entries as a server may get them: shuffled, some repeated, in batches of any size.
func delivered(t *testing.T, g *generator) (batches [][]byte) {
	t.Helper()
	entries := slices.Clone(g.entries)
	for range g.IntN(5) {
		entries = append(entries, pick(g, g.entries))
	}
	g.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	for batch := range slices.Chunk(entries, 1+g.IntN(10)) {
		batches = append(batches, encode(t, apitype.JournalEntries{Entries: batch}))
	}
	return batches
}

func TestReplayAgreesWithPulumi(t *testing.T) {
	compared, kinds := 0, map[apitype.JournalEntryKind]int{}
	eachSeed(t, func(t *testing.T, g *generator) {
		base := parse(t, g.update())
		want, wantErr := oracle.Replay(base.Text(), [][]byte{encode(t, apitype.JournalEntries{Entries: g.entries})})
		got, err := pulumistate.Replay(base, delivered(t, g), pulumistate.Stamp{})
		if wantErr != nil {
			require.ErrorContains(t, wantErr, "have the same alias")
			require.ErrorContains(t, err, "claim the alias")
			return
		}
		require.NoError(t, err)
		require.Zero(t, got.Dangling)
		oracle.RequireSame(t, want, got.State.Text())
		require.Equal(t, snapshot.VerifyIntegrity(want.Deployment) == nil, got.State.Summary(home).Integrity == nil)
		compared++
		for _, entry := range g.entries {
			kinds[entry.Kind]++
		}
	})
	require.Greater(t, compared, seeds*8/10)
	for kind := range apitype.JournalEntryKindStateMigration + 1 {
		require.Greater(t, kinds[kind], 100, "entries of kind %s", kind)
	}
}

func TestIntegrityAgreesWithPulumi(t *testing.T) {
	verdicts := map[bool]int{}
	eachSeed(t, func(t *testing.T, g *generator) {
		// One wild resource among sound ones, so that a single rule decides.
		g.sound = true
		body := g.base()
		g.sound = false
		body.Resources = append(body.Resources, g.resource())
		last := &body.Resources[len(body.Resources)-1]
		switch g.IntN(30) {
		case 0:
			body.Manifest.Version = "v3"
		case 1:
			last.Custom = false
		case 2:
			last.Type = ""
		case 3:
			last.Provider = "no reference"
		case 4:
			last.Type = "pulumi:providers:b"
		case 5:
			body.Snippets = append(body.Snippets, body.Snippets...)
		}
		want := snapshot.VerifyIntegrity(body)
		got := parse(t, body).Summary(home).Integrity
		require.Equal(t, want == nil, got == nil, "Pulumi: %v\nours: %v", want, got)
		verdicts[want == nil]++
	})
	require.Greater(t, min(verdicts[true], verdicts[false]), seeds/5)
}

func TestRenameAgreesWithPulumi(t *testing.T) {
	eachSeed(t, func(t *testing.T, g *generator) {
		body := g.base()
		body.Snippets = nil // Pulumi leaves their references behind
		if len(body.Resources) > 0 {
			body.Resources[0].Dependencies = append(body.Resources[0].Dependencies,
				"urn:pulumi:dev::other::a:b:C::foreign")
		}
		state := parse(t, body)
		var want apitype.TypedDeployment
		require.NoError(t, json.Unmarshal(state.Text(), &want))
		require.NoError(t, edit.RenameStack(want.Deployment, tokens.MustParseStackName("prod"), "store",
			edit.RenameStackOptions{OldName: tokens.MustParseStackName("dev"), OldProject: "shop"}))

		oracle.RequireSame(t, want, state.Renamed(home, pulumistate.Home{Project: "store", Stack: "prod"}).Text())
	})
}

// BenchmarkReplay shows that the time for a resource does not grow with their number.
func BenchmarkReplay(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		g := newGenerator(0)
		g.sound = true
		for op := range int64(size) {
			g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindBegin, OperationID: op + 1,
				Operation: g.operation()})
			g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindSuccess, OperationID: op + 1,
				State: new(g.resource())})
		}
		var batches [][]byte
		for batch := range slices.Chunk(g.entries, 100) {
			batches = append(batches, encode(b, apitype.JournalEntries{Entries: batch}))
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				_, err := pulumistate.Replay(pulumistate.Empty(), batches, pulumistate.Stamp{})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/resource")
		})
	}
}
