package oracle

import (
	"encoding/json"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/require"
)

// RequireSame fails unless ours is the JSON of the same state as Pulumi's.
func RequireSame(t require.TestingT, pulumis apitype.TypedDeployment, ours []byte) {
	var decoded apitype.TypedDeployment
	require.NoError(t, json.Unmarshal(ours, &decoded))
	want, err := comparableJSON(pulumis)
	require.NoError(t, err)
	got, err := comparableJSON(decoded)
	require.NoError(t, err)
	require.Equal(t, want, got)
}
