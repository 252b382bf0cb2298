package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// VerifyReport says what was checked, and what is wrong.
type VerifyReport struct {
	Stacks   int `json:"stacks"`
	Versions int `json:"versions"`
	Secrets  int `json:"secrets"`
	// Findings has an entry for each stack with damage or a warning.
	Findings []StackFindings `json:"findings,omitempty"`
	// DamagedRecords are missing from the blobs or corrupt there. A recovery writes a snapshot in their place.
	DamagedRecords []string `json:"damagedRecords,omitempty"`
}

// StackFindings is what is wrong with one stack.
type StackFindings struct {
	Stack   string   `json:"stack"`
	Deleted bool     `json:"deleted,omitempty"`
	Damage  []string `json:"damage,omitempty"`
	// Warnings are about earlier versions that are stored intact, and were unsound when they were written.
	Warnings []string `json:"warnings,omitempty"`
	// LastGood is the newest version that passed every check, or 0 if none did.
	LastGood int `json:"lastGood"`
}

// Damaged reports whether anything needs repair.
func (r VerifyReport) Damaged() bool {
	hasDamage := func(f StackFindings) bool { return len(f.Damage) > 0 }
	return len(r.DamagedRecords) > 0 || slices.ContainsFunc(r.Findings, hasDamage)
}

// Verify opens everything in the store. Damage goes in the report; an error means that it could not be checked.
func (s *Service) Verify(ctx context.Context, by Operator) (VerifyReport, error) {
	return s.VerifyOnly(ctx, by, stack.Pattern{})
}

// VerifyOnly is Verify for some of the stacks.
func (s *Service) VerifyOnly(ctx context.Context, by Operator, pattern stack.Pattern) (VerifyReport, error) {
	report, failure := s.verify(ctx, by, pattern)
	o := outcome.Outcome{Action: audit.Verify, Verdict: outcome.Failed}
	switch {
	case failure != nil:
		o.Cause = outcome.CauseOf(failure)
		o.Detail = "it could not finish: " + fault.Message(failure)
	case report.Damaged():
		o.Cause = outcome.Damaged
		o.Detail = fmt.Sprintf("it found damage among %d versions", report.Versions)
	default:
		o.Verdict = outcome.Passed
		o.Detail = fmt.Sprintf("%d versions are intact", report.Versions)
	}
	err := s.SaveOutcome(ctx, by, o, pattern.All())
	if failure != nil {
		return report, failure
	}
	return report, err
}

func (s *Service) verify(ctx context.Context, by Operator, pattern stack.Pattern) (VerifyReport, error) {
	var report VerifyReport
	if err := s.ledger.CheckWithWatermarks(ctx); err != nil && !errors.Is(err, ledger.ErrBlobsBehind) {
		return report, err
	}
	if err := s.verifyStacks(ctx, by, pattern, &report); err != nil {
		return report, err
	}
	var err error
	report.DamagedRecords, err = s.ledger.Verify(ctx)
	return report, err
}

// verifyStacks checks stacks side by side, since many have too few versions to keep the blobs busy.
func (s *Service) verifyStacks(ctx context.Context, by Operator, pattern stack.Pattern, report *VerifyReport) error {
	rows, err := registry.All(ctx, s.db)
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row stack.Row) bool { return !pattern.Matches(row.Name) })
	reports := make([]VerifyReport, len(rows))
	room := semaphore.NewWeighted(checkingRoom)
	var mutex sync.Mutex
	done := 0
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(stacksAtOnce)
	for i, row := range rows {
		checks.Go(func() error {
			err := s.verifyStack(ctx, row, room, &reports[i])
			if err != nil && !errors.Is(err, fault.Gone) { // A stack may be purged meanwhile.
				return fault.Within(err, "stack %s", row.Name)
			}
			mutex.Lock()
			defer mutex.Unlock()
			done++
			by.Advance("verifying", done, len(rows))
			return nil
		})
	}
	err = checks.Wait()
	for _, one := range reports {
		report.Stacks += one.Stacks
		report.Versions += one.Versions
		report.Secrets += one.Secrets
		report.Findings = append(report.Findings, one.Findings...)
	}
	return err
}

func (s *Service) verifyStack(
	ctx context.Context, listed stack.Row, room *semaphore.Weighted, report *VerifyReport,
) error {
	findings := StackFindings{Stack: listed.Name.String(), Deleted: listed.Deleted()}
	h, err := s.readHistory(ctx, listed.ID)
	if fault.IsDamage(err) {
		findings.Damage = []string{"every version: " + fault.Message(err)}
		report.add(findings)
		return nil
	}
	if err != nil {
		return err
	}
	conditions, err := s.checkVersions(ctx, h, room)
	if err != nil {
		return err
	}
	findings.Damage = history.Missing(h.Row, h.versions)
	for i, version := range h.versions {
		isCurrent := version.ID == h.Head.ID && !h.Deleted()
		findings.add(version, conditions[i], isCurrent)
		report.Secrets += conditions[i].secrets
		if version.Kind != history.KindCreate {
			report.Versions++
		}
	}
	report.add(findings)
	return nil
}

func (r *VerifyReport) add(findings StackFindings) {
	r.Stacks++
	if len(findings.Damage)+len(findings.Warnings) > 0 {
		r.Findings = append(r.Findings, findings)
	}
}

func (f *StackFindings) add(version history.Version, c condition, isCurrent bool) {
	switch {
	case c.damage != nil:
		f.Damage = append(f.Damage, fault.Message(c.damage))
	case c.unsound != nil && isCurrent:
		f.Damage = append(f.Damage, fmt.Sprintf("%s, the current one: %v", version, c.unsound))
	case c.unsound != nil:
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s: %v", version, c.unsound))
	default:
		f.LastGood = max(f.LastGood, version.Number)
	}
}
