package outcome_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/outcome"
)

func TestADrillOfFormat1IsNoProof(t *testing.T) {
	for stored, want := range map[string]outcome.Verdict{
		`{"action":"backup.create","passed":true}`:     outcome.Passed,
		`{"action":"backup.drill","passed":true}`:      outcome.Unproven,
		`{"action":"backup.drill","passed":false}`:     outcome.Failed,
		`{"action":"backup.drill","verdict":"passed"}`: outcome.Passed,
	} {
		var o outcome.Outcome
		require.NoError(t, json.Unmarshal([]byte(stored), &o))
		require.Equal(t, want, o.Verdict, stored)
	}
}
