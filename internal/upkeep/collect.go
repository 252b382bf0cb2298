package upkeep

import (
	"context"
	"fmt"
	"sync"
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

// Collection says what to collect.
type Collection struct {
	// Retention is for the stacks that no standing rule gives one. The zero value keeps every version.
	stack.Retention
	// Grace is how long blobs stay after nothing needs them, so that an older backup of the catalog stays usable.
	Grace time.Duration
	// KeepReads is how long the audit entries of reads stay. With 0 they all do.
	KeepReads time.Duration
	DryRun    bool

	rules stack.StandingRules
	only  stack.Pattern
	// byRulesOnly is for a run that no person watches. It leaves alone the stacks that have no rule, and those in
	// doubt, which may have been restored for the sake of an old version.
	byRulesOnly bool
	// borrowers says which stacks lend their keys to others.
	borrowers func() (map[uuid.UUID]stack.Name, error)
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
	// AuditEntries counts those of reads.
	AuditEntries int `json:"auditEntries,omitempty"`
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

func (r *CollectReport) summary() string {
	return fmt.Sprintf("%d stacks, %d objects, %d audit entries of reads, dry run: %t",
		len(r.Stacks), r.Objects, r.AuditEntries, r.DryRun)
}

// Collect applies retention, and removes the blobs that nothing has needed for the grace period.
func (s *Service) Collect(ctx context.Context, by Operator, c Collection) (CollectReport, error) {
	report := CollectReport{DryRun: c.DryRun}
	if err := s.collectHistory(ctx, by, c, &report); err != nil {
		return report, err
	}
	if err := s.collectReads(ctx, c, &report); err != nil {
		return report, err
	}
	var err error
	report.Unknown, err = s.unknownObjects(ctx)
	if err != nil {
		return report, err
	}
	return report, s.audit(ctx, by, audit.Collect, report.summary())
}

func (s *Service) collectHistory(ctx context.Context, by Operator, c Collection, report *CollectReport) (err error) {
	if err := s.ledger.CheckWithWatermarks(ctx); err != nil {
		return err
	}
	c.rules, err = registry.StandingRules(ctx, s.db)
	if err != nil {
		return err
	}
	if err := s.collectStacks(ctx, by, c, report); err != nil {
		return err
	}
	return s.collectBlobs(ctx, by, c, report)
}

func (s *Service) collectReads(ctx context.Context, c Collection, report *CollectReport) error {
	if c.KeepReads == 0 {
		return nil
	}
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	before := now.Add(-c.KeepReads)
	report.AuditEntries, err = audit.CountReads(ctx, s.db, before)
	if err != nil || c.DryRun {
		return err
	}
	return audit.RemoveReads(ctx, s.db, before)
}

func (s *Service) collectStacks(ctx context.Context, by Operator, c Collection, report *CollectReport) error {
	c.borrowers = sync.OnceValues(func() (map[uuid.UUID]stack.Name, error) { return s.states.Borrowers(ctx) })
	collected, err := s.eachStack(ctx, by, "applying retention", func(row stack.Row) error {
		return s.collectStack(ctx, by, c, row, report)
	})
	report.MovedStacks = collected.moved
	return err
}

func (s *Service) collectStack(ctx context.Context, by Operator, c Collection, row stack.Row, r *CollectReport) error {
	if c.passesOver(row) {
		return nil
	}
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	mayPurge := false
	if c.isDue(row, now) {
		borrowers, err := c.borrowers()
		if err != nil {
			return err
		}
		_, lendsKey := borrowers[row.ID]
		mayPurge = !lendsKey && !isPrecious(row)
		if !mayPurge {
			r.KeptStacks = append(r.KeptStacks, row.Name.String())
		}
	}
	// Most stacks lose nothing, which shows without holding their rows.
	planned, err := c.decide(ctx, s.db, row, now, mayPurge)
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
	// A version may have been pinned since, the stack undeleted, or a rule changed.
	decide := func(current change.Current) (change.Change, error) {
		c.rules = current.Rules
		return c.decide(ctx, current.Catalog, current.Row, now, mayPurge)
	}
	result, err := s.committer.Commit(ctx, by.request(change.Collect, row), decide)
	if result.Changed {
		r.Stacks = append(r.Stacks, planOf(result.Before.Row, result.Change))
	}
	return err
}

func (c Collection) passesOver(row stack.Row) bool {
	isUnruled := len(c.rules.Retentions(row.Name)) == 0
	return !c.only.Matches(row.Name) || (c.byRulesOnly && (isUnruled || !row.Doubt.IsZero()))
}

func (c Collection) retentionsOf(row stack.Row) stack.Retentions {
	if ruled := c.rules.Retentions(row.Name); len(ruled) > 0 {
		return ruled
	}
	return stack.Retentions{c.Retention}
}

func (c Collection) isDue(row stack.Row, now time.Time) bool {
	return row.Deleted() && c.retentionsOf(row).Outlive(row.DeletedAt, now)
}

// isPrecious reports whether a deleted stack has something that cannot be had elsewhere.
func isPrecious(row stack.Row) bool { return len(row.Pins) > 0 || row.Head.MayHaveResources() }

// decide returns the change that retention makes to a stack.
func (c Collection) decide(
	ctx context.Context, q catalog.Querier, row stack.Row, now time.Time, mayPurge bool,
) (change.Change, error) {
	if mayPurge && c.isDue(row, now) && !isPrecious(row) {
		return change.Change{Purge: true, Action: audit.PurgeStack, Detail: "by retention"}, nil
	}
	outdated, err := history.FindOutdated(ctx, q, row, c.retentionsOf(row), now)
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
