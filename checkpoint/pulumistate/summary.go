package pulumistate

import (
	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// A Home is the project and stack that a state's URNs name.
type Home struct{ Project, Stack string }

// Summary is what history keeps about a state.
type Summary struct {
	Schema    int
	Resources int
	Pending   int
	// Foreign is the URN of a resource that belongs to another stack, if there is one.
	Foreign string
	// Integrity says why the CLI would refuse to load the state. It is nil for a sound one.
	Integrity error
}

// Summary describes the state of the stack at home.
func (s *State) Summary(home Home) Summary {
	body := s.body()
	summary := Summary{
		Schema:    s.Version,
		Resources: len(body.Resources),
		Pending:   len(body.Pending),
		Integrity: s.Integrity(),
	}
	noteForeign := func(u urn) {
		if parts, _ := u.parts(); summary.Foreign == "" && (Home{parts.project, parts.stack}) != home {
			summary.Foreign = string(u)
		}
	}
	for _, r := range body.Resources {
		noteForeign(r.Fields.URN)
	}
	for _, op := range body.Pending {
		noteForeign(op.Fields.Resource.Fields.URN)
	}
	return summary
}

// Outputs returns the stack's outputs, with their secrets still encrypted, and the provider that decrypts them:
// {"outputs":…,"secretsProviders":…}.
func (s *State) Outputs() []byte {
	return rawjson.Members(nil).Set("outputs", s.outputs()).Set("secretsProviders", s.body().Secrets.Text).Text()
}

func (s *State) outputs() rawjson.Value {
	for _, r := range s.body().Resources {
		if r.Fields.isRoot() {
			return rawjson.Members(r.Text).Get("outputs")
		}
	}
	return nil
}
