// Package tfstate holds pure functions on the state of Terraform and OpenTofu.
package tfstate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// currentFormat is the one that has been written since Terraform 0.12.
const currentFormat = 4

// State is a state as its client wrote it. It is immutable.
type State struct {
	text []byte
	// document has the resources and outputs of an older format as if they had the current one.
	document
	// legacyProblem says why those of an older format could not be read.
	legacyProblem error
}

type document struct {
	Version       int                    `json:"version"`
	Program       string                 `json:"terraform_version"`
	Serial        *uint64                `json:"serial"`
	Lineage       string                 `json:"lineage"`
	Resources     []block                `json:"resources"`
	Outputs       rawjson.Kept[struct{}] `json:"outputs"`
	EncryptedData rawjson.Value          `json:"encrypted_data"`
	Modules       rawjson.Value          `json:"modules"`
	Backend       rawjson.Value          `json:"backend"`
	Deployment    rawjson.Value          `json:"deployment"`
	Checkpoint    rawjson.Value          `json:"checkpoint"`
}

// hasContents tells a state from other JSON even without a serial or a lineage, which the clients do not insist on.
func (d document) hasContents() bool {
	return d.Resources != nil || d.Outputs.Text != nil || d.Modules != nil || d.Backend != nil
}

// ErrPulumi is the error for the other tool's state.
var ErrPulumi = fault.Invalid.Errorf("this is a Pulumi state, not a Terraform state")

// Parse checks that text is a state.
func Parse(text []byte) (*State, error) {
	state, err := rawjson.Parse[document](text)
	switch {
	case err != nil:
		return nil, err
	case state.Deployment != nil || state.Checkpoint != nil:
		return nil, ErrPulumi
	case state.Serial == nil && (state.Version < 1 || !state.hasContents()):
		return nil, fault.Invalid.Errorf(`this is not a Terraform state: it has no "serial"`)
	case state.Lineage == "" && !state.hasContents():
		return nil, fault.Invalid.Errorf(`this is not a Terraform state: it has no "lineage"`)
	case state.EncryptedData != nil && (state.EncryptedData[0] != '"' || string(state.EncryptedData) == `""`):
		return nil, fault.Invalid.Errorf(`this is not a Terraform state: its "encrypted_data" is not text`)
	case state.Version < 1 && state.EncryptedData == nil:
		return nil, fault.Invalid.Errorf(`this is not a Terraform state: it has neither "version" nor "encrypted_data"`)
	}
	if state.Serial == nil {
		state.Serial = new(uint64)
	}
	parsed := &State{text: text, document: state}
	if parsed.isLegacy() {
		var legacy document
		legacy, parsed.legacyProblem = readLegacy(text)
		parsed.Resources = legacy.Resources
		parsed.Outputs = legacy.Outputs
	}
	// Terraform 0.11 also wrote the backend's settings into real states.
	if state.Backend != nil && len(parsed.Resources) == 0 && rawjson.Members(parsed.Outputs.Text).Empty() {
		return nil, fault.Invalid.Errorf(
			"this is .terraform/terraform.tfstate, which holds the backend's settings and is not a state")
	}
	return parsed, nil
}

func (s *State) isLegacy() bool { return s.Version < currentFormat && s.EncryptedData == nil }

// Text returns the state's JSON.
func (s *State) Text() []byte { return s.text }

// Numbered returns the state with another lineage and serial. A state that OpenTofu encrypted stays as it is, because
// OpenTofu goes by the lineage and serial inside the ciphertext.
func (s *State) Numbered(lineage string, serial uint64) *State {
	if s.EncryptedData != nil {
		return s
	}
	numbered := *s
	numbered.Lineage = lineage
	numbered.Serial = &serial
	numbered.text = rawjson.Members(s.text).
		Set("lineage", rawjson.Encode(lineage)).
		Set("serial", rawjson.Encode(serial)).
		Text()
	return &numbered
}

// Summary is what history keeps about a state. Its JSON is stored format.
type Summary struct {
	Serial  uint64 `json:"serial"`
	Lineage string `json:"lineage"`
	// Program is the version of Terraform or OpenTofu that wrote the state.
	Program string `json:"program,omitempty"`
	// Resources counts the instances of managed resources. Data sources are not among them.
	Resources int `json:"resources"`
	// Roster is a fingerprint of their addresses, IDs and ARNs. A state with the same one has dropped none.
	Roster string `json:"roster,omitempty"`
	// Encrypted is set for a state that OpenTofu encrypted, of which only the serial and lineage can be read.
	Encrypted bool `json:"encrypted,omitempty"`
}

// SharesLineageWith reports whether the state can have come of an earlier one. A client gives a lineage to a state that
// has none.
func (s Summary) SharesLineageWith(earlier Summary) bool {
	return earlier.Lineage == "" || s.Lineage == earlier.Lineage
}

// Summary describes the state.
func (s *State) Summary() Summary {
	summary := Summary{Serial: *s.Serial, Lineage: s.Lineage, Program: s.Program, Encrypted: s.EncryptedData != nil}
	roster := sha256.New()
	fmt.Fprintln(roster, s.opaque())
	for b, i := range s.instances() {
		if b.Fields.managed() {
			summary.Resources++
			names := i.Fields.names()
			fmt.Fprintf(roster, "%s %s %s\n", b.Fields.addressOf(i), names.ID, names.arn())
		}
	}
	summary.Roster = hex.EncodeToString(roster.Sum(nil)[:16])
	return summary
}

// opaque says why the state's resources and outputs cannot be read, if that is so.
func (s *State) opaque() string {
	switch {
	case s.EncryptedData != nil:
		return "OpenTofu encrypted this state, so the server cannot see inside it"
	case s.legacyProblem != nil:
		return fmt.Sprintf("this state has the old format %d, and %v", s.Version, s.legacyProblem)
	}
	return ""
}

// checkEditable fails unless parts of the state can go into a new one.
func (s *State) checkEditable() error {
	if s.isLegacy() {
		return fault.Conflict.Errorf("this state has the old format %d, which one apply upgrades", s.Version)
	}
	if why := s.opaque(); why != "" {
		return fault.Conflict.Errorf("%s", why)
	}
	return nil
}
