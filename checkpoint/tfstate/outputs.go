package tfstate

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrClosedOutputs is the cause of the conflict for a state whose outputs only its client can read.
var ErrClosedOutputs = errors.New("the outputs cannot be read")

func (s *State) checkOutputsReadable() error {
	if err := s.checkEditable(); err != nil {
		return fault.Conflict.Wrap(ErrClosedOutputs, "%s: read the whole state in place of its outputs",
			fault.Message(err))
	}
	return nil
}

// An Output is one of the root module's.
type Output struct {
	Name      string         `json:"-"`
	Value     jsontext.Value `json:"value"`
	Sensitive bool           `json:"sensitive"`
}

// ListOutputs returns the outputs in the order of their names.
func (s *State) ListOutputs() ([]Output, error) {
	if err := s.checkOutputsReadable(); err != nil || s.Outputs.Text == nil {
		return nil, err
	}
	byName, err := rawjson.Decode[map[string]Output](s.Outputs.Text)
	if err != nil {
		return nil, fault.Conflict.Wrap(ErrClosedOutputs, "the state's outputs cannot be read: %v", err)
	}
	var outputs []Output
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		output := byName[name]
		output.Name = name
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// stopper fails any plan. Without it, a run that was given the outputs as its state would create everything again.
const stopper = `[{"mode":"managed","type":"statekeep_outputs_address_is_only_for_terraform_remote_state",` +
	`"name":"this","provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[{"attributes":{}}]}]`

// OnlyOutputs returns a state with the same outputs and none of the resources.
func (s *State) OnlyOutputs() ([]byte, error) {
	if err := s.checkOutputsReadable(); err != nil {
		return nil, err
	}
	return rawjson.Members(nil).
		Set("version", rawjson.Encode(s.Version)).
		Set("terraform_version", rawjson.Encode(s.Program)).
		Set("serial", rawjson.Encode(s.Serial)).
		Set("lineage", rawjson.Encode(s.Lineage)).
		Set("outputs", s.Outputs.Text).
		Set("resources", rawjson.Value(stopper)).
		Text(), nil
}
