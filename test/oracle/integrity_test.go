package oracle_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/pulumi/pulumi/pkg/v3/resource/stack"
	"github.com/pulumi/pulumi/pkg/v3/secrets/b64"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/test/mutate"
)

const soundState = `{"version":3,"deployment":{
"manifest":{"time":"2026-01-02T03:04:05.6+01:00","magic":"","version":""},"metadata":{},
"secrets_providers":{"type":"b64"},
"resources":[
 {"urn":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev","type":"pulumi:pulumi:Stack"},
 {"urn":"urn:pulumi:dev::shop::pulumi:providers:p::default","type":"pulumi:providers:p","custom":true,"id":"1"},
 {"urn":"urn:pulumi:dev::shop::p:m:T::a","type":"p:m:T","custom":true,"id":"a","protect":false,"retainOnDelete":true,
  "parent":"urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev",
  "provider":"urn:pulumi:dev::shop::pulumi:providers:p::default::1","importID":"a","sourcePosition":"x",
  "inputs":{"s":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","plaintext":"\"hush\""}},
  "outputs":{"n":1},"created":"2026-01-02T03:04:05Z","modified":"2026-01-02T03:04:05Z","initErrors":["e"],
  "ignoreChanges":["n"],"replaceOnChanges":["n"],"additionalSecretOutputs":["s"],"customTimeouts":{"create":60},
  "stackTrace":[{"sourcePosition":"x"}]},
 {"urn":"urn:pulumi:dev::shop::p:m:T::b","type":"p:m:T","custom":true,"id":"b","external":false,
  "dependencies":["urn:pulumi:dev::shop::p:m:T::a"],"propertyDependencies":{"n":["urn:pulumi:dev::shop::p:m:T::a"]},
  "deletedWith":"urn:pulumi:dev::shop::p:m:T::a"}],
"pending_operations":[{"type":"creating","resource":{"urn":"urn:pulumi:dev::shop::p:m:T::c","type":"p:m:T",
  "custom":true,"protect":true}}]}}`

// loadAsPulumi does what the CLI does with a state before a preview. Pulumi's code panics at some slips.
func loadAsPulumi(ctx context.Context, text []byte) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%v", reason)
		}
	}()
	var export apitype.UntypedDeployment
	if err := json.Unmarshal(text, &export); err != nil {
		return err
	}
	snapshot, err := stack.DeserializeUntypedDeployment(ctx, &export, b64.Base64SecretsProvider)
	if err != nil {
		return err
	}
	return snapshot.VerifyIntegrity()
}

// unjudged has what depends on the secrets providers that a CLI has, and a state that would read as empty.
var unjudged = regexp.MustCompile(`^/deployment(/secrets_providers/type)?$`)

func TestTheIntegrityCheckAgreesWithPulumis(t *testing.T) {
	require.NoError(t, loadAsPulumi(t.Context(), []byte(soundState)))
	mutants, err := mutate.All(soundState)
	require.NoError(t, err)
	refused := 0
	for _, mutant := range mutants {
		state, ours := pulumistate.Parse(mutant.Text)
		if ours == nil {
			ours = state.Integrity()
		}
		theirs := loadAsPulumi(t.Context(), mutant.Text)
		if theirs != nil {
			refused++
		}
		if !unjudged.MatchString(mutant.Path) {
			assert.Equal(t, theirs == nil, ours == nil, "%s\nPulumi: %v\nStatekeep: %v", mutant, theirs, ours)
		}
	}
	require.InDelta(t, len(mutants)/2, refused, float64(len(mutants))/3, "both verdicts are common")
}
