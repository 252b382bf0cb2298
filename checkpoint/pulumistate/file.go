package pulumistate

import (
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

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
	switch latest := file.Checkpoint.Fields.Latest; {
	case err != nil:
		return nil, err
	case file.Lineage != nil:
		return nil, fault.Invalid.Errorf("this is a Terraform state, not a Pulumi state")
	case latest != nil:
		text = rawjson.Members(text).Set("checkpoint", nil).Set("deployment", latest).Text()
	case file.Checkpoint.Text != nil:
		return nil, fault.Invalid.Errorf("this checkpoint is of a stack that never had a state")
	case file.Latest != nil:
		text = rawjson.Members(nil).Set("version", rawjson.Encode(1)).Set("deployment", file.Latest).Text()
	}
	return Parse(text)
}
