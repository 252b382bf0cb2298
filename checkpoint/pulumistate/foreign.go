package pulumistate

import (
	"bytes"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// ForeignOutputs are another tool's outputs in the form of [State.Outputs]. The zero value has none.
type ForeignOutputs struct{ values rawjson.Object }

// Add adds an output. It refuses a value that Pulumi would take for one of its own kinds, such as a path to a file.
func (o *ForeignOutputs) Add(name string, value rawjson.Value, isSecret bool) error {
	if name == signatureKey || hasSpecialText(value) {
		return fault.Conflict.Errorf("the output %.200q has a key or a value with a special meaning to Pulumi", name)
	}
	if isSecret {
		// A secret in the clear needs no provider, and the CLI encrypts it before storing it anywhere.
		value = rawjson.Members(nil).
			Set(signatureKey, rawjson.Encode(secretSignature)).
			Set("plaintext", rawjson.Encode(string(value))).
			Text()
	}
	o.values.Set(name, value)
	return nil
}

// Text returns the outputs as the CLI reads them.
func (o *ForeignOutputs) Text() []byte {
	return rawjson.Members(nil).Set("outputs", o.values.Text()).Text()
}

// hasSpecialText looks for whole strings, so that a document inside a string stays text.
func hasSpecialText(value rawjson.Value) bool {
	return bytes.Contains(value, rawjson.Encode(signatureKey)) || bytes.Contains(value, rawjson.Encode(unknownID))
}
