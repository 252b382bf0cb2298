package inspect

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// OutputsForPulumi returns the current outputs of a stack of either tool, as the Pulumi CLI reads them.
func (s *Service) OutputsForPulumi(
	ctx context.Context, caller auth.Caller, name stack.Name, origin states.Origin,
) ([]byte, error) {
	found, err := s.findForPulumi(ctx, caller, audit.ReadOutputs, name)
	if err != nil {
		return nil, err
	}
	if found.Tool == stack.Terraform {
		return readOutputs(ctx, s, caller, found, asPulumiOutputs)
	}
	outputs, err := s.pulumiOutputs(ctx, caller, found, origin)
	if err != nil {
		return nil, auth.LogDenial(ctx, s.db, err)
	}
	return outputs, s.auditOutputs(ctx, caller, found)
}

// OutputsAsState returns a Terraform state that has only the stack's current outputs.
func (s *Service) OutputsAsState(ctx context.Context, caller auth.Caller, name stack.Name) ([]byte, error) {
	found, err := s.finder.Find(ctx, caller, audit.ReadOutputs, lookup.Terraform(name))
	if err != nil {
		return nil, err
	}
	return readOutputs(ctx, s, caller, found, (*tfstate.State).OnlyOutputs)
}

// TerraformOutputs lists a Terraform stack's current outputs.
func (s *Service) TerraformOutputs(ctx context.Context, caller auth.Caller, name stack.Name) ([]tfstate.Output, error) {
	found, err := s.finder.Find(ctx, caller, audit.ReadOutputs, lookup.Terraform(name))
	if err != nil {
		return nil, err
	}
	return readOutputs(ctx, s, caller, found, (*tfstate.State).ListOutputs)
}

// readOutputs takes the outputs from a Terraform stack's current state, and audits that.
func readOutputs[Outputs any](
	ctx context.Context, s *Service, caller auth.Caller, of lookup.Stack, take func(*tfstate.State) (Outputs, error),
) (none Outputs, _ error) {
	version, err := s.pick(ctx, of, Which{})
	if err != nil {
		return none, err
	}
	state, err := s.states.Terraform(ctx, of, version)
	if err != nil {
		return none, err
	}
	outputs, err := take(state)
	if err != nil {
		return none, err
	}
	return outputs, s.auditOutputs(ctx, caller, of)
}

func (s *Service) auditOutputs(ctx context.Context, caller auth.Caller, of lookup.Stack) error {
	return audit.WriteAlone(ctx, s.db, audit.About(of.Row, caller.Actor, audit.ReadOutputs, ""))
}

func asPulumiOutputs(state *tfstate.State) ([]byte, error) {
	listed, err := state.ListOutputs()
	if err != nil {
		return nil, err
	}
	var outputs pulumistate.ForeignOutputs
	for _, output := range listed {
		if err := outputs.Add(output.Name, rawjson.Encode(output.Value), output.Sensitive); err != nil {
			return nil, err
		}
	}
	return outputs.Text(), nil
}

// pulumiOutputs refuses a caller who could not decrypt the outputs. The CLI would pass over that failure, and deploy
// with an empty object in place of each secret.
func (s *Service) pulumiOutputs(
	ctx context.Context, caller auth.Caller, of lookup.Stack, origin states.Origin,
) ([]byte, error) {
	state, content, err := s.replayer.State(ctx, of, 0, origin)
	if err != nil {
		return nil, err
	}
	if content.SecretsStack == uuid.Nil || len(state.OutputCiphertexts()) == 0 {
		return state.Outputs(), nil
	}
	if !caller.Can(audit.DecryptOutputs, of.Name) {
		return nil, caller.Deny(audit.ReadOutputs, of.Name,
			"the outputs of %s hold secrets that %s may not decrypt: that takes the role outputs, or planner",
			of.Name, caller.User)
	}
	return state.Outputs(), s.states.CheckBorrowedKey(ctx, caller, of.Row, content.SecretsStack)
}
