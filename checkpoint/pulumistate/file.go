package pulumistate

import (
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrNoState is the error of [ParseFile] for the checkpoint that `pulumi stack init` may leave.
var ErrNoState = fault.Invalid.Errorf("this checkpoint is of a stack that never had a state")

// ParseFile reads an export, or a checkpoint file of a DIY backend.
func ParseFile(text []byte) (*State, error) {
	file, err := rawjson.Parse[struct {
		Checkpoint rawjson.Kept[struct {
			Latest rawjson.Value `json:"latest"`
		}] `json:"checkpoint"`
		// The oldest checkpoints have no wrapper.
		Latest  rawjson.Value `json:"latest"`
		Lineage rawjson.Value `json:"lineage"`
	}](text)
	if err != nil {
		return nil, err
	}
	switch latest := file.Checkpoint.Fields.Latest; {
	case file.Lineage != nil:
		return nil, fault.Invalid.Errorf("this is a Terraform state, not a Pulumi state")
	case latest != nil && string(latest) != "null":
		text = rawjson.Members(text).Set("checkpoint", nil).Set("deployment", latest).Text()
	case file.Checkpoint.Text != nil:
		return nil, ErrNoState
	case file.Latest != nil:
		text = rawjson.Members(nil).Set("version", rawjson.Encode(1)).Set("deployment", file.Latest).Text()
	}
	return Parse(text)
}

// CheckpointFile returns the state as a DIY backend keeps it. stack is organization/project/stack.
func (s *State) CheckpointFile(stack string) []byte {
	checkpoint := rawjson.Members(nil).Set("stack", rawjson.Encode(stack)).Set("latest", s.Deployment.Text)
	return rawjson.Members(s.text).Set("deployment", nil).Set("checkpoint", checkpoint.Text()).Text()
}
