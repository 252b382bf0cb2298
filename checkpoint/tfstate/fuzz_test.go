package tfstate_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/fuzztest"
)

const sampleState = `{"version":4,"terraform_version":"1.15.5","serial":3,"lineage":"l",` +
	`"outputs":{"a":{"value":["hush-hush"],"type":"list","sensitive":true},"b":{"value":1}},"resources":[` +
	`{"module":"module.m","mode":"managed","type":"t","name":"n","provider":"p","instances":[` +
	`{"index_key":"k","attributes":{"id":"1","list":[{"p":"hush-hush"}]},"private":"AA==","dependencies":["t.o"],` +
	`"sensitive_attributes":[[{"type":"get_attr","value":"list"},` +
	`{"type":"index","value":{"value":0,"type":"number"}}]]},` +
	`{"index_key":1,"deposed":"d","attributes":{"id":"2"}}]},` +
	`{"mode":"data","type":"t","name":"o","instances":[{"attributes":{"id":"-"}}]}]}`

func FuzzState(f *testing.F) {
	sample, err := tfstate.Parse([]byte(sampleState))
	require.NoError(f, err)
	samples := fuzztest.Texts(sampleState, `{"serial":9,"lineage":"l","encrypted_data":"AAAA"}`,
		`{"ID":"1","Operation":"a","Created":"2026-01-01T00:00:00Z"}`)
	fuzztest.Run(f, samples, func(t *testing.T, text []byte) {
		_, _ = tfstate.ParseLockInfo(text)
		state, err := tfstate.Parse(text)
		if err != nil {
			return
		}
		require.Equal(t, text, state.Text(), "state is bytes")
		checkpoint.Compare(sample.Inventory(), state.Inventory())
		state.Inventory().View().Outputs()
		require.GreaterOrEqual(t, len(state.Inventory().View().Tree()), len(state.Inventory().Resources))
		if outputs, err := state.OnlyOutputs(); err == nil {
			require.True(t, json.Valid(outputs))
		}
		renumbered, err := tfstate.Parse(state.Numbered("other", 7).Text())
		require.NoError(t, err)
		require.Equal(t, state.Summary().Resources, renumbered.Summary().Resources)
		for _, pair := range [][2]*tfstate.State{{sample, state}, {state, sample}} {
			if restored, err := pair[0].WithMissing(pair[1]); err == nil {
				_, err = tfstate.Parse(restored.Text())
				require.NoError(t, err)
			}
		}
	})
}
