package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/webhook"
	"github.com/statekeep/statekeep/locks"
)

// ReportOverdueLocks tells the webhooks, once, of each lock that has been held for longer than limit.
func (s *Service) ReportOverdueLocks(ctx context.Context, limit time.Duration) error {
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	overdue, err := locks.Unreported(ctx, s.db, now.Add(-limit))
	if err != nil {
		return err
	}
	for _, lock := range overdue {
		request := change.Request{Op: change.ReportLock, Stack: lookup.Stack{Row: stack.Row{ID: lock.Stack}}}
		if _, err := s.committer.Commit(ctx, request, reporting(lock.ID)); err != nil {
			return err
		}
	}
	return nil
}

func reporting(lockID string) change.Decision {
	return func(current change.Current) (change.Change, error) {
		if current.Lock == nil || current.Lock.ID != lockID || !current.Lock.ReportedAt.IsZero() {
			return change.Change{}, nil
		}
		lock := *current.Lock
		lock.ReportedAt = current.Now
		name := current.Name.String()
		return change.Change{Lock: &lock, Event: &webhook.Event{
			Type: webhook.LockOverdue, Data: webhook.Data{Kind: lock.Operation, User: lock.User, Since: lock.TakenAt},
			Text: fmt.Sprintf("%s has been locked by %s for %s. If that run is dead, run %s.", webhook.Quote(name),
				webhook.Quote(lock.User), lock.Age(current.Now), webhook.Quote("statekeep unlock "+name)),
		}}, nil
	}
}
