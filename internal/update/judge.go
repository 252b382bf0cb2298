package update

import (
	"context"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/guard"
)

// judge returns the guard's verdict on all that an update saved. What the update deleted on purpose is no loss.
func (f *Finisher) judge(ctx context.Context, saved saved) (guard.Verdict, error) {
	update, head := saved.update, saved.stack.Head
	if saved.state == nil {
		return guard.Harmless(head), nil
	}
	if update.Kind == history.KindResourceImport {
		return f.guard.Judge(ctx, saved.stack, guard.Edit, saved.state.Inventory(nil))
	}
	// Under PULUMI_SKIP_CHECKPOINTS even a destroy sends a single checkpoint, so its loss is no ground for a hold.
	mayBeDestroy := update.Kind != history.KindRefresh && update.Checkpoints.Requests() == 1 && !update.Watch.Counted
	if mayBeDestroy && update.Result == history.Succeeded {
		return guard.Harmless(head), nil
	}
	loss, err := f.lossOf(ctx, saved)
	if err != nil {
		return guard.Verdict{}, err
	}
	if mayBeDestroy {
		return f.guard.JudgeLoss(ctx, saved.stack, guard.Edit, loss)
	}
	return f.guard.JudgeLoss(ctx, saved.stack, guard.Refresh, loss)
}

func (f *Finisher) lossOf(ctx context.Context, saved saved) (checkpoint.Loss, error) {
	update, watch := saved.update, saved.update.Watch
	switch {
	case update.Kind == history.KindRefresh, update.Checkpoints > 0 && !watch.Counted:
		// The update began no change to the cloud, so whatever is gone has vanished.
		return f.guard.Lost(ctx, saved.stack, saved.state.Inventory(nil))
	case watch.Counted && watch.Vanished > 0:
		whole, err := f.guard.Lost(ctx, saved.stack, saved.state.Inventory(nil))
		return checkpoint.Loss{Dropped: min(watch.Vanished, whole.Of), Of: whole.Of, Sign: watch.Sign}, err
	}
	return saved.vanished, nil
}
