package update

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/spool"
	"github.com/statekeep/statekeep/internal/states"
)

// A Replayer works out, in memory, the state that an unfolded update has reached. The use cases that call it have
// authorised the read.
type Replayer struct {
	db      *catalog.DB
	history *history.History
	finder  *lookup.Finder
	states  *states.Reader
	spool   *spool.Spool
}

// NewReplayer returns the replayer.
func NewReplayer(
	db *catalog.DB, history *history.History, finder *lookup.Finder, states *states.Reader, spool *spool.Spool,
) *Replayer {
	return &Replayer{db: db, history: history, finder: finder, states: states, spool: spool}
}

// saved is what a real update has saved so far.
type saved struct {
	// stack has the update's base as its head, unless the update is folded.
	stack   lookup.Stack
	update  journal.Update
	request journal.Request
	journal journal.Batches

	// state is nil if the update has saved nothing, or is folded.
	state   *pulumistate.State
	content history.Content
	flags   []history.Flag
	// vanished is the loss of the resources that, by the journal, a refresh did not find.
	vanished checkpoint.Loss
	// hasGap is set if a failover may have lost part of the journal.
	hasGap bool
}

// saved returns what an update has saved. If damage prevents that, the error is [fault.Blocked], and the result holds
// all but the state.
func (r *Replayer) saved(ctx context.Context, on lookup.Stack, id uuid.UUID) (saved, error) {
	var missing uuid.UUID
	for {
		s, err := r.readAndRebuild(ctx, on, id)
		// The next checkpoint or the fold deletes a checkpoint's object. A missing object is damage only if the
		// update's row still names it.
		if errors.Is(err, fault.Missing) && s.update.Checkpoint != missing {
			missing = s.update.Checkpoint
			continue
		}
		if fault.IsDamage(err) {
			return s, fault.Blocked.Errorf(
				"update %d of stack %[2]s cannot be turned into a state: %[3]s. All that it "+
					"saved is kept. Repair the store, or go on from the state before it: "+
					"statekeep unlock %[2]s --set-aside-journal", s.update.Number, on.Name, fault.Message(err))
		}
		return s, err
	}
}

func (r *Replayer) readAndRebuild(ctx context.Context, on lookup.Stack, id uuid.UUID) (saved, error) {
	update, err := journal.Get(ctx, r.db, on.ID, id)
	if err != nil {
		return saved{stack: on}, err
	}
	silent, err := r.silentServers(ctx, update)
	if err != nil {
		return saved{stack: on}, err
	}
	s, err := r.read(ctx, on, update)
	if err != nil || s.update.Status == journal.Folded {
		return s, err
	}
	lacksAServer, err := r.mayHaveGap(ctx, silent, s.journal)
	if err != nil {
		return s, err
	}
	s.hasGap = s.hasGap || lacksAServer
	if s.hasGap {
		s.flags = []history.Flag{history.FlagJournalGap}
	}
	switch {
	case s.update.Checkpoint != uuid.Nil:
		s.state, err = r.readCheckpoint(ctx, s.stack, s.update.Checkpoint)
	case len(s.journal.Intact) > 0:
		err = r.replay(ctx, &s)
	}
	if err != nil || s.state == nil {
		return s, err
	}
	s.content, err = r.states.Describe(ctx, s.stack.Row, s.state, s.origin(), uuid.Nil)
	return s, err
}

func (s saved) origin() states.Origin { return states.Origin{URL: s.request.Origin} }

// vanishedWith returns what has vanished from an update, with one more batch.
func (r *Replayer) vanishedWith(
	ctx context.Context, on lookup.Stack, id uuid.UUID, batch pulumistate.Batch,
) (checkpoint.Loss, error) {
	update, err := journal.Get(ctx, r.db, on.ID, id)
	if err != nil {
		return checkpoint.Loss{}, err
	}
	s, err := r.read(ctx, on, update)
	if err != nil || s.update.Status == journal.Folded {
		return checkpoint.Loss{}, err
	}
	s.journal.Intact = append(s.journal.Intact, batch.Text())
	err = r.replay(ctx, &s)
	return s.vanished, err
}

