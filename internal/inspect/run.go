package inspect

import (
	"context"
	"errors"
	"fmt"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Run is a version with the log of what made it, or an update or a preview that is no version.
type Run struct {
	Stack lookup.Stack
	history.Version
	Preview bool
	// Stored says that the run is a version, with a state.
	Stored bool
	// Previous is the newest earlier version that is still kept. It is nil for the oldest.
	Previous *history.Version

	Log []pulumistate.LogEntry
	// LogDamage says why there is no log, which is no reason to hide the rest.
	LogDamage error
	// HolderIsRevoked is as in a [Timeline].
	HolderIsRevoked bool

	progress progress
}

// Run returns a run of a stack of either tool. update is an ID or a version number.
func (s *Service) Run(ctx context.Context, caller auth.Caller, name stack.Name, update string) (Run, error) {
	detail := fmt.Sprintf("update %.40s", update)
	found, err := s.finder.FindToRead(ctx, caller, audit.ReadEvents, lookup.Either(name), detail)
	if err != nil {
		return Run{}, err
	}
	run, err := catalog.InSnapshot(ctx, s.db, func(q catalog.Querier) (Run, error) {
		return readRun(ctx, q, found, update)
	})
	if err != nil {
		return Run{}, err
	}
	events, err := s.events(ctx, found, run.progress)
	if fault.IsDamage(err) {
		run.LogDamage = err
	} else if err != nil {
		return Run{}, err
	}
	run.Log = events.Log()
	if run.Changes == nil {
		run.Changes = events.Changes()
	}
	return run, s.hideSecrets(ctx, caller, &run)
}

// hideSecrets masks the log and the config by the run's state, or while it has none by the stack's. The CLI filters
// only the secrets of its config, and only as they are spelled there.
func (s *Service) hideSecrets(ctx context.Context, caller auth.Caller, run *Run) error {
	if len(run.Log)+len(run.Program.Config) == 0 {
		return nil
	}
	number := run.Stack.Head.Number
	if run.Stored && !run.Refused {
		number = run.Number
	}
	inventory, err := s.states.InventoryAt(ctx, caller, run.Stack, number)
	if err != nil && !fault.IsDamage(err) && !errors.Is(err, fault.Gone) {
		return err
	}
	view := inventory.View()
	for i, entry := range run.Log {
		run.Log[i].Message = view.Hide(entry.Message)
	}
	for key, value := range run.Program.Config {
		if !value.Secret {
			value.String = view.Hide(value.String)
			run.Program.Config[key] = value
		}
	}
	return nil
}

func readRun(ctx context.Context, q catalog.Querier, of lookup.Stack, update string) (Run, error) {
	of, err := of.Reread(ctx, q)
	if err != nil {
		return Run{}, err
	}
	p, err := readProgress(ctx, q, of, update)
	if err != nil {
		return Run{}, err
	}
	run := Run{Stack: of, Stored: p.version != nil, Preview: p.update.DryRun, progress: p}
	if run.Stored {
		run.Version = *p.version
	} else {
		run.Version, err = unfoldedVersion(ctx, q, of, p.update)
		if err != nil {
			return Run{}, err
		}
	}
	run.HolderIsRevoked, err = holderIsRevoked(ctx, q, of)
	if err != nil {
		return Run{}, err
	}
	previous, exists, err := history.Newest(ctx, q, of.Keys, run.Number-1)
	if exists {
		run.Previous = &previous
	}
	return run, err
}

// unfoldedVersion describes an update that is no version. Damage to its request goes in the description.
func unfoldedVersion(
	ctx context.Context, q catalog.Querier, of lookup.Stack, update journal.Update,
) (history.Version, error) {
	request, err := journal.GetRequest(ctx, q, of.Keys, update.ID)
	if err != nil && !fault.IsDamage(err) {
		return history.Version{}, err
	}
	version := update.Version(request)
	version.Unfolded = !update.DryRun && update.Number > 0
	version.Damage = err
	return version, nil
}
