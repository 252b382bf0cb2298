package pulumistate

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A Home is the project and stack that a state's URNs name.
type Home struct{ Project, Stack string }

// Summary is what history records of a state.
type Summary struct {
	Schema    int
	Resources int
	Pending   int
	// Foreign reports whether any resource belongs to another stack.
	Foreign bool
	// Integrity says why the CLI would refuse to load the state. It is nil for a sound one.
	Integrity error
}

// Summary describes the state of the stack at home.
func (s *State) Summary(home Home) Summary {
	body := s.body()
	return Summary{
		Schema:    s.Version,
		Resources: len(body.Resources),
		Pending:   len(body.Pending),
		Foreign: slices.ContainsFunc(body.Resources, func(r resource) bool {
			parts, _ := r.Fields.URN.parts()
			return Home{parts.project, parts.stack} != home
		}),
		Integrity: checkIntegrity(body),
	}
}

// Outputs returns the stack's outputs, with their secrets still encrypted, and the provider that decrypts them:
// {"outputs":…,"secretsProviders":…}.
func (s *State) Outputs() []byte {
	outputs := rawjson.Members(nil)
	for _, r := range s.body().Resources {
		if r.Fields.Type == rootType && r.Fields.Parent == "" {
			outputs.Set("outputs", rawjson.Members(r.Text).Get("outputs"))
			break
		}
	}
	return outputs.Set("secretsProviders", s.body().Secrets.Text).Text()
}
