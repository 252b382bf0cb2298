package inspect

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Outputs returns the outputs of the current state, in the form that the stack's tool reads.
func (s *Service) Outputs(
	ctx context.Context, caller auth.Caller, ref lookup.Ref, origin states.Origin,
) ([]byte, error) {
	found, err := s.finder.Find(ctx, caller, audit.ReadOutputs, ref)
	if err != nil {
		return nil, err
	}
	var outputs []byte
	if found.Tool == stack.Pulumi {
		outputs, err = s.pulumiOutputs(ctx, caller, found, origin)
	} else {
		outputs, err = s.terraformOutputs(ctx, found)
	}
	if err != nil {
		return nil, auth.LogDenial(ctx, s.db, err)
	}
	return outputs, audit.WriteAlone(ctx, s.db, audit.About(found.Row, caller.Actor, audit.ReadOutputs, ""))
}

func (s *Service) terraformOutputs(ctx context.Context, of lookup.Stack) ([]byte, error) {
	version, err := s.pick(ctx, of, Which{})
	if err != nil {
		return nil, err
	}
	state, err := s.states.Terraform(ctx, of, version)
	if err != nil {
		return nil, err
	}
	return state.OnlyOutputs()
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
