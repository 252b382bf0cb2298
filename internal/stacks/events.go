package stacks

import (
	"cmp"
	"context"
	"strconv"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
)

// progress is how far an update has come. Its events are in an object or in batches, or it has none.
type progress struct {
	result  history.Result
	object  uuid.UUID
	batches journal.Batches

	// version is nil while the update is none, and only then is update set.
	version *history.Version
	update  journal.Update
}

// Result says how an update or import went, or that it is running. It is empty for one that never started.
// update is its ID or its version number.
func (s *Service) Result(ctx context.Context, caller access.Caller, name catalog.Name, update string) (history.Result, error) {
	stack, err := s.OpenToRead(ctx, caller, audit.ReadHistory, Ref{name, catalog.Pulumi}, "")
	if err != nil {
		return "", err
	}
	found, err := s.progress(ctx, stack, update)
	return found.result, err
}

// Events returns the engine events of an update or a preview. update is its ID or its version number.
func (s *Service) Events(ctx context.Context, caller access.Caller, name catalog.Name, update string) (pulumistate.Events, error) {
	stack, err := s.OpenToRead(ctx, caller, audit.ReadEvents, Ref{name, catalog.Pulumi}, "")
	if err != nil {
		return pulumistate.Events{}, err
	}
	found, err := s.progress(ctx, stack, update)
	if err != nil {
		return pulumistate.Events{}, err
	}
	return s.events(ctx, stack, found)
}

func (s *Service) events(ctx context.Context, stack Stack, found progress) (_ pulumistate.Events, err error) {
	if found.object != uuid.Nil {
		found.batches.Intact = make([][]byte, 1)
		found.batches.Intact[0], err = s.history.ReadObject(ctx, stack.Keys, encryption.KindEvents, found.object)
	}
	if err := cmp.Or(err, found.batches.Damage); err != nil {
		return pulumistate.Events{}, err
	}
	return pulumistate.ParseEvents(found.batches.Intact...)
}

func (s *Service) progress(ctx context.Context, stack Stack, update string) (found progress, _ error) {
	err := s.db.Snapshot(ctx, func(q catalog.Querier) (err error) {
		found, err = readProgress(ctx, q, stack, update)
		return err
	})
	if err == nil && found.version != nil {
		err = found.version.Damage
	}
	return found, err
}

func readProgress(ctx context.Context, q catalog.Querier, stack Stack, update string) (found progress, _ error) {
	id, err := updateID(ctx, q, stack, update)
	if err != nil {
		return found, err
	}
	version, isVersion, err := history.ByID(ctx, q, stack.Keys, id)
	if err != nil || isVersion {
		return progress{result: version.Result, object: version.Events, version: &version}, err
	}
	row, err := journal.Get(ctx, q, stack.ID, id)
	if err != nil {
		return found, err
	}
	found = progress{result: row.Result, object: row.Events, update: row}
	if row.Status == journal.Running {
		found.result = history.Running
	}
	found.batches, err = journal.Events(ctx, q, stack.Keys, id)
	return found, err
}

// updateID takes a version number too, because that is all that `pulumi stack history` shows.
func updateID(ctx context.Context, q catalog.Querier, stack Stack, update string) (uuid.UUID, error) {
	if id, err := uuid.Parse(update); err == nil {
		return id, nil
	}
	number, err := strconv.Atoi(update)
	if err != nil {
		return uuid.Nil, fault.NotFound.Errorf("%.50q is neither an update's ID nor a version number", update)
	}
	status, err := ReadStatus(ctx, q, stack.ID)
	if err != nil {
		return uuid.Nil, err
	}
	if status.Update != nil && status.Update.Number == number {
		return status.Update.ID, nil
	}
	version, err := history.Get(ctx, q, stack.Keys, status.Stack, number)
	return version.ID, err
}

// SentEvents returns the events of an update that is not folded yet, and decides no access. It passes over damaged
// batches: a log is no reason to hold up a state.
func (s *Service) SentEvents(ctx context.Context, stack Stack, update uuid.UUID) (pulumistate.Events, error) {
	if err := s.awaitSent(ctx, stack, update); err != nil {
		return pulumistate.Events{}, err
	}
	batches, err := journal.Events(ctx, s.db, stack.Keys, update)
	if err != nil {
		return pulumistate.Events{}, err
	}
	if batches.Damage != nil {
		zerolog.Ctx(ctx).Error().Err(batches.Damage).Stringer("update", update).Msg("some of the update's events are lost")
	}
	return pulumistate.ParseEvents(batches.Intact...)
}
