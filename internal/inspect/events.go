package inspect

import (
	"context"
	"strconv"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// progress is how far an update has come. Its events are in an object or in batches, or it has none.
type progress struct {
	result  history.Result
	object  uuid.UUID
	batches journal.Batches
	// version is nil until the update has become one. Until then, update is set.
	version *history.Version
	update  journal.Update
}

// Result says how an update or import went, or that it is running. It is empty for an update that never started.
// update is an ID or a version number.
func (s *Service) Result(
	ctx context.Context, caller auth.Caller, name stack.Name, update string,
) (history.Result, error) {
	found, err := s.finder.FindToRead(ctx, caller, audit.ReadHistory, lookup.Pulumi(name), "")
	if err != nil {
		return "", err
	}
	p, err := s.progress(ctx, found, update)
	return p.result, err
}

// Events returns the engine events of an update or a preview. update is an ID or a version number. The events are not
// masked, and hold the states of resources.
func (s *Service) Events(
	ctx context.Context, caller auth.Caller, name stack.Name, update string,
) (pulumistate.Events, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.ReadState, name); err != nil {
		return pulumistate.Events{}, err
	}
	found, err := s.finder.FindToRead(ctx, caller, audit.ReadEvents, lookup.Pulumi(name), "")
	if err != nil {
		return pulumistate.Events{}, err
	}
	p, err := s.progress(ctx, found, update)
	if err != nil {
		return pulumistate.Events{}, err
	}
	return s.events(ctx, found, p)
}

func (s *Service) events(ctx context.Context, of lookup.Stack, p progress) (pulumistate.Events, error) {
	if p.batches.Damage != nil {
		return pulumistate.Events{}, p.batches.Damage
	}
	if p.object == uuid.Nil {
		return pulumistate.ParseEvents(p.batches.Intact...)
	}
	text, err := s.history.ReadObject(ctx, of.Keys, encryption.KindEvents, p.object)
	if err != nil {
		return pulumistate.Events{}, err
	}
	return pulumistate.ParseEvents(text)
}

func (s *Service) progress(ctx context.Context, of lookup.Stack, update string) (progress, error) {
	p, err := catalog.InSnapshot(ctx, s.db, func(q catalog.Querier) (progress, error) {
		return readProgress(ctx, q, of, update)
	})
	if err != nil || p.version == nil {
		return p, err
	}
	return p, p.version.Damage
}

func readProgress(ctx context.Context, q catalog.Querier, of lookup.Stack, update string) (progress, error) {
	id, err := updateID(ctx, q, of, update)
	if err != nil {
		return progress{}, err
	}
	version, isVersion, err := history.ByID(ctx, q, of.Keys, id)
	if err != nil {
		return progress{}, err
	}
	if isVersion {
		return progress{result: version.Result, object: version.Events, version: &version}, nil
	}
	row, err := journal.Get(ctx, q, of.ID, id)
	if err != nil {
		return progress{}, err
	}
	p := progress{result: row.Result, object: row.Events, update: row}
	if row.Status == journal.Running {
		p.result = history.Running
	}
	p.batches, err = journal.Events(ctx, q, of.Keys, id)
	return p, err
}

// updateID takes a version number too, because that is all that `pulumi stack history` shows.
func updateID(ctx context.Context, q catalog.Querier, of lookup.Stack, update string) (uuid.UUID, error) {
	if id, err := uuid.Parse(update); err == nil {
		return id, nil
	}
	number, err := strconv.Atoi(update)
	if err != nil {
		return uuid.Nil, fault.NotFound.Errorf("%.50q is neither an update's ID nor a version number", update)
	}
	of, err = of.Reread(ctx, q)
	if err != nil {
		return uuid.Nil, err
	}
	running, err := of.LockingUpdate(ctx, q)
	if err != nil {
		return uuid.Nil, err
	}
	if running != nil && running.Number == number {
		return running.ID, nil
	}
	version, err := history.Get(ctx, q, of.Keys, of.Row, number)
	return version.ID, err
}