// read returns what the catalog has of an update at one moment, with the batches that only the blobs have.
func (r *Replayer) read(ctx context.Context, on lookup.Stack, update journal.Update) (saved, error) {
	id := update.ID
	if err := r.awaitMemory(ctx, on, update); err != nil {
		return saved{stack: on}, err
	}
	spooled, err := r.spooled(ctx, update)
	if err != nil {
		return saved{stack: on}, err
	}
	return catalog.InSnapshot(ctx, r.db, func(q catalog.Querier) (s saved, err error) {
		s.stack, err = on.Reread(ctx, q)
		if err != nil {
			return s, err
		}
		s.update, err = journal.Get(ctx, q, on.ID, id)
		if err != nil || s.update.Status == journal.Folded {
			return s, err
		}
		if len(s.update.Crossings) != len(update.Crossings) {
			return s, ledger.ErrTakenOver
		}
		s.hasGap = spooled.Damaged
		s.journal, err = journal.Entries(ctx, q, on.Keys, s.update, spooled.Batches)
		if err != nil {
			return s, err
		}
		s.request, err = journal.GetRequest(ctx, q, on.Keys, id)
		if err != nil {
			return s, err
		}
		return s, s.journal.Damage
	})
}

// awaitMemory waits for the memory to open an update's journal and events, which nothing may do inside a snapshot. It
// asks for the journal's base at the same time, so as not to wait for that with the journal open.
func (r *Replayer) awaitMemory(ctx context.Context, on lookup.Stack, update journal.Update) error {
	if update.Status == journal.Folded {
		return nil
	}
	if update.Batches == 0 {
		return memory.Await(ctx, update.SentBytes)
	}
	base, _, err := history.Newest(ctx, r.db, on.Keys, update.Number-1)
	if err != nil {
		return err
	}
	return memory.Await(ctx, update.SentBytes+base.State.Size)
}

func (r *Replayer) readCheckpoint(ctx context.Context, on lookup.Stack, object uuid.UUID) (*pulumistate.State, error) {
	text, err := r.history.ReadObject(ctx, on.Keys, encryption.KindState, object)
	if err != nil {
		return nil, err
	}
	state, err := pulumistate.ParseStored(text)
	if err != nil {
		return nil, states.AsDamage(err)
	}
	return state, nil
}

func (r *Replayer) replay(ctx context.Context, s *saved) error {
	base, _, err := r.states.Pulumi(ctx, s.stack, s.update.Number-1, s.origin())
	if err != nil {
		return err
	}
	stamp := pulumistate.Stamp{
		Time:       cmp.Or(s.update.EndedAt, s.update.StartedAt),
		CLIVersion: s.request.Program.CLIVersion(),
	}
	replayed, err := pulumistate.Replay(base, s.journal.Intact, stamp)
	if err != nil {
		return fault.Corrupt.Errorf("%v", err)
	}
	s.state = replayed.State
	s.vanished = replayed.Vanished
	reordered := false
	if replayed.Holes {
		s.state, reordered = s.state.Reordered()
	}
	if reordered || replayed.Dangling > 0 {
		s.flags = []history.Flag{history.FlagJournalGap}
	}
	return nil
}

// sentEvents returns the events of an update that is not folded yet. It passes over damaged batches: a log is no reason
// to hold up a state.
func (r *Replayer) sentEvents(ctx context.Context, on lookup.Stack, id uuid.UUID) (pulumistate.Events, error) {
	update, err := journal.Get(ctx, r.db, on.ID, id)
	if err != nil {
		return pulumistate.Events{}, err
	}
	if err := r.awaitMemory(ctx, on, update); err != nil {
		return pulumistate.Events{}, err
	}
	batches, err := journal.Events(ctx, r.db, on.Keys, id)
	if err != nil {
		return pulumistate.Events{}, err
	}
	if batches.Damage != nil {
		zerolog.Ctx(ctx).Error().Err(batches.Damage).Stringer("update", id).Msg("some of the update's events are lost")
	}
	return pulumistate.ParseEvents(batches.Intact...)
}
