package undo

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// A Restoration is a state from a backup that is to become a stack's next version.
type Restoration struct {
	// Stack is the one that State was prepared for.
	Stack stack.Row
	State []byte
	// UsesOwnKey is set for a Pulumi state whose secrets are under the stack's key.
	UsesOwnKey bool
	Program    history.Program
	Doubt      stack.Doubt
}

// Restore is a rollback to a state that the store need not have any more. It also holds the stack.
func (s *Service) Restore(ctx context.Context, caller auth.Caller, r Restoration) (Committed, error) {
	return change.Retry(ctx, func() (Committed, error) {
		found, err := s.finisher.FindFree(ctx, caller, change.RollBack, lookup.Either(r.Stack.Name))
		if err != nil {
			return Committed{}, err
		}
		if found.ID != r.Stack.ID {
			return Committed{}, fault.Conflict.Errorf("the name %s has gone to another stack meanwhile", found.Name)
		}
		t := target{Stack: found, caller: caller}
		prepare := s.restoredTerraform
		if t.Tool == stack.Pulumi {
			prepare = s.restoredPulumi
		}
		d, err := prepare(ctx, t, r)
		if err != nil {
			return Committed{}, err
		}
		d.version.Kind = history.KindRollback
		d.version.Program = r.Program
		d.restored = r.Doubt
		return s.commit(ctx, change.RollBack, t, d)
	})
}

func (s *Service) restoredTerraform(ctx context.Context, t target, r Restoration) (draft, error) {
	state, err := tfstate.Parse(r.State)
	if err != nil {
		return draft{}, err
	}
	if t.Head.Number == 0 {
		return terraformDraft(t, state), nil
	}
	newest, serial, err := s.nextSerial(ctx, t)
	return terraformDraft(t, state.Numbered(newest.Lineage, serial)), err
}

// restoredPulumi keeps the pending operations of the current state, if that can be read.
func (s *Service) restoredPulumi(ctx context.Context, t target, r Restoration) (draft, error) {
	state, err := pulumistate.Parse(r.State)
	if err != nil {
		return draft{}, err
	}
	current, _, err := s.states.Pulumi(ctx, t.Stack, t.Head.Number, t.origin)
	if fault.IsDamage(err) {
		current = pulumistate.Empty()
	} else if err != nil {
		return draft{}, err
	}
	var keeper uuid.UUID
	if r.UsesOwnKey {
		keeper = t.ID
		state = state.WithSecretsService(currentService(t.Name, current))
	}
	sound, _ := current.WithoutBrokenPending()
	return s.pulumiDraft(ctx, t, state.WithPendingOf(sound), keeper)
}

// currentService returns the stack's own secrets service, at the URL that its current state has. Each client is served
// the URL by which it has come.
func currentService(name stack.Name, current *pulumistate.State) pulumistate.SecretsService {
	stored, _ := current.SecretsService()
	return states.Origin{URL: stored.URL}.ServiceFor(name, current)
}
