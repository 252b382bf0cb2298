package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
)

const (
	// firstRetry is longer than an attempt can take, so that a claim on a delivery outlasts it.
	firstRetry   = 30 * time.Second
	longestRetry = time.Hour
	giveUpAfter  = 3 * 24 * time.Hour
	// turn bounds how long a slow receiver keeps the others waiting.
	turn = 5 * time.Second
)

// A Delivery is an event that a hook has yet to get. Its JSON is stored format, in backups.
type Delivery struct {
	ID        uuid.UUID `json:"id"`
	Body      string    `json:"body"`
	Attempts  int       `json:"attempts"`
	CreatedAt time.Time `json:"createdAt"`
	DueAt     time.Time `json:"dueAt"`

	// Hook is set for a delivery that is yet to be queued.
	Hook uuid.UUID `json:"hook,omitzero"`
}

const selectDeliveries = `SELECT id, body, attempts, created_at, due_at FROM webhook_deliveries WHERE webhook_id = $1 `

func deliveryFields(d *Delivery) []any {
	return []any{&d.ID, &d.Body, &d.Attempts, &d.CreatedAt, &d.DueAt}
}

// Deliver sends what is due, to all receivers side by side. Any number of servers may call it at once. A receiver's
// failure is noted on its hook, and is no error.
func (s *Service) Deliver(ctx context.Context) error {
	hooks, err := findHooks(ctx, s.db, `NOT paused AND id IN (SELECT webhook_id FROM webhook_deliveries)`)
	if err != nil {
		return err
	}
	failures := make([]error, len(hooks))
	var senders sync.WaitGroup
	for i, hook := range hooks {
		senders.Go(func() { failures[i] = s.deliverForATurn(ctx, hook) })
	}
	senders.Wait()
	return errors.Join(failures...)
}

func (s *Service) deliverForATurn(ctx context.Context, hook Hook) error {
	began := time.Now()
	for time.Since(began) < turn {
		more, err := s.deliverNext(ctx, hook)
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func (s *Service) deliverNext(ctx context.Context, hook Hook) (more bool, _ error) {
	now, err := s.db.Now(ctx)
	if err != nil {
		return false, err
	}
	next, due, err := catalog.One(ctx, s.db, deliveryFields, selectDeliveries+`AND due_at <= $2
		AND NOT EXISTS (SELECT 1 FROM webhooks WHERE id = $1 AND rests_until > $2)
		ORDER BY due_at, id LIMIT 1`, hook.ID, now)
	if !due {
		return false, err
	}
	// A receiver must not hear of what a failover could still undo.
	if err := s.flush(ctx); err != nil {
		return false, err
	}
	claimed, err := s.claim(ctx, next, now)
	if err != nil || !claimed {
		return true, err
	}
	failure := s.send(ctx, hook, next)
	if failure != nil && ctx.Err() != nil {
		return false, ctx.Err()
	}
	if failure != nil {
		zerolog.Ctx(ctx).Warn().Str("webhook", hook.Name).Int("attempt", next.Attempts+1).Err(failure).
			Msg("a delivery failed")
	}
	ctx = context.WithoutCancel(ctx)
	return true, s.db.Write(ctx, func(tx *catalog.Tx) error { return noteAttempt(ctx, tx, hook, next, failure) })
}

// claim schedules the retry before the attempt. That keeps other servers off the delivery, and covers a crash.
func (s *Service) claim(ctx context.Context, d Delivery, now time.Time) (bool, error) {
	const mostDoublings = 10
	wait := min(firstRetry<<min(d.Attempts, mostDoublings), longestRetry)
	return s.db.Changed(ctx,
		`UPDATE webhook_deliveries SET attempts = attempts + 1, due_at = $3 WHERE id = $1 AND attempts = $2`,
		d.ID, d.Attempts, now.Add(wait))
}

// noteAttempt stores how an attempt went, and ends a delivery that has arrived or is too old.
func noteAttempt(ctx context.Context, tx *catalog.Tx, hook Hook, d Delivery, failure error) error {
	const dropDelivery = `DELETE FROM webhook_deliveries WHERE id = $1`
	if failure == nil {
		err := tx.Exec(ctx, `UPDATE webhooks SET delivered_at = $2, last_error = '' WHERE id = $1`, hook.ID, tx.Now)
		if err != nil {
			return err
		}
		return tx.Exec(ctx, dropDelivery, d.ID)
	}
	err := tx.Exec(ctx, `UPDATE webhooks SET last_error = $2 WHERE id = $1`, hook.ID, audit.Storable(failure.Error()))
	if err != nil {
		return err
	}
	if err := noteRest(ctx, tx, hook, d, failure); err != nil {
		return err
	}
	if tx.Now.Sub(d.CreatedAt) < giveUpAfter {
		return nil
	}
	if err := tx.Exec(ctx, dropDelivery, d.ID); err != nil {
		return err
	}
	return audit.Write(ctx, tx, audit.Entry{
		Actor: audit.Actor{User: "operator:server"}, Action: audit.DropDelivery,
		Detail: fmt.Sprintf("%s, an event of %s: %v", hook.Name, d.CreatedAt.Format(time.RFC3339), failure),
	})
}

// noteRest keeps all deliveries from a receiver that has asked for a rest. One that was only turned away for coming too
// soon is then the first again, so that a burst arrives in order. Any other may be at fault itself, and must not
// stand in the way of the rest.
func noteRest(ctx context.Context, tx *catalog.Tx, hook Hook, d Delivery, failure error) error {
	refused, isRefusal := errors.AsType[refusal](failure)
	if !isRefusal || refused.rest == 0 {
		return nil
	}
	err := tx.Exec(ctx, `UPDATE webhooks SET rests_until = $2 WHERE id = $1`, hook.ID, tx.Now.Add(refused.rest))
	if err != nil || refused.status != http.StatusTooManyRequests {
		return err
	}
	return tx.Exec(ctx, `UPDATE webhook_deliveries SET due_at = $2 WHERE id = $1`, d.ID, d.DueAt)
}

// OldestWaiting returns when the oldest event that should have been delivered was queued, or the zero time.
func OldestWaiting(ctx context.Context, q catalog.Querier) (time.Time, error) {
	oldest, _, err := catalog.Value[time.Time](ctx, q,
		`SELECT MIN(created_at) FROM webhook_deliveries WHERE webhook_id IN (SELECT id FROM webhooks WHERE NOT paused)`)
	return oldest, err
}
