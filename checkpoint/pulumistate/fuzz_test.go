package pulumistate_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

const (
	secret     = `{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"AAAA"}`
	deployment = `{"secrets_providers":{"type":"service","state":{"url":"u"}},"extensions":{},"resources":[` +
		`{"urn":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev","type":"pulumi:pulumi:Stack","outputs":{"s":` +
		secret + `}},` +
		`{"urn":"urn:pulumi:dev::shop::pulumi:providers:p::p","type":"pulumi:providers:p","custom":true,"id":"1"},` +
		`{"urn":"urn:pulumi:dev::shop::t::a","custom":true,"id":"a",` +
		`"parent":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev",` +
		`"provider":"urn:pulumi:dev::shop::pulumi:providers:p::p::1","dependencies":[],` +
		`"propertyDependencies":{"p":[]},"aliases":["x"],` +
		`"outputs":{"4dabf18193072939515e22adb298388d":"5cf8f73096256a8f31e491e813e4eb8e",` +
		`"urn":"urn:pulumi:dev::shop::t::a"}}],` +
		`"pending_operations":[{"type":"creating","resource":{"urn":"urn:pulumi:dev::shop::t::b"}}]}`
	sampleState = `{"version":3,"deployment":` + deployment + `}`
)

// exercise does to an accepted state all that the server might.
func exercise(t *testing.T, state *pulumistate.State) {
	t.Helper()
	sample := parse(t, sampleState)
	checkpoint.Compare(sample.Inventory(nil), state.Inventory(nil))
	state.Inventory(nil).View().Outputs()
	require.GreaterOrEqual(t, len(state.Inventory(nil).View().Tree()), len(state.Inventory(nil).Resources))
	require.True(t, json.Valid(state.Outputs()))
	require.LessOrEqual(t, len(state.OutputCiphertexts()), len(state.Text()))
	if bytes.Count(state.Text(), []byte(`"secrets_providers"`)) == 1 &&
		bytes.Count(state.Text(), []byte(`"deployment"`)) == 1 && !bytes.ContainsRune(state.Text(), '\\') {
		want, _ := state.SecretsService()
		got, _ := pulumistate.SecretsServiceIn(state.Text())
		require.Equal(t, want, got)
	}
	reordered, _ := state.Reordered()
	for _, changed := range []*pulumistate.State{
		reordered, state.WithPendingOf(sample), state.WithPassphrase("salt"),
		state.Renamed(home, pulumistate.Home{Project: "a", Stack: "b"}).
			WithSecretsService(pulumistate.SecretsService{}),
	} {
		require.Equal(t, state.Summary(home).Resources, parse(t, string(changed.Text())).Summary(home).Resources)
	}
	if restored, err := sample.WithMissing(state); err == nil {
		parse(t, string(restored.Text()))
	}
}

func FuzzState(f *testing.F) {
	samples := fuzztest.Texts(sampleState, `{"version":3,"checkpoint":{"stack":"dev","latest":`+deployment+`}}`)
	fuzztest.Run(f, samples, func(t *testing.T, text []byte) {
		for _, read := range []func([]byte) (*pulumistate.State, error){pulumistate.Parse, pulumistate.ParseCheckpoint,
			pulumistate.ParseFile} {
			if state, err := read(text); err == nil {
				exercise(t, state)
			}
		}
	})
}

func FuzzJournal(f *testing.F) {
	samples := append(
		batchOf(`"kind":0,"operation":{"type":"creating","resource":{}}`, `"kind":3,"removeOld":1`,
			`"kind":8,"extensionRef":"e","extension":{}`,
			`"kind":1,"removeOld":2,"deleteOld":0,"state":`+resource("a"),
			`"kind":4,"removeNew":4,"state":`+resource("a"), `"kind":7`),
		batchOf(`"kind":5,"newSnapshot":`+deployment,
			`"kind":10,"states":[{}],"layout":[{"stateIndex":0},`+
				`{"baseIndex":0}],"baseStatePatches":[{"index":0,"state":{}}]`)...)
	fuzztest.Run(f, samples, func(t *testing.T, text []byte) {
		batch, err := pulumistate.ParseBatch(text, 2)
		if err != nil {
			return
		}
		for _, stored := range []pulumistate.Batch{batch, batch.WithoutChanges()} {
			if replayed, err := pulumistate.Replay(parse(t, sampleState), [][]byte{stored.Text()},
				pulumistate.Stamp{}); err == nil {
				exercise(t, replayed.State)
			}
		}
	})
}

func FuzzEvents(f *testing.F) {
	const step = `{"metadata":{"op":"create","urn":"urn:pulumi:dev::shop::t::a","diffs":["a"]}}`
	sample := `{"events":[{"sequence":0,"timestamp":1,"resourcePreEvent":` + step +
		`},{"sequence":2,"resOutputsEvent":` + step + `},` +
		`{"sequence":1,"diagnosticEvent":{"message":"<{%fg 1%}>a","severity":"error"}},` +
		`{"sequence":3,"summaryEvent":{"resourceChanges":{"create":1}}}]}`
	fuzztest.Run(f, fuzztest.Texts(sample), func(t *testing.T, text []byte) {
		if events, err := pulumistate.ParseEvents(text); err == nil {
			again, err := pulumistate.ParseEvents(events.Text())
			require.NoError(t, err)
			require.Equal(t, events.Log(), again.Log())
		}
	})
}
