package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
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

	// borrowers says which stacks lend their keys to others.
	borrowers map[uuid.UUID]stack.Name
}

// CollectReport says what a collection removed, or in a dry run would remove.
type CollectReport struct {
	DryRun bool        `json:"dryRun"`
	Stacks []StackPlan `json:"stacks,omitempty"`
	// MovedStacks had something to lose, and were left alone because a migration has taken them to another store.
	MovedStacks []string `json:"movedStacks,omitempty"`
	// KeptStacks were deleted long enough ago to go, and stay for their resources, pins or keys.
	KeptStacks []string `json:"keptStacks,omitempty"`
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
}

// Collect applies retention, and removes the blobs that nothing has needed for the grace period.
func (s *Service) Collect(ctx context.Context, by Operator, c Collection) (CollectReport, error) {
	report := CollectReport{DryRun: c.DryRun}
	if err := s.ledger.CheckWithWatermarks(ctx); err != nil {
		return report, err
	}
	if c.For > 0 {
		var err error
		c.borrowers, err = s.states.Borrowers(ctx)
		if err != nil {
			return report, err
		}
	}
	collected, err := s.eachStack(ctx, by, "applying retention", func(row stack.Row) error {
		return s.collectStack(ctx, by, c, row, &report)
	})
	report.MovedStacks = collected.moved
	if err != nil {
		return report, err
	}
	if err := s.collectBlobs(ctx, by, c, &report); err != nil {
		return report, err
	}
	report.Unknown, err = s.unknownObjects(ctx)
	if err != nil {
		return report, err
	}
	detail := fmt.Sprintf("%d stacks, %d objects, dry run: %t", len(report.Stacks), report.Objects, c.DryRun)
	return report, s.audit(ctx, by, audit.Collect, detail)
}

func (s *Service) collectStack(ctx context.Context, by Operator, c Collection, row stack.Row, r *CollectReport) error {
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	if c.isDue(row, now) && c.isPrecious(row) {
		r.KeptStacks = append(r.KeptStacks, row.Name.String())
	}
	// Most stacks lose nothing, which shows without holding their rows.
	planned, err := c.decide(ctx, s.db, row, now)
	if err != nil || planned.IsZero() {
		return err
	}
	if c.DryRun {
		if err := registry.CheckNotMoved(ctx, s.db, row.Name); err != nil {
			return err
		}
		r.Stacks = append(r.Stacks, planOf(row, planned))
		return nil
	}
	// A version may have been pinned since, or the stack undeleted.
	decide := func(current change.Current) (change.Change, error) {
		return c.decide(ctx, current.Catalog, current.Row, now)
	}
	result, err := s.committer.Commit(ctx, by.request(change.Collect, row), decide)
	if result.Changed {
		r.Stacks = append(r.Stacks, planOf(result.Before.Row, result.Change))
	}
	return err
}

func (c Collection) isDue(row stack.Row, now time.Time) bool {
	return row.Deleted() && c.Outlives(row.DeletedAt, now)
}

// isPrecious reports whether a deleted stack has something that cannot be had elsewhere.
func (c Collection) isPrecious(row stack.Row) bool {
	_, lendsKey := c.borrowers[row.ID]
	return len(row.Pins) > 0 || row.Head.MayHaveResources() || lendsKey
}

// decide returns the change that retention makes to a stack.
func (c Collection) decide(
	ctx context.Context, q catalog.Querier, row stack.Row, now time.Time,
) (change.Change, error) {
	if c.isDue(row, now) && !c.isPrecious(row) {
		return change.Change{Purge: true, Action: audit.PurgeStack, Detail: "by retention"}, nil
	}
	outdated, err := c.Outdated(ctx, q, row, now)
	if err != nil {
		return change.Change{}, err
	}
	previews, err := journal.Unversioned(ctx, q, row.ID, now.Add(-previewLife))
	if err != nil || len(outdated)+len(previews) == 0 {
		return change.Change{}, err
	}
	decided := change.Change{Retention: &change.Retention{Outdated: outdated}, Forget: previews}
	plan := planOf(row, decided)
	decided.Detail = fmt.Sprintf("%d versions, %d refused writes, %d previews",
		len(plan.Versions), plan.Refused, plan.Previews)
	return decided, nil
}

func planOf(row stack.Row, decided change.Change) StackPlan {
	plan := StackPlan{Stack: row.Name.String(), Purge: decided.Purge, Previews: len(decided.Forget)}
	if decided.Retention == nil {
		return plan
	}
	for _, outdated := range decided.Retention.Outdated {
		if outdated.Refused {
			plan.Refused++
		} else if outdated.Number > 0 {
			plan.Versions = append(plan.Versions, outdated.Number)
		}
	}
	return plan
}
