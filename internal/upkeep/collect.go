package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stacks"
)

const (
	// DefaultGrace is the default of Collection.Grace.
	DefaultGrace = 7 * 24 * time.Hour
	previewLife  = 30 * 24 * time.Hour
	// reservationLife only spares an upload in progress from having to start again.
	reservationLife = 24 * time.Hour
)

// Collection says what to collect. The zero Retention keeps every version.
type Collection struct {
	history.Retention
	// Grace is how long blobs stay after nothing needs them, so that an older backup of the catalog stays usable.
	Grace  time.Duration
	DryRun bool
}

// CollectReport says what a collection removed, or in a dry run would remove.
type CollectReport struct {
	DryRun bool        `json:"dryRun"`
	Stacks []StackPlan `json:"stacks,omitempty"`
	// Objects and Bytes count the blobs that were past their grace period.
	Objects int   `json:"objects"`
	Bytes   int64 `json:"bytes"`
	// Unknown objects are never deleted.
	Unknown []string `json:"unknown,omitempty"`
}

// StackPlan is what one stack loses.
type StackPlan struct {
	Stack    string `json:"stack"`
	Purge    bool   `json:"purge,omitempty"`
	Versions []int  `json:"versions,omitempty"`
	Refused  int    `json:"refused,omitempty"`
	// Previews also counts updates that never started.
	Previews int `json:"previews,omitempty"`

	expired  []history.Outdated
	previews []uuid.UUID
}

// errNothingToDo rolls back a transaction whose plan has become empty.
var errNothingToDo = errors.New("nothing to do")

// Collect applies retention, and removes the blobs that nothing has needed for the grace period.
func (s *Service) Collect(ctx context.Context, by Operator, c Collection) (CollectReport, error) {
	report := CollectReport{DryRun: c.DryRun}
	if err := s.Ledger.Check(ctx); err != nil {
		return report, err
	}
	err := s.eachStack(ctx, by, "applying retention", func(stack catalog.Stack) error {
		plan, err := s.collectStack(ctx, by, c, stack)
		if err == nil && !plan.empty() {
			report.Stacks = append(report.Stacks, plan)
		}
		return err
	})
	if err == nil {
		err = s.collectBlobs(ctx, by, c, &report)
	}
	if err == nil {
		report.Unknown, err = s.unknownObjects(ctx)
	}
	if err != nil {
		return report, err
	}
	return report, s.record(ctx, by, audit.Collect, fmt.Sprintf("%d stacks, %d objects, dry run: %t", len(report.Stacks), report.Objects, c.DryRun))
}

func (p StackPlan) empty() bool { return !p.Purge && len(p.expired)+len(p.previews) == 0 }

func (c Collection) plan(ctx context.Context, q catalog.Querier, stack catalog.Stack, now time.Time) (plan StackPlan, err error) {
	plan.Stack = stack.Name.String()
	if plan.Purge = stack.Deleted() && len(stack.Pins) == 0 && c.Outlives(stack.DeletedAt, now); plan.Purge {
		return plan, nil
	}
	if plan.expired, err = c.Expired(ctx, q, stack, now); err != nil {
		return plan, err
	}
	for _, e := range plan.expired {
		if e.Refused {
			plan.Refused++
		} else if e.Number > 0 {
			plan.Versions = append(plan.Versions, e.Number)
		}
	}
	plan.previews, err = journal.Unversioned(ctx, q, stack.ID, now.Add(-previewLife))
	plan.Previews = len(plan.previews)
	return plan, err
}

func (s *Service) collectStack(ctx context.Context, by Operator, c Collection, stack catalog.Stack) (StackPlan, error) {
	now, err := s.DB.Now(ctx)
	if err != nil {
		return StackPlan{}, err
	}
	plan, err := c.plan(ctx, s.DB, stack, now)
	if err != nil || plan.empty() || c.DryRun {
		return plan, err
	}
	err = s.Ledger.Write(ctx, stack.ID, func(tx *catalog.StackTx, record *ledger.Record) (err error) {
		// Made again with the stack's row held, because a version may have been pinned or the stack undeleted.
		if plan, err = c.plan(ctx, tx, tx.Stack, now); err != nil {
			return err
		}
		return plan.carryOut(ctx, tx, by, record)
	})
	if errors.Is(err, errNothingToDo) {
		err = nil
	}
	return plan, err
}

func (p StackPlan) carryOut(ctx context.Context, tx *catalog.StackTx, by Operator, record *ledger.Record) error {
	if p.empty() {
		return errNothingToDo
	}
	if p.Purge {
		if err := history.Purge(ctx, tx, record); err != nil {
			return err
		}
		return audit.RecordChange(ctx, tx, by.Actor, audit.PurgeStack, "by retention")
	}
	updates := p.previews
	for _, e := range p.expired {
		updates = append(updates, e.ID)
	}
	for _, id := range updates {
		if err := journal.Forget(ctx, tx, id); err != nil {
			return err
		}
	}
	if err := history.Expire(ctx, tx, p.expired, record); err != nil {
		return err
	}
	// This record retires the one that told of a running update.
	status, err := stacks.ReadStatus(ctx, tx, tx.Stack.ID)
	if err != nil {
		return err
	}
	if u := status.Update; u != nil {
		record.Started = &ledger.StartedUpdate{ID: u.ID, Kind: string(u.Kind), User: u.User, At: u.StartedAt}
	}
	return audit.RecordChange(ctx, tx, by.Actor, audit.Collect, fmt.Sprintf("%d versions, %d refused writes, %d previews", len(p.Versions), p.Refused, p.Previews))
}

func (s *Service) collectBlobs(ctx context.Context, by Operator, c Collection, report *CollectReport) error {
	now, err := s.DB.Now(ctx)
	if err != nil {
		return err
	}
	garbage, err := history.FindGarbage(ctx, s.DB, now.Add(-c.Grace), now.Add(-reservationLife))
	if err != nil {
		return err
	}
	records, err := ledger.Retired(ctx, s.DB, now.Add(-c.Grace))
	if err != nil {
		return err
	}
	// The records that retired all this must be in the blobs before any of it leaves them.
	if err := s.Ledger.Tend(ctx); err != nil {
		return err
	}
	for i, object := range garbage {
		removed := c.DryRun
		if !c.DryRun {
			if removed, err = s.History.Remove(ctx, object); err != nil {
				return err
			}
		}
		if removed {
			report.Objects, report.Bytes = report.Objects+1, report.Bytes+object.Size
		}
		by.Advance("removing blobs", i+1, len(garbage))
	}
	for i := 0; err == nil && !c.DryRun && i < len(records); i++ {
		err = s.Ledger.Remove(ctx, records[i])
	}
	return err
}
