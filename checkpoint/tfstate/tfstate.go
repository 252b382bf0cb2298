// Package tfstate holds pure functions on the state of Terraform and OpenTofu.
package tfstate

import (
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// Summary is what history records of a state.
type Summary struct {
	Serial  uint64 `json:"serial"`
	Lineage string `json:"lineage"`
	// Program is the version of Terraform or OpenTofu that wrote the state.
	Program string `json:"program,omitempty"`
	// Resources counts the instances of managed resources. Data sources are not among them.
	Resources int `json:"resources"`
	// Encrypted is set for a state that OpenTofu encrypted, of which only the serial and lineage can be read.
	Encrypted bool `json:"encrypted,omitempty"`
}

type document struct {
	Version   int     `json:"version"`
	Program   string  `json:"terraform_version"`
	Serial    *uint64 `json:"serial"`
	Lineage   string  `json:"lineage"`
	Resources []struct {
		Mode      string     `json:"mode"`
		Instances []struct{} `json:"instances"`
	} `json:"resources"`
	Outputs       rawjson.Kept[struct{}] `json:"outputs"`
	EncryptedData rawjson.Value          `json:"encrypted_data"`
	Backend       rawjson.Value          `json:"backend"`
	Deployment    rawjson.Value          `json:"deployment"`
}

// Summarize checks that text is a state, and describes it.
func Summarize(text []byte) (Summary, error) {
	state, err := rawjson.Parse[document](text)
	switch {
	case err != nil:
		return Summary{}, err
	case state.Deployment != nil:
		return Summary{}, fault.Invalid.Errorf("this is a Pulumi state, not a Terraform state")
	case state.Serial == nil:
		return Summary{}, fault.Invalid.Errorf(`this is not a Terraform state: it has no "serial"`)
	case state.Backend != nil:
		return Summary{}, fault.Invalid.Errorf("this is .terraform/terraform.tfstate, which holds the backend's settings and is not a state")
	case state.Lineage == "":
		return Summary{}, fault.Invalid.Errorf(`this is not a Terraform state: it has no "lineage"`)
	case state.EncryptedData != nil && (state.EncryptedData[0] != '"' || string(state.EncryptedData) == `""`):
		return Summary{}, fault.Invalid.Errorf(`this is not a Terraform state: its "encrypted_data" is not text`)
	case state.Version < 1 && state.EncryptedData == nil:
		return Summary{}, fault.Invalid.Errorf(`this is not a Terraform state: it has neither "version" nor "encrypted_data"`)
	}
	summary := Summary{
		Serial: *state.Serial, Lineage: state.Lineage, Program: state.Program, Encrypted: state.EncryptedData != nil,
	}
	for _, resource := range state.Resources {
		if resource.Mode != "data" {
			summary.Resources += len(resource.Instances)
		}
	}
	return summary, nil
}

// OnlyOutputs returns a state with the same outputs and no resources.
func OnlyOutputs(text []byte) ([]byte, error) {
	const oldestWithOutputs = 4 // before it, outputs were inside modules
	state, err := rawjson.Decode[document](text)
	switch {
	case err != nil:
		return nil, err
	case state.EncryptedData != nil:
		return nil, fault.Conflict.Errorf("OpenTofu encrypted this state, so the server cannot see its outputs: read the whole state")
	case state.Version < oldestWithOutputs:
		return nil, fault.Conflict.Errorf("this state has the old format %d: read the whole state, or apply once to upgrade it", state.Version)
	}
	return rawjson.Members(nil).
		Set("version", rawjson.Encode(state.Version)).
		Set("terraform_version", rawjson.Encode(state.Program)).
		Set("serial", rawjson.Encode(state.Serial)).
		Set("lineage", rawjson.Encode(state.Lineage)).
		Set("outputs", state.Outputs.Text).
		Set("resources", rawjson.Value("[]")).
		Text(), nil
}
