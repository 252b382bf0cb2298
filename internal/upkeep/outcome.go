package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/webhook"
)

var failures = map[audit.Action]struct {
	event webhook.Type
	noun  string
}{
	audit.BackUp: {webhook.BackupFailed, "A backup"},
	audit.Drill:  {webhook.DrillFailed, "A restore drill"},
	audit.Verify: {webhook.VerifyFailed, "A verify"},
}

// SaveOutcome audits an outcome, and tells the webhooks of a failure. A pass is remembered only if it was of the whole
// store.
func (s *Service) SaveOutcome(ctx context.Context, by Operator, o outcome.Outcome, wholeStore bool) error {
	// A run that was interrupted has failed too, so its context must not stop this.
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()

	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		saving := savingOutcome(by, o, store.Now)
		// A catalog of format 1 that is only being read has no place for a verdict.
		if (o.Verdict != outcome.Failed && !wholeStore) || s.db.HasFormat1View() {
			saving.Outcomes = nil
		}
		return saving, nil
	}
	_, err := s.committer.CommitStore(ctx, by.Caller(), change.SaveOutcome, decide)
	return err
}

func savingOutcome(by Operator, o outcome.Outcome, now time.Time) change.StoreChange {
	o.At = now
	o.File = audit.Storable(o.File)
	o.Detail = audit.Storable(o.Detail)
	saving := change.StoreChange{
		Outcomes: []outcome.Outcome{o}, Action: o.Action, Detail: string(o.Verdict) + ": " + o.Describe(),
	}
	switch o.Verdict {
	case outcome.Failed:
		saving.Event = failureEvent(by, o, "failed", o.Describe())
	case outcome.Overdue:
		saving.Event = failureEvent(by, o, "is overdue", o.Detail)
	case outcome.Passed, outcome.Unproven:
	}
	return saving
}

func failureEvent(by Operator, o outcome.Outcome, verb, detail string) *webhook.Event {
	failure := failures[o.Action]
	return &webhook.Event{
		Type: failure.event,
		Data: webhook.Data{
			User: by.User, Result: string(o.Verdict), File: o.File, Cause: string(o.Cause), Detail: o.Detail,
		},
		Text: fmt.Sprintf("%s of Statekeep %s: %s", failure.noun, verb, webhook.Quote(detail)),
	}
}

// ReportOverdueRuns tells the webhooks of a backup or a drill that is overdue, once until the next pass.
func (s *Service) ReportOverdueRuns(ctx context.Context) error {
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	// Nearly every look finds nothing, which shows without holding the store's row.
	for {
		if _, isDue, err := unreportedDelay(ctx, s.db, now); err != nil || !isDue {
			return err
		}
		decide := func(store change.CurrentStore) (change.StoreChange, error) {
			delay, isDue, err := unreportedDelay(ctx, store.Catalog, now)
			if err != nil || !isDue {
				return change.StoreChange{}, err
			}
			return savingOutcome(ServerOperator, delay, store.Now), nil
		}
		if _, err := s.committer.CommitStore(ctx, ServerOperator.Caller(), change.SaveOutcome, decide); err != nil {
			return err
		}
	}
}

func unreportedDelay(ctx context.Context, q catalog.Querier, now time.Time) (outcome.Outcome, bool, error) {
	statuses, err := outcome.ReadStatuses(ctx, q, now)
	for _, status := range statuses.All() {
		if !status.IsOverdue || status.IsReported {
			continue
		}
		delay := outcome.Outcome{Action: status.Action, Verdict: outcome.Overdue, Detail: status.Delay()}
		if last := cmp.Or(status.Failure, status.Unproven, status.Pass); last != nil {
			delay.File = last.File
			delay.Cause = last.Cause
		}
		return delay, true, nil
	}
	return outcome.Outcome{}, false, err
}
