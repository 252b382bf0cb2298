package stacks

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/memory"
)

// Saved is what a real update has saved so far.
type Saved struct {
	// Stack has the update's base as its head.
	Stack   Stack
	Update  journal.Update
	Request journal.Request
	Journal journal.Batches
	// State is nil if the update saved nothing, or is folded already.
	State   *pulumistate.State
	Content history.Content
	Flags   []history.Flag
	// Vanished counts the real resources of which its journal says that a refresh did not find them.
	Vanished int
}

// Saved works out the state that an update has reached, and decides no access. If damage prevents that, the error is
// [fault.Blocked], and the result holds all but the state.
func (s *Service) Saved(ctx context.Context, stack Stack, update uuid.UUID) (Saved, error) {
	var missing uuid.UUID
	for {
		saved, err := s.readSaved(ctx, stack, update)
		if err == nil && saved.Update.Status != journal.Folded {
			err = s.rebuild(ctx, &saved)
		}
		// A checkpoint vanishes when the next one or the fold replaces it. It is lost only if the update still wants it.
		if errors.Is(err, fault.Missing) && saved.Update.Checkpoint != missing {
			missing = saved.Update.Checkpoint
			continue
		}
		if fault.IsDamage(err) {
			err = fault.Blocked.Errorf("update %d of stack %[2]s cannot be turned into a state: %[3]s. All that it saved is "+
				"kept. Repair the store, or go on from the state before it: statekeep unlock %[2]s --set-aside-journal",
				saved.Update.Number, stack.Name, fault.Message(err))
		}
		return saved, err
	}
}

// VanishedWith returns what [Saved] would count as vanished with one more batch.
func (s *Service) VanishedWith(ctx context.Context, stack Stack, update uuid.UUID, batch pulumistate.Batch) (int, error) {
	saved, err := s.readSaved(ctx, stack, update)
	if err != nil || saved.Update.Status == journal.Folded {
		return 0, err
	}
	saved.Journal.Intact = append(saved.Journal.Intact, batch.Text())
	err = s.replay(ctx, &saved)
	return saved.Vanished, err
}

func (s *Service) readSaved(ctx context.Context, stack Stack, update uuid.UUID) (Saved, error) {
	saved := Saved{Stack: stack}
	if err := s.awaitSent(ctx, stack, update); err != nil {
		return saved, err
	}
	err := s.db.Snapshot(ctx, func(q catalog.Querier) (err error) {
		if saved.Stack.Stack, err = catalog.StackByID(ctx, q, stack.ID); err != nil {
			return err
		}
		if saved.Update, err = journal.Get(ctx, q, stack.ID, update); err != nil || saved.Update.Status == journal.Folded {
			return err
		}
		if saved.Journal, err = journal.Entries(ctx, q, stack.Keys, saved.Update); err != nil {
			return err
		}
		saved.Request, err = journal.GetRequest(ctx, q, stack.Keys, update)
		return cmp.Or(err, saved.Journal.Damage)
	})
	return saved, err
}

// awaitSent waits for the memory to open an update's journal and events, which it cannot do inside a snapshot. It asks
// for the journal's base at the same time, so as not to wait for that with the journal open.
func (s *Service) awaitSent(ctx context.Context, stack Stack, id uuid.UUID) error {
	update, err := journal.Get(ctx, s.db, stack.ID, id)
	if err != nil || update.Status == journal.Folded {
		return err
	}
	var base history.Version
	if update.Batches > 0 {
		if base, _, err = history.Newest(ctx, s.db, stack.Keys, update.Number-1); err != nil {
			return err
		}
	}
	return memory.Await(ctx, update.SentBytes+base.State.Size)
}

func (s *Service) rebuild(ctx context.Context, saved *Saved) (err error) {
	switch {
	case saved.Update.Checkpoint != uuid.Nil:
		saved.State, err = s.readCheckpoint(ctx, saved.Stack, saved.Update.Checkpoint)
	case saved.Update.Batches > 0:
		err = s.replay(ctx, saved)
	}
	if saved.State != nil {
		saved.Content, err = s.Describe(ctx, saved.Stack.Stack, saved.State, Origin{URL: saved.Request.Origin}, uuid.Nil)
	}
	return err
}

func (s *Service) readCheckpoint(ctx context.Context, stack Stack, object uuid.UUID) (*pulumistate.State, error) {
	text, err := s.history.ReadObject(ctx, stack.Keys, encryption.KindState, object)
	if err != nil {
		return nil, err
	}
	state, err := pulumistate.ParseStored(text)
	if err != nil {
		return nil, asDamage(err)
	}
	return state, nil
}

func (s *Service) replay(ctx context.Context, saved *Saved) error {
	base, _, err := s.Load(ctx, saved.Stack, saved.Update.Number-1, Origin{URL: saved.Request.Origin})
	if err != nil {
		return err
	}
	stamp := pulumistate.Stamp{
		Time:       cmp.Or(saved.Update.EndedAt, saved.Update.StartedAt),
		CLIVersion: saved.Request.Program.CLIVersion(),
	}
	replayed, err := pulumistate.Replay(base, saved.Journal.Intact, stamp)
	if err != nil {
		return fault.Corrupt.Errorf("%v", err)
	}
	reordered := false
	if saved.State, saved.Vanished = replayed.State, replayed.Vanished; replayed.Holes {
		saved.State, reordered = saved.State.Reordered()
	}
	if reordered || replayed.Dangling > 0 {
		saved.Flags = append(saved.Flags, history.FlagJournalGap)
	}
	return nil
}

// Folded returns the version that an update becomes with what it has saved, and what that puts in the blobs.
func (s *Service) Folded(ctx context.Context, saved Saved) (history.Version, history.Upload, error) {
	events, err := s.SentEvents(ctx, saved.Stack, saved.Update.ID)
	version, upload := versionOf(saved.Update, saved.Request), history.Upload{}
	version.State, version.Flags, version.Changes = saved.Content, saved.Flags, events.Changes()
	if saved.State != nil {
		upload.State = history.NewDocument(saved.State.Text())
	}
	if events.Len() > 0 {
		upload.Events = events.Text()
	}
	return version, upload, err
}

// Aside is [Service.Folded] for an update that is blocked: what still opens of its journal, as a refused write.
func (s Saved) Aside() (history.Version, history.Upload, error) {
	entries, err := pulumistate.JoinJournal(s.Journal.Intact)
	return history.Version{
		Refused: true, Kind: history.KindJournal, Result: history.Refused, Author: s.Update.User,
		StartedAt: s.Update.StartedAt, State: history.Content{Name: s.Stack.Name}, Program: s.Request.Program,
	}, history.Upload{State: history.NewDocument(entries)}, err
}
