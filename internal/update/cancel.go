package update

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
)

// Closing returns the change that ends an update's writes. It is zero for an update that is not running.
func Closing(update journal.Update, result history.Result, now time.Time) change.Change {
	if update.Status != journal.Running {
		return change.Change{}
	}
	return change.Change{
		Update: &journal.Edit{Update: update.Close(result, now)},
		Detail: fmt.Sprintf("%s %s", update.ID, result),
	}
}

// Cancel ends an update and keeps all that it saved. Its CLI finds out at its next write.
func (s *Service) Cancel(ctx context.Context, caller auth.Caller, name stack.Name, id uuid.UUID) error {
	found, err := s.finder.Find(ctx, caller, audit.CancelUpdate, lookup.Pulumi(name))
	if err != nil {
		return err
	}
	version, _, err := history.ByID(ctx, s.db, found.Keys, id)
	if err != nil {
		return err
	}
	if version.Result == history.Succeeded || version.Result == history.Failed {
		return fault.Conflict.Errorf("there is nothing to cancel: %s of stack %s has already %s",
			version, name, version.Result)
	}
	request := change.Request{Op: change.CancelUpdate, By: caller, Stack: found, Update: id}
	_, err = s.committer.Commit(ctx, request, func(current change.Current) (change.Change, error) {
		if current.Update.Status == journal.Created {
			return change.Change{}, fault.Conflict.Errorf("there is nothing to cancel: update %s never started", id)
		}
		return Closing(*current.Update, history.Cancelled, current.Now), nil
	})
	if err != nil {
		return err
	}
	return s.finisher.Fold(ctx, caller, found, id)
}
