package update

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
)

// judge returns the guard's verdict on all that an update saved. What the update deleted on purpose is no loss.
func (f *Finisher) judge(ctx context.Context, saved saved) (guard.Verdict, error) {
	update, head := saved.update, saved.stack.Head
	if saved.state != nil && update.Kind == history.KindResourceImport {
		return f.guard.Judge(ctx, saved.stack, saved.state.Inventory(nil))
	}
	if saved.state == nil || f.guard.Mode == guard.Off {
		return guard.Harmless(head), nil
	}
	// Under PULUMI_SKIP_CHECKPOINTS even a destroy sends a single checkpoint, so its loss is no ground for a hold.
	mayBeDestroy := update.Kind != history.KindRefresh && update.Checkpoints.Requests() == 1 && !update.Watch.Counted
	if mayBeDestroy && update.Result == history.Succeeded {
		return guard.Harmless(head), nil
	}
	loss, err := f.lossOf(ctx, saved)
	if err != nil && !errors.Is(err, fault.Missing) {
		return guard.Verdict{}, err
	}
	if mayBeDestroy {
		return f.guard.OnEdit(head, loss), nil
	}
	return f.guard.OnRefresh(head, loss), nil
}

func (f *Finisher) lossOf(ctx context.Context, saved saved) (checkpoint.Loss, error) {
	update := saved.update
	switch {
	case update.Kind == history.KindRefresh, update.Checkpoints > 0 && !update.Watch.Counted:
		// The update began no change to the cloud, so whatever is gone has vanished.
		return f.guard.Lost(ctx, saved.stack, saved.state.Inventory(nil))
	case update.Watch.Counted:
		return f.replayer.lossOf(ctx, saved.stack, update, update.Watch.Vanished)
	case saved.vanished > 0:
		return f.replayer.lossOf(ctx, saved.stack, update, saved.vanished)
	}
	return checkpoint.Loss{}, nil
}

// lossOf sets a number of vanished resources against the state that an update started from.
func (r *Replayer) lossOf(
	ctx context.Context, on lookup.Stack, update journal.Update, vanished int,
) (checkpoint.Loss, error) {
	base, err := r.states.Version(ctx, on, update.Number-1)
	return checkpoint.Loss{Dropped: min(vanished, base.State.Real), Of: base.State.Real}, err
}
