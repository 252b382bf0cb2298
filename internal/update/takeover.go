package update

import (
	"context"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
)

// FindFree authorises op, and returns a stack of either tool that is not locked. It first takes an expired lease, and
// folds a closed update. Run it with the commit of op inside [change.Retry].
func (f *Finisher) FindFree(
	ctx context.Context, caller auth.Caller, op change.Op, ref lookup.Ref,
) (lookup.Stack, error) {
	for {
		found, err := f.replayer.finder.Find(ctx, caller, op.Action(), ref)
		if err != nil {
			return lookup.Stack{}, err
		}
		// A writer that will be refused anyway must not end anyone's update.
		if err := change.CheckRestrictions(ctx, op, found); err != nil {
			return lookup.Stack{}, err
		}
		if found.Lock == nil {
			return found, nil
		}
		if err := f.takeOver(ctx, caller, found); err != nil {
			return lookup.Stack{}, err
		}
	}
}

// takeOver frees a locked stack, or says who is in the way.
func (f *Finisher) takeOver(ctx context.Context, caller auth.Caller, locked lookup.Stack) error {
	db := f.replayer.db
	update, err := locked.LockingUpdate(ctx, db)
	if err != nil {
		return err
	}
	if update == nil {
		now, err := db.Now(ctx)
		if err != nil {
			return err
		}
		return locked.ErrLocked(now)
	}
	request := change.Request{Op: change.ExpireUpdate, By: caller, Stack: locked, Update: update.ID}
	_, err = f.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		if current.Update.Status != journal.Running {
			return change.Change{}, nil
		}
		expired := Closing(*current.Update, history.Expired, current.Now)
		expired.Action = audit.ExpireUpdate
		return expired, nil
	})
	if err != nil {
		return err
	}
	return f.Fold(ctx, caller, locked, update.ID)
}
