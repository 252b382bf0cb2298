package updates

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/stacks"
)

// The CLI waits for each save that announces a change to the cloud. So an update that refreshes first, as
// `up --refresh` does, can be stopped between its refresh and its first create.

// screenBatch returns what to keep of a batch. If the verdict holds, the batch must be refused once that is saved.
func (l *Lease) screenBatch(ctx context.Context, batch pulumistate.Batch) (pulumistate.Batch, journal.Watch, verdict, error) {
	guard, watch := l.service.policy.Guard, l.update.Watch
	watch.Vanished += batch.Vanished()
	if guard.Mode != GuardHold || l.update.Kind == history.KindRefresh || watch.Vanished <= watch.Cleared || !batch.BeginsChange() {
		return batch, watch, verdict{}, nil
	}
	loss, err := l.service.lossOf(ctx, l.stack, l.update, watch.Vanished)
	if err == nil && guard.exceededBy(loss) {
		// Only a replay can leave out repeated entries, and those about what is not real.
		loss.Dropped, err = l.service.stacks.VanishedWith(ctx, l.stack, l.update.ID, batch)
	}
	if fault.IsDamage(err) {
		return batch, watch, verdict{}, nil // the fold will report it
	}
	v := guard.onRefresh(loss, l.update.Number-1)
	if v.holds {
		return batch.WithoutChanges(), watch, v, err
	}
	watch.Cleared = watch.Vanished
	return batch, watch, v, err
}

// screenCheckpoint is screenBatch for checkpoints, which do not say why a resource is gone. But up to the first that
// announces a change, nothing has been deleted.
func (l *Lease) screenCheckpoint(ctx context.Context, state *pulumistate.State) (*pulumistate.State, journal.Watch, verdict, error) {
	guard, watch := l.service.policy.Guard, l.update.Watch
	if guard.Mode == GuardOff || l.update.Kind == history.KindRefresh || watch.Counted || !state.HasPending() {
		return state, watch, verdict{}, nil
	}
	base, _, err := l.service.stacks.Load(ctx, l.stack, l.update.Number-1, stacks.Origin{})
	if fault.IsDamage(err) {
		return state, watch, verdict{}, nil
	} else if err != nil {
		return state, watch, verdict{}, err
	}
	unchanged, announces := state.WithoutChangesSince(base)
	if !announces {
		return state, watch, verdict{}, nil
	}
	loss := checkpoint.Lost(base.Inventory(nil), state.Inventory(nil))
	watch.Vanished, watch.Counted = loss.Dropped, true
	v := guard.onRefresh(loss, l.update.Number-1)
	if v.holds {
		state = unchanged
	}
	return state, watch, v, nil
}

// refusal is the answer to a save that was screened, and is nil unless the verdict holds.
func (l *Lease) refusal(v verdict) error {
	if !v.holds {
		return nil
	}
	return fault.Restricted.Errorf("This update was stopped. %s", stacks.ExplainHold(l.stack.Name, v.hold()))
}

// lossOf sets a number of vanished resources against the state that an update started from.
func (s *Service) lossOf(ctx context.Context, stack stacks.Stack, update journal.Update, vanished int) (checkpoint.Loss, error) {
	base, err := history.Get(ctx, s.db, stack.Keys, stack.Stack, update.Number-1)
	return checkpoint.Loss{Dropped: min(vanished, base.State.Real), Of: base.State.Real}, err
}

// judgeUpdate is the verdict on all that an update saved. What it deleted is no loss.
func (s *Service) judgeUpdate(ctx context.Context, saved stacks.Saved) (v verdict, err error) {
	var loss checkpoint.Loss
	update, stack := saved.Update, saved.Stack
	switch {
	case saved.State == nil:
	case update.Kind == history.KindResourceImport:
		return s.judgeEdit(ctx, stack, saved.State.Inventory(nil))
	case s.policy.Guard.Mode == GuardOff:
	case update.Kind == history.KindRefresh || (update.Checkpoints > 1 && !update.Watch.Counted):
		loss, _, err = s.lossSince(ctx, stack, update.Number-1, saved.State.Inventory(nil), checkpoint.Lost)
	case update.Checkpoints == 1 && !update.Watch.Counted && update.Result != history.Succeeded:
		// Under PULUMI_SKIP_CHECKPOINTS that is all that even a destroy sends, so it is no ground for a hold.
		loss, _, err = s.lossSince(ctx, stack, update.Number-1, saved.State.Inventory(nil), checkpoint.Lost)
		return s.policy.Guard.onEdit(loss, update.Number-1), err
	case update.Watch.Counted:
		loss, err = s.lossOf(ctx, stack, update, update.Watch.Vanished)
	case saved.Vanished > 0:
		loss, err = s.lossOf(ctx, stack, update, saved.Vanished)
	}
	return s.policy.Guard.onRefresh(loss, update.Number-1), ignore(err, fault.Missing)
}

// warningAfter returns what the CLI that made a version should be told about it, if anything.
func (s *Service) warningAfter(ctx context.Context, stack stacks.Stack, update journal.Update) (string, error) {
	version, _, err := history.ByID(ctx, s.db, stack.Keys, update.ID)
	if err != nil || version.Trip == nil {
		return "", err
	}
	status, err := s.stacks.StatusOf(ctx, stack.ID)
	if hold := status.Hold; hold != nil {
		return stacks.ExplainHold(stack.Name, *hold), err
	}
	return fmt.Sprintf("This run dropped %d of the %d resources of stack %s. If it had the wrong credentials, run `statekeep rollback %[3]s --to %[4]d`.",
		version.Trip.Dropped, version.Trip.Of, stack.Name, version.Trip.Pinned), err
}
