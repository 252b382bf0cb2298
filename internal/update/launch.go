package update

import (
	"bytes"
	"context"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/patience"
	"github.com/statekeep/statekeep/locks"
)

// A launch is an update on its way to running.
type launch struct {
	op      change.Op
	caller  auth.Caller
	id      uuid.UUID
	options StartOptions
	// plan is set if the update has yet to be created.
	plan *Plan

	lease          string
	journalVersion int
}

// start gives an update its lease.
func (s *Service) start(ctx context.Context, found lookup.Stack, l launch) (Started, error) {
	if err := l.options.Tags.Validate(); err != nil {
		return Started{}, err
	}
	l.lease = auth.NewSecret()
	if l.op == change.StartPreview {
		return s.startPreview(ctx, found, l)
	}
	return change.Retry(ctx, func() (Started, error) { return s.startLocked(ctx, found, l) })
}

func (s *Service) startPreview(ctx context.Context, found lookup.Stack, l launch) (Started, error) {
	started, err := s.commitStart(ctx, found, l)
	if obstacle := change.CheckRestrictions(ctx, change.StartDeploy, found); obstacle != nil {
		started.Warning = fault.Message(obstacle)
	}
	return started, err
}

func (s *Service) startLocked(ctx context.Context, found lookup.Stack, l launch) (Started, error) {
	free, err := s.finisher.FindFree(ctx, l.caller, l.op, lookup.Pulumi(found.Name))
	if err != nil {
		return Started{}, err
	}
	if free.ID != found.ID {
		return Started{}, fault.Conflict.Errorf("stack %s was replaced by another while this update was starting",
			found.Name)
	}
	// The base is read before the lock is taken, so that a damaged base leaves no lock behind.
	base, version, err := s.readBase(ctx, free, l.plan)
	if err != nil {
		return Started{}, err
	}
	// Only the CLI can upgrade a state of an old schema, and it sends the result only in a checkpoint.
	if version.State.Schema >= pulumistate.PlainSchema {
		l.journalVersion = max(0, min(l.options.JournalVersion, pulumistate.NewestJournal))
	}
	started, err := s.commitStart(ctx, free, l)
	if err == nil {
		started.Base = base
		return started, nil
	}
	if _, refused := change.RefusedBy(err); !refused {
		s.abandon(ctx, free, l)
	}
	return Started{}, err
}

// readBase returns the state only for an update with a plan. The CLI of any other asks for the state itself.
func (s *Service) readBase(
	ctx context.Context, of lookup.Stack, plan *Plan,
) (*pulumistate.State, history.Version, error) {
	if plan != nil {
		return s.states.Pulumi(ctx, of, of.Head.Number, plan.Origin)
	}
	version, err := s.states.Version(ctx, of, of.Head.Number)
	if err != nil {
		return nil, version, err
	}
	return nil, version, s.history.Check(ctx, of.Keys, version)
}

func (s *Service) commitStart(ctx context.Context, found lookup.Stack, l launch) (Started, error) {
	request := change.Request{Op: l.op, By: l.caller, Stack: found}
	if l.plan == nil {
		request.Update = l.id
	}
	result, err := s.committer.Commit(ctx, request, l.decide)
	if err != nil {
		return Started{}, err
	}
	return Started{
		ID: l.id, Lease: l.lease, LeaseExpires: result.At.Add(locks.LeaseTime), JournalVersion: l.journalVersion,
		Version: result.Change.Update.Update.Number, Stack: result.After.Row,
	}, nil
}

func (l launch) decide(current change.Current) (change.Change, error) {
	edit, err := l.edit(current)
	if err != nil {
		return change.Change{}, err
	}
	update := &edit.Update
	if update.Status != journal.Created {
		return change.Change{}, fault.Conflict.Errorf("update %s has been started before", l.id)
	}
	update.Status = journal.Running
	update.StartedAt = current.Now
	update.Token = l.caller.Token
	update.TokenID = l.caller.Credential().ID
	update.LeaseHash = auth.Hash(l.lease)
	update.Number = current.Head.Number

	started := change.Change{Update: &edit, Detail: l.id.String()}
	if update.DryRun {
		return started, nil
	}
	update.Number++
	update.JournalVersion = l.journalVersion
	started.Lock = l.caller.NewLock(current.Row, l.id.String(), string(update.Kind), current.Now)
	if l.options.Tags != nil {
		started.Row = current.Clone()
		started.Row.Tags = l.options.Tags
	}
	return started, nil
}

func (l launch) edit(current change.Current) (journal.Edit, error) {
	if l.plan != nil {
		return l.plan.newUpdate(l.id, l.caller, current)
	}
	return journal.Edit{Update: *current.Update}, nil
}

// abandon closes an update whose start may have been committed although its CLI gets an error, and so no lease. The
// next writer then need not wait for the lease to expire.
func (s *Service) abandon(ctx context.Context, on lookup.Stack, l launch) {
	ctx = patience.With(context.WithoutCancel(ctx), nil)
	request := change.Request{Op: change.AbandonUpdate, By: l.caller, Stack: on, Update: l.id}
	_, err := s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		if !bytes.Equal(current.Update.LeaseHash, auth.Hash(l.lease)) {
			return change.Change{}, nil // Another request started this update, if any did.
		}
		return Closing(*current.Update, history.Cancelled, current.Now), nil
	})
	if err != nil {
		zerolog.Ctx(ctx).Debug().Err(err).Msg("the update that failed to start was not closed")
	}
}
