package tfe

import (
	"errors"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/tfrun"
	"github.com/statekeep/statekeep/server/internal/web"
)

const outputType = "state-version-outputs"

// outputAttributes have no "detailed-type". Without that, `terraform output` reads the state itself, and so does not
// round large numbers.
type outputAttributes struct {
	Name      string         `json:"name"`
	Sensitive bool           `json:"sensitive"`
	Value     jsontext.Value `json:"value"`
}

type output = resource[outputAttributes]

func outputOf(of stack.Name, kind string, o tfstate.Output) output {
	return output{Type: kind, ID: outputID(of, o.Name), Attributes: outputAttributes{o.Name, o.Sensitive, o.Value}}
}

// outputsOf leaves out the sensitive values, which the clients ask for one by one.
func (a adapter) outputsOf(x *web.Exchange, of stack.Name, kind string) ([]output, error) {
	all, err := a.Inspect.TerraformOutputs(x.Context(), x.Caller, of)
	if err != nil && !errors.Is(err, inspect.ErrNoState) {
		return nil, err
	}
	var listed []output
	for _, o := range all {
		if o.Sensitive {
			o.Value = nil
		}
		listed = append(listed, outputOf(of, kind, o))
	}
	return listed, nil
}

func (a adapter) listOutputs(x *web.Exchange, h tfrun.Handle) error {
	listed, err := a.outputsOf(x, h.Stack, outputType)
	if errors.Is(err, tfstate.ErrClosedOutputs) {
		// With an empty list, the client would print nothing and succeed. With any entry, it reads the state.
		placeholder := tfstate.Output{Name: "the outputs are only in the state", Sensitive: true}
		return replyList(x, []output{outputOf(h.Stack, outputType, placeholder)})
	}
	if err != nil {
		return err
	}
	return replyList(x, listed)
}

func (a adapter) readOutput(x *web.Exchange) error {
	of, name, err := parseOutputID(x.Var("output"))
	if err != nil {
		return err
	}
	all, err := a.Inspect.TerraformOutputs(x.Context(), x.Caller, of)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(o tfstate.Output) bool { return o.Name == name })
	if i < 0 {
		return fault.Gone.Errorf("the current state of stack %s has no output %.200q", of, name)
	}
	return reply(x, http.StatusOK, outputOf(of, outputType, all[i]))
}

// workspaceWithOutputs is what the tfe provider's data source tfe_outputs reads.
type workspaceWithOutputs struct {
	Data struct {
		workspace
		Relationships struct {
			Outputs document[[]output] `json:"outputs"`
		} `json:"relationships"`
	} `json:"data"`
	Included []output `json:"included"`
}

func (a adapter) replyWithOutputs(x *web.Exchange, found workspace, of stack.Name) (err error) {
	var answer workspaceWithOutputs
	answer.Data.workspace = found
	answer.Included, err = a.outputsOf(x, of, "workspace-outputs")
	if err != nil {
		return err
	}
	related := &answer.Data.Relationships.Outputs
	for _, included := range answer.Included {
		related.Data = append(related.Data, output{Type: included.Type, ID: included.ID})
	}
	x.AnswerAs(mediaType, http.StatusOK, rawjson.Encode(answer))
	return nil
}
