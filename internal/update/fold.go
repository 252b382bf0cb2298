package update

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/patience"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Finisher turns closed updates into versions. Folding is owed to every closed update, so it needs no rights.
type Finisher struct {
	replayer  *Replayer
	guard     *guard.Guard
	committer *change.Committer
}

// NewFinisher returns the finisher.
func NewFinisher(replayer *Replayer, guard *guard.Guard, committer *change.Committer) *Finisher {
	return &Finisher{replayer: replayer, guard: guard, committer: committer}
}

// Fold turns a closed update into its version, and frees the stack. Any number of servers may try at once.
//
// It waits out an outage by itself, since the request that closed the update may not be run again.
func (f *Finisher) Fold(ctx context.Context, by auth.Caller, on lookup.Stack, id uuid.UUID) error {
	return patience.Do(ctx, func() error { return f.tryFold(ctx, by, on, id) })
}

func (f *Finisher) tryFold(ctx context.Context, by auth.Caller, on lookup.Stack, id uuid.UUID) error {
	// A client that gives up waiting would otherwise make each retry start over.
	ctx = context.WithoutCancel(ctx)
	update, err := f.durableUpdate(ctx, on, id)
	if err != nil || update.Status != journal.Closed {
		return err
	}
	if update.DryRun {
		return f.foldPreview(ctx, by, on, id)
	}
	saved, err := f.replayer.saved(ctx, on, id)
	if err != nil {
		return err
	}
	if saved.update.Status == journal.Folded {
		return f.tryFold(ctx, by, on, id) // Another request was first, and its commit may not be durable yet.
	}
	if update.Checkpoint != uuid.Nil {
		defer f.replayer.history.Sweep(ctx, on.ID)
	}
	if err := f.commit(ctx, by, saved, dropJournal); err != nil {
		return err
	}
	f.replayer.spool.Forget(id)
	return nil
}

// durableUpdate returns an update. If that is folded, so is it after any failover.
func (f *Finisher) durableUpdate(ctx context.Context, on lookup.Stack, id uuid.UUID) (journal.Update, error) {
	takeover := f.replayer.db.Takeover()
	update, err := journal.Get(ctx, f.replayer.db, on.ID, id)
	if err != nil || update.Status != journal.Folded {
		return update, err
	}
	return update, f.replayer.finder.FlushAt(ctx, takeover)
}

// SetAside ends a closed update that cannot be folded. Its version has the state from before it. What still opens of
// its journal is kept as a refused write, for a person to read, and its rows and checkpoint stay where they are.
func (f *Finisher) SetAside(ctx context.Context, by auth.Caller, on lookup.Stack, id uuid.UUID) error {
	return patience.Do(ctx, func() error { return f.trySetAside(ctx, by, on, id) })
}

func (f *Finisher) trySetAside(ctx context.Context, by auth.Caller, on lookup.Stack, id uuid.UUID) error {
	saved, err := f.replayer.saved(ctx, on, id)
	if errors.Is(err, fault.Transient) {
		return err
	}
	if !errors.Is(err, fault.Blocked) {
		return f.tryFold(ctx, by, on, id)
	}
	saved.state = nil
	saved.flags = []history.Flag{history.FlagJournalSetAside}
	return f.commit(ctx, by, saved, keepJournal)
}

// A journalFate says what a fold does with the update's journal.
type journalFate int

const (
	dropJournal journalFate = iota
	keepJournal
)

// A fold is a version whose objects are in the blobs. It holds nothing large.
type fold struct {
	version history.Version
	verdict guard.Verdict
	upload  *history.Upload
	fate    journalFate
	hasGap  bool
	// refused is the journal that was set aside, if any.
	refused *history.Version
}

// commit commits what an update saved, or the state before it if it saved nothing.
func (f *Finisher) commit(ctx context.Context, by auth.Caller, saved saved, fate journalFate) error {
	request := change.Request{Op: change.FoldUpdate, By: by, Stack: saved.stack, Update: saved.update.ID}
	prepared := fold{upload: f.replayer.history.NewUpload(saved.stack.Keys), fate: fate, hasGap: saved.hasGap}
	defer prepared.upload.Discard(ctx)
	if err := f.prepare(ctx, &prepared, saved); err != nil {
		return err
	}
	_, err := f.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		return prepared.decide(ctx, current)
	})
	return err
}

func (f *Finisher) prepare(ctx context.Context, prepared *fold, saved saved) error {
	if prepared.fate == keepJournal && len(saved.journal.Intact) > 0 {
		refused, payload, err := saved.asRefused()
		if err != nil {
			return err
		}
		prepared.refused = &refused
		if err := prepared.upload.Add(ctx, prepared.refused, payload); err != nil {
			return err
		}
	}
	version, payload, err := f.replayer.asVersion(ctx, saved)
	if err != nil {
		return err
	}
	prepared.version = version
	prepared.verdict, err = f.judge(ctx, saved)
	if err != nil {
		return err
	}
	// Nothing below uses saved, so its journal can be freed before the state is compressed.
	memory.Reclaim(saved.update.SentBytes)
	return prepared.upload.Add(ctx, &prepared.version, payload)
}

func (f fold) decide(ctx context.Context, current change.Current) (change.Change, error) {
	if current.Update.Status != journal.Closed {
		return change.Change{}, nil // Another attempt was first.
	}
	if f.version.State.Object == uuid.Nil {
		base, err := history.Get(ctx, current.Catalog, current.Keys, current.Row, current.Head.Number)
		if err != nil {
			return change.Change{}, err
		}
		if base.Damage != nil {
			return change.Change{}, base.Damage
		}
		f.version.State = base.State
	}
	edit := journal.Edit{Update: *current.Update}
	edit.Update.Status = journal.Folded
	if f.fate == dropJournal {
		edit.DropJournal = true
		edit.Release = edit.Update.Checkpoint
		edit.Update.Checkpoint = uuid.Nil
	}
	folded := change.Change{
		Next: &f.version, Verdict: f.verdict, Refused: f.refused, Upload: f.upload,
		Update: &edit, EndLock: change.Released,
	}
	if f.hasGap && current.Interrupted == nil {
		update := current.Update
		folded.Row = current.Clone()
		folded.Row.Interrupted = &stack.Interruption{
			Kind: string(update.Kind), User: update.User, StartedAt: update.StartedAt, ByFailover: true,
		}
	}
	return folded, nil
}

// foldPreview moves a preview's events to the blobs.
func (f *Finisher) foldPreview(ctx context.Context, by auth.Caller, on lookup.Stack, id uuid.UUID) error {
	events, err := f.replayer.sentEvents(ctx, on, id)
	if err != nil {
		return err
	}
	upload := f.replayer.history.NewUpload(on.Keys)
	defer upload.Discard(ctx)
	object, err := upload.AddObject(ctx, encryption.KindEvents, events.Text())
	if err != nil {
		return err
	}
	request := change.Request{Op: change.FoldPreview, By: by, Stack: on, Update: id}
	_, err = f.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		update := *current.Update
		if update.Status != journal.Closed {
			return change.Change{}, nil // Another attempt was first.
		}
		update.Status = journal.Folded
		update.Events = object
		return change.Change{Update: &journal.Edit{Update: update}, Upload: upload}, nil
	})
	return err
}
