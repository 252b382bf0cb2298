package undo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Import makes a state from the Pulumi CLI the stack's next version. A state that is unsound, or is another stack's, is
// stored and flagged: the CLI has made its own checks, and that is how people repair a state.
func (s *Service) Import(
	ctx context.Context, caller auth.Caller, name stack.Name, body states.Body, origin states.Origin,
) (Committed, error) {
	if _, err := s.finder.Find(ctx, caller, audit.ImportState, lookup.Pulumi(name)); err != nil {
		return Committed{}, err
	}
	text, err := body()
	if err != nil {
		return Committed{}, err
	}
	state, err := pulumistate.Parse(text)
	if err != nil {
		return Committed{}, err
	}
	return s.commitImport(ctx, caller, lookup.Pulumi(name), origin, func(t target) (draft, error) {
		return s.pulumiDraft(ctx, t, state, uuid.Nil)
	})
}

// ImportFile makes a file that a person chose the next version of a stack of either tool, and so checks more than
// [Service.Import]. It creates a Terraform stack if need be, as any write does.
func (s *Service) ImportFile(
	ctx context.Context, caller auth.Caller, name stack.Name, body states.Body, origin states.Origin,
) (Committed, error) {
	found, err := s.finder.Find(ctx, caller, audit.ImportState, lookup.Either(name))
	isNew := errors.Is(err, fault.NotFound)
	if err != nil && !isNew {
		return Committed{}, err
	}
	text, err := body()
	if err != nil {
		return Committed{}, err
	}
	if found.Tool == stack.Pulumi {
		state, err := pulumistate.ParseFile(text)
		if err != nil {
			return Committed{}, err
		}
		if problem := state.Integrity(); problem != nil {
			return Committed{}, errUnloadable("Pulumi", problem)
		}
		return s.commitImport(ctx, caller, lookup.Pulumi(name), origin, func(t target) (draft, error) {
			return s.fileDraft(ctx, t, state)
		})
	}
	state, err := tfstate.Parse(text)
	if isNew && errors.Is(err, tfstate.ErrPulumi) {
		return Committed{}, fault.NotFound.Errorf("stack %s does not exist: make it with `pulumi stack init`", name)
	}
	if err != nil {
		return Committed{}, err
	}
	if problem := state.Integrity(); problem != nil {
		return Committed{}, errUnloadable("Terraform", problem)
	}
	if isNew {
		if _, err := s.stacks.CreateTerraform(ctx, caller, name, nil); err != nil {
			return Committed{}, err
		}
	}
	return s.commitImport(ctx, caller, lookup.Terraform(name), origin, func(t target) (draft, error) {
		return terraformDraft(t, state), nil
	})
}

func errUnloadable(tool string, problem error) error {
	return fault.Invalid.Errorf("%s would refuse to load this state, so nothing was imported: %v", tool, problem)
}

func (s *Service) commitImport(
	ctx context.Context, caller auth.Caller, ref lookup.Ref, origin states.Origin, prepare func(target) (draft, error),
) (Committed, error) {
	return change.Retry(ctx, func() (Committed, error) {
		found, err := s.finisher.FindFree(ctx, caller, change.ImportState, ref)
		if err != nil {
			return Committed{}, err
		}
		t := target{Stack: found, caller: caller, origin: origin}
		d, err := prepare(t)
		if err != nil {
			return Committed{}, err
		}
		d.version.Kind = history.KindImport
		return s.commit(ctx, change.ImportState, t, d)
	})
}

// fileDraft refuses a Pulumi file that belongs elsewhere, and gives the stack's own key to secrets that should have it.
func (s *Service) fileDraft(ctx context.Context, t target, state *pulumistate.State) (draft, error) {
	if foreign := state.Summary(states.HomeOf(t.Name)).Foreign; foreign != "" {
		return draft{}, fault.Invalid.Errorf("this is another stack's state: %.300q does not belong to %s. "+
			"To go back to before a rename, use `statekeep rollback`", foreign, t.Name)
	}
	current, head, err := s.states.Pulumi(ctx, t.Stack, t.Head.Number, t.origin)
	if fault.IsDamage(err) {
		current = state
	} else if err != nil {
		return draft{}, err
	}
	state = state.WithPendingOf(current)
	sealed, plain, err := state.Encrypted(t.Keys.EncryptSecret)
	if err != nil {
		return draft{}, err
	}
	_, usesService := state.SecretsService()
	ownKeyOpens := (usesService || plain > 0) && opensAll(t.Keys.DecryptSecret, sealed)
	provider, _, _ := strings.Cut(head.State.SecretsProvider, ":")
	switch {
	case plain > 0 && provider != "" && provider != pulumistate.ServiceType:
		return draft{}, fault.Invalid.Errorf("the file has secrets in plain text, and only the CLI can encrypt for "+
			"this stack's %s secrets provider: use `pulumi stack import`", provider)
	case plain > 0 && !ownKeyOpens:
		return draft{}, fault.Invalid.Errorf("the file mixes secrets in plain text with ones that this stack's key " +
			"does not open: use `pulumi stack import`")
	case ownKeyOpens:
		return s.pulumiDraft(ctx, t, sealed.WithSecretsService(t.origin.ServiceFor(t.Name, current, state)), t.ID)
	case usesService:
		return s.borrowingDraft(ctx, t, state)
	}
	return s.pulumiDraft(ctx, t, state, uuid.Nil)
}

// borrowingDraft is for a state whose secrets must open with the key of another stack here.
func (s *Service) borrowingDraft(ctx context.Context, t target, state *pulumistate.State) (draft, error) {
	d, err := s.pulumiDraft(ctx, t, state, uuid.Nil)
	if err != nil {
		return draft{}, err
	}
	decrypt, err := s.states.Decrypter(ctx, t.caller, t.Stack, d.version.State)
	if err != nil {
		return draft{}, err
	}
	if decrypt == nil || !opensAll(decrypt, state) {
		return draft{}, fault.Invalid.Errorf("the file's secrets were encrypted by another server, or for another " +
			"stack such as a deleted one of the same name: export it there with " +
			"`pulumi stack export --show-secrets`, or use `statekeep undelete`")
	}
	return d, nil
}

func opensAll(decrypt pulumistate.Decrypter, state *pulumistate.State) bool {
	return !slices.ContainsFunc(state.Ciphertexts(), func(ciphertext []byte) bool {
		_, opens := decrypt(ciphertext)
		return !opens
	})
}
