package update

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/states"
	"github.com/statekeep/statekeep/locks"
)

var errMixedModes = fault.Invalid.Errorf("an update saves either a journal or checkpoints, not both")

// Renew extends the lease, even an expired one that nobody has taken, and returns when it will expire.
func (l *Lease) Renew(ctx context.Context) (time.Time, error) {
	at, err := l.append(ctx, journal.AppendNothing(l.found.Update))
	return at.Add(locks.LeaseTime), err
}

// SaveEvents appends a batch of engine events.
func (l *Lease) SaveEvents(ctx context.Context, body states.Body) error {
	events, err := body()
	if err != nil {
		return err
	}
	if _, err := pulumistate.ParseEvents(events); err != nil {
		return err
	}
	_, err = l.append(ctx, journal.AppendEvents(l.found.Stack.Keys, l.found.Update, events))
	return err
}

// SaveJournal appends a batch to the journal, in one commit whatever the size of the state.
func (l *Lease) SaveJournal(ctx context.Context, body states.Body) error {
	update := l.found.Update
	if update.JournalVersion == 0 {
		return fault.Invalid.Errorf("update %s did not agree on a journal when it started", update.ID)
	}
	entries, err := body()
	if err != nil {
		return err
	}
	batch, err := pulumistate.ParseBatch(entries, update.JournalVersion)
	if err != nil {
		return err
	}
	// Some CLIs send batches side by side, and then one may change what the guard has seen before another is saved.
	verdict, err := change.Retry(ctx, func() (guard.Verdict, error) { return l.saveBatch(ctx, batch) })
	if err != nil {
		return err
	}
	if verdict.Holds {
		return l.errStopped(verdict)
	}
	return nil
}

func (l *Lease) saveBatch(ctx context.Context, batch pulumistate.Batch) (guard.Verdict, error) {
	if l.found.Update.Checkpoint != uuid.Nil {
		return guard.Verdict{}, errMixedModes
	}
	watch, verdict, err := l.screenBatch(ctx, batch)
	if err != nil {
		return guard.Verdict{}, err
	}
	if verdict.Holds {
		batch = batch.WithoutChanges()
	}
	if failpoint.Active(failpoint.DropJournalBatch) {
		return verdict, nil
	}
	if l.found.Unlisted {
		if err := l.service.committer.Enter(ctx); err != nil {
			return guard.Verdict{}, err
		}
	}
	_, err = l.append(ctx, journal.AppendEntries(l.found.Stack.Keys, l.found.Update, batch.Text(), watch))
	return verdict, err
}

// append counts as a heartbeat, and returns its time. If the fence stops it, it reads the lease again to find out why.
func (l *Lease) append(ctx context.Context, a journal.Append) (time.Time, error) {
	result, err := l.service.committer.Append(ctx, a)
	if err != nil || result.Passed {
		return result.At, err
	}
	found, err := l.service.finder.FindLease(ctx, l.found.Stack.Name, l.found.Update.ID)
	if err != nil {
		return time.Time{}, err
	}
	if err := l.service.checkLease(ctx, found); err != nil {
		return time.Time{}, err
	}
	l.found = found
	return time.Time{}, change.ErrChanged
}

// screenBatch returns what the guard has seen with one more batch, and its verdict so far.
//
// The CLI waits for each batch that begins a change to the cloud. So an update that refreshes first, as `up --refresh`
// does, can be stopped between its refresh and its first create.
func (l *Lease) screenBatch(ctx context.Context, batch pulumistate.Batch) (journal.Watch, guard.Verdict, error) {
	update := l.found.Update
	watch := update.Watch
	watch.Vanished += batch.Vanished()
	if update.Kind == history.KindRefresh || watch.Vanished <= watch.Cleared || !batch.BeginsChange() {
		return watch, guard.Verdict{}, nil
	}
	// Only a replay can leave out repeated entries, and entries about what is in no cloud.
	loss, err := l.service.replayer.vanishedWith(ctx, l.found.Stack, update.ID, batch)
	if fault.IsDamage(err) {
		return watch, guard.Verdict{}, nil // The fold will report the damage.
	}
	if err != nil {
		return watch, guard.Verdict{}, err
	}
	verdict, err := l.service.guard.JudgeLoss(ctx, l.found.Stack, guard.Refresh, loss)
	if !verdict.Holds {
		watch.Cleared = watch.Vanished
	}
	return watch, verdict, err
}
