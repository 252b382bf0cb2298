// Package pulumistate holds pure functions on Pulumi's state: summarise, check, rename, and replay a journal.
//
// It reads only the fields that it needs and edits only those that it must. Everything else, including fields from
// CLIs newer than this package, stays as it was written.
package pulumistate

import (
	"slices"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
)

// Schema versions of a state. The newest has the same body as the plain one, and lists features.
const (
	PlainSchema  = 3
	NewestSchema = 4
)

// State is a state in the form that `pulumi stack export` writes. It is immutable.
type State struct {
	text []byte
	envelope
}

type envelope struct {
	Version    int                      `json:"version"`
	Features   []string                 `json:"features"`
	Deployment rawjson.Kept[deployment] `json:"deployment"`
}

type deployment struct {
	Manifest struct {
		Magic   string `json:"magic"`
		Version string `json:"version"`
	} `json:"manifest"`
	Secrets    secretsProvider          `json:"secrets_providers"`
	Resources  []resource               `json:"resources"`
	Pending    []operation              `json:"pending_operations"`
	Snippets   []snippet                `json:"snippets"`
	Extensions rawjson.Kept[jsonObject] `json:"extensions"`
}

// jsonObject is an object none of whose fields we need.
type jsonObject struct{}

type operation = rawjson.Kept[operationFields]

type operationFields struct {
	Resource resource `json:"resource"`
	Type     string   `json:"type"`
}

type snippet = rawjson.Kept[snippetFields]

type snippetFields struct {
	UUID       string         `json:"uuid"`
	References map[string]urn `json:"references"`
}

// Empty returns the state of a new stack.
func Empty() *State {
	return assemble(nil, PlainSchema, nil, deployment{}, rawjson.Members(nil))
}

// Parse reads a state. It refuses only what no CLI could load; [State.Summary] reports what is merely wrong.
func Parse(text []byte) (*State, error) { return parse(text, rawjson.Parse) }

// ParseStored is [Parse] for a state that was parsed before it was stored. It saves the pass that checks the depth.
func ParseStored(text []byte) (*State, error) { return parse(text, rawjson.Decode) }

func parse(text []byte, read func([]byte) (envelope, error)) (*State, error) {
	fields, err := read(text)
	switch {
	case err != nil:
		return nil, err
	case fields.Deployment.Text == nil:
		return nil, fault.Invalid.Errorf(
			`this is not a Pulumi state as "pulumi stack export" writes it: it has no "deployment"`)
	case fields.Version < 1 || fields.Version > NewestSchema:
		return nil, fault.Invalid.Errorf("the state has schema version %d; this server takes 1 to %d",
			fields.Version, NewestSchema)
	}
	return &State{text: text, envelope: fields}, fields.Deployment.Fields.validate()
}

// ParseCheckpoint reads the body of a checkpoint request, which is a state with one more member.
func ParseCheckpoint(body []byte) (*State, error) {
	state, err := Parse(body)
	if err != nil {
		return nil, err
	}
	state.text = rawjson.Members(body).Set("isInvalid", nil).Text()
	return state, nil
}

func (d deployment) validate() error {
	switch {
	case hasNull(d.Resources):
		return fault.Invalid.Errorf("the state has null in place of a resource")
	case hasNull(d.Snippets):
		return fault.Invalid.Errorf("the state has null in place of a snippet")
	case slices.ContainsFunc(d.Pending, func(op operation) bool { return op.Fields.Resource.Text == nil }):
		return fault.Invalid.Errorf("the state has a pending operation without a resource")
	}
	return nil
}

func hasNull[T any](items []rawjson.Kept[T]) bool {
	return slices.ContainsFunc(items, func(item rawjson.Kept[T]) bool { return item.Text == nil })
}

// Text returns the state's JSON.
func (s *State) Text() []byte { return s.text }

func (s *State) body() deployment { return s.Deployment.Fields }

// withBody returns the state with a changed body.
func (s *State) withBody(body deployment) *State {
	return assemble(s.text, s.Version, s.Features, body, rawjson.Members(s.Deployment.Text))
}

// assemble builds a state around body. What body does not cover is kept: the rest of the deployment from members, and
// the rest of the envelope from previous.
func assemble(previous []byte, version int, features []string, body deployment, members *rawjson.Object) *State {
	members.
		Set("secrets_providers", body.Secrets.Text).
		SetPieces("resources", rawjson.ArrayPieces(body.Resources)).
		Set("pending_operations", rawjson.Array(body.Pending)).
		Set("snippets", rawjson.Array(body.Snippets)).
		Set("extensions", body.Extensions.Text)
	whole := rawjson.Members(previous).
		Set("version", rawjson.Encode(version)).
		Set("features", listOrNil(features)).
		SetPieces("deployment", members.Pieces())
	text := whole.Text()
	kept := rawjson.Kept[deployment]{Fields: body, Text: whole.Get("deployment")}
	return &State{text: text, envelope: envelope{Version: version, Features: features, Deployment: kept}}
}

func listOrNil[T any](list []T) rawjson.Value {
	if len(list) == 0 {
		return nil
	}
	return rawjson.Encode(list)
}
