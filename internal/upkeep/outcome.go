package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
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

	o.Detail = audit.Storable(o.Detail)
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		saved := change.StoreChange{Action: o.Action, Detail: o.Detail}
		if !o.Passed || wholeStore {
			saved.Outcomes = []outcome.Outcome{{Action: o.Action, Passed: o.Passed, At: store.Now, Detail: o.Detail}}
		}
		if !o.Passed {
			saved.Event = failureEvent(by, o)
		}
		return saved, nil
	}
	_, err := s.committer.CommitStore(ctx, by.Caller(), change.SaveOutcome, decide)
	return err
}

func failureEvent(by Operator, o outcome.Outcome) *webhook.Event {
	failure := failures[o.Action]
	return &webhook.Event{
		Type: failure.event, Data: webhook.Data{User: by.User, Detail: o.Detail},
		Text: fmt.Sprintf("%s of Statekeep failed: %s", failure.noun, webhook.Quote(o.Detail)),
	}
}
