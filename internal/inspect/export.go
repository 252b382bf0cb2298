package inspect

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// ErrNoState is the cause of the [fault.NotFound] error for a Terraform stack that exists, and has never had a state.
var ErrNoState = errors.New("there is no state")

// Which picks one of a stack's states. The zero value is the current one.
type Which struct {
	Version int
	Refused uuid.UUID
}

func (w Which) String() string {
	switch {
	case w.Refused != uuid.Nil:
		return "refused " + w.Refused.String()
	case w.Version != 0:
		return "version " + strconv.Itoa(w.Version)
	default:
		return "current"
	}
}

// Export returns a state. Terraform's is as it was written. Pulumi's is adapted to the stack's present name and to
// origin, and the current one includes what an unfinished update has saved.
func (s *Service) Export(
	ctx context.Context, caller auth.Caller, ref lookup.Ref, which Which, origin states.Origin,
) (history.Download, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.ReadState, ref, which.String())
	if err != nil {
		return nil, err
	}
	if found.Tool == stack.Pulumi && which.Refused == uuid.Nil {
		text, err := s.pulumiText(ctx, found, which.Version, origin)
		return history.InMemory(text), err
	}
	if ref.Tool == stack.Terraform {
		found = asSeenByRun(caller, found)
	}
	version, err := s.pick(ctx, found, which)
	if err != nil {
		return nil, err
	}
	return s.history.Open(ctx, found.Keys, version)
}

// asSeenByRun spares the holder of a Terraform lock the stack's doubt. Terraform reads before its first write. Its run
// is older than the doubt, and a refusal would lose its state.
func asSeenByRun(caller auth.Caller, found lookup.Stack) lookup.Stack {
	if caller.IsWritingUnder(found.Lock) {
		found.Doubt = stack.Doubt{}
	}
	return found
}

// ExportForReference is [Service.Export] of a Pulumi stack's current state, for a CLI that reads a StackReference that
// way. Like [Service.OutputsForPulumi], it refuses a caller who could not decrypt the outputs.
func (s *Service) ExportForReference(
	ctx context.Context, caller auth.Caller, name stack.Name, origin states.Origin,
) (history.Download, error) {
	// No role would get such a CLI a Terraform stack's outputs, so that refusal comes first.
	found, err := s.finder.Find(ctx, caller, audit.FindStack, lookup.Pulumi(name))
	if errors.Is(err, lookup.ErrOtherTool) {
		return nil, fault.Conflict.Errorf("stack %s holds Terraform state, which this CLI would export whole: "+
			"reading its outputs takes a CLI newer than 3.259", name)
	}
	if err != nil {
		return nil, err
	}
	if err := auth.Authorize(ctx, s.db, caller, audit.ReadState, name); err != nil {
		return nil, err
	}
	if !caller.Can(audit.DecryptOutputs, name) {
		if _, err := s.pulumiOutputs(ctx, caller, found, origin); err != nil {
			return nil, auth.LogDenial(ctx, s.db, err)
		}
	}
	return s.Export(ctx, caller, lookup.Pulumi(name), Which{}, origin)
}

func (s *Service) pick(ctx context.Context, of lookup.Stack, which Which) (history.Version, error) {
	switch {
	case which.Refused != uuid.Nil:
		version, _, err := history.ByID(ctx, s.db, of.Keys, which.Refused)
		if err == nil && !version.Refused {
			return version, fault.NotFound.Errorf("stack %s has no refused write %s", of.Name, which.Refused)
		}
		return version, err
	case which.Version != 0:
		return s.states.Version(ctx, of, which.Version)
	case of.Head.Number != 0:
		return s.states.Version(ctx, of, of.Head.Number)
	}
	if err := s.finder.CheckMayBeEmpty(ctx, of); err != nil {
		return history.Version{}, err
	}
	return history.Version{}, fault.NotFound.Wrap(ErrNoState, "stack %s has never had a state", of.Name)
}

func (s *Service) pulumiText(ctx context.Context, of lookup.Stack, number int, origin states.Origin) ([]byte, error) {
	if of.Lock == nil {
		return s.states.PulumiText(ctx, of, cmp.Or(number, of.Head.Number), origin)
	}
	state, _, err := s.replayer.State(ctx, of, number, origin)
	if err != nil {
		return nil, err
	}
	return state.Text(), nil
}
