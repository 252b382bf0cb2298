package updates

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/locks"
)

// fold turns a closed update into its version and frees the stack. Any number of servers may try at once.
func (s *Service) fold(ctx context.Context, actor audit.Actor, stack stacks.Stack, id uuid.UUID) error {
	// A client that gives up waiting would otherwise make each retry start over.
	ctx = context.WithoutCancel(ctx)
	if err := s.foldIfClosed(ctx, actor, stack, id); err != nil {
		return err
	}
	return s.ledger.Publish(ctx) // in case an earlier attempt got only as far as the commit
}

func (s *Service) foldIfClosed(ctx context.Context, actor audit.Actor, stack stacks.Stack, id uuid.UUID) error {
	update, err := journal.Get(ctx, s.db, stack.ID, id)
	switch {
	case err != nil || update.Status != journal.Closed:
		return err
	case update.DryRun:
		return s.foldPreview(ctx, stack, id)
	}
	saved, err := s.stacks.Saved(ctx, stack, id)
	if err != nil || saved.Update.Status == journal.Folded {
		return err
	}
	err = s.commitFold(ctx, actor, stack, saved, journal.DropSaved)
	if update.Checkpoint != uuid.Nil {
		s.history.Sweep(ctx, stack.ID)
	}
	return err
}

// commitFold commits what an update saved, or the state before it if that is nothing. cleanUp runs in the transaction.
func (s *Service) commitFold(
	ctx context.Context, actor audit.Actor, stack stacks.Stack, saved stacks.Saved,
	cleanUp func(context.Context, *catalog.StackTx, journal.Update) error,
) error {
	update := saved.Update
	version, upload, err := s.stacks.Folded(ctx, saved)
	if err != nil {
		return err
	}
	judged, err := s.judgeUpdate(ctx, saved)
	if err != nil {
		return err
	}
	memory.Reclaim(update.SentBytes) // the journal, as long as nothing below uses saved
	err = s.history.Commit(ctx, stack.Keys, upload, func(tx *catalog.StackTx) (history.Version, error) {
		if err := markFolded(ctx, tx, update.ID, uuid.Nil); err != nil {
			return version, err
		}
		if err := locks.Release(ctx, tx, update.ID.String()); err != nil {
			return version, err
		}
		if tx.Stack.Head.Number != update.Number-1 {
			return version, fault.Corrupt.Errorf("stack %s moved to version %d while update %d held it", tx.Stack.Name, tx.Stack.Head.Number, update.Number)
		}
		if upload.State == nil {
			base, err := history.Get(ctx, tx, stack.Keys, tx.Stack, tx.Stack.Head.Number)
			if err := cmp.Or(err, base.Damage); err != nil {
				return version, err
			}
			version.State = base.State
		}
		if _, err := follow(ctx, tx, actor, stack, &version, judged); err != nil {
			return version, err
		}
		if err := cleanUp(ctx, tx, update); err != nil {
			return version, err
		}
		return version, cmp.Or(audit.RecordChange(ctx, tx, actor, audit.FoldUpdate, version.String()), announceVersion(ctx, tx, version))
	})
	return ignore(err, errDone)
}

func (s *Service) foldPreview(ctx context.Context, stack stacks.Stack, id uuid.UUID) error {
	events, err := s.stacks.SentEvents(ctx, stack, id)
	if err != nil {
		return err
	}
	err = s.history.Keep(ctx, stack.Keys, encryption.KindEvents, events.Text(), func(tx *catalog.StackTx, object uuid.UUID) error {
		return markFolded(ctx, tx, id, object)
	})
	return ignore(err, errDone)
}

func markFolded(ctx context.Context, tx *catalog.StackTx, id, events uuid.UUID) error {
	update, err := journal.Get(ctx, tx, tx.Stack.ID, id)
	switch {
	case err != nil:
		return err
	case update.Status != journal.Closed:
		return errDone
	}
	return journal.MarkFolded(ctx, tx, id, events)
}

// setAside ends an update that cannot be folded. Its version has the state from before it. What still opens of its
// journal is kept as a refused write, for a person to read, and its rows and checkpoint stay where they are.
func (s *Service) setAside(ctx context.Context, actor audit.Actor, stack stacks.Stack, id uuid.UUID) error {
	saved, err := s.stacks.Saved(ctx, stack, id)
	if !errors.Is(err, fault.Blocked) {
		return s.fold(ctx, actor, stack, id)
	}
	if len(saved.Journal.Intact) > 0 {
		kept, upload, err := saved.Aside()
		if err != nil {
			return err
		}
		err = s.history.Commit(ctx, stack.Keys, upload, func(tx *catalog.StackTx) (history.Version, error) {
			return kept, audit.RecordChange(ctx, tx, actor, audit.KeepRefused, "the journal of "+id.String())
		})
		if err != nil {
			return err
		}
	}
	saved.State, saved.Flags = nil, []history.Flag{history.FlagJournalSetAside}
	return s.commitFold(ctx, actor, stack, saved, func(context.Context, *catalog.StackTx, journal.Update) error { return nil })
}
