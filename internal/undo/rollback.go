package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// Rollback says which version to go back to.
type Rollback struct {
	To int
	// OnlyMissing adds what that version had to the current state, and changes nothing else.
	OnlyMissing bool
	Origin      states.Origin
}

// A RollbackPlan says what a rollback would do.
type RollbackPlan struct {
	// Stack has the head that the plan holds for.
	Stack lookup.Stack
	Diff  checkpoint.Diff
	// Orphans would go on to exist in the cloud, unknown to the state.
	Orphans  []checkpoint.Orphan
	Warnings []string
	// Displaced counts the missing resources whose addresses or IDs others have taken. The warnings name each.
	Displaced int
	// Needless is set if the state would stay as it is. Such a rollback is refused.
	Needless bool
	// IsInvisible is set if the rollback would add a version, and do nothing else that anyone could notice.
	IsInvisible bool
	// LiftsHold is also set where the alarm that would end holds nothing.
	LiftsHold bool
	// Trip is the guard's on the version to go back to, and NewTrip on the rollback itself.
	Trip, NewTrip *history.Trip
}

// A reversal is a rollback that is ready to commit.
type reversal struct {
	draft
	// earlier is set only where the draft is not that version itself.
	current, earlier checkpoint.Inventory
	needless         bool
	warnings         []string
}

// PlanRollback changes nothing.
func (s *Service) PlanRollback(
	ctx context.Context, caller auth.Caller, name stack.Name, request Rollback,
) (RollbackPlan, error) {
	detail := fmt.Sprintf("a rollback to version %d", request.To)
	found, err := s.finder.FindToRead(ctx, caller, audit.CompareStates, lookup.Either(name), detail)
	if err != nil {
		return RollbackPlan{}, err
	}
	r, err := s.reverse(ctx, target{Stack: found, caller: caller, origin: request.Origin}, request)
	if err != nil {
		return RollbackPlan{}, err
	}
	verdict, err := s.guard.Judge(ctx, found, guard.Edit, r.inventory)
	if err != nil {
		return RollbackPlan{}, err
	}
	plan := RollbackPlan{
		Stack: found, Warnings: r.warnings, Needless: r.needless, LiftsHold: verdict.Lifts, NewTrip: verdict.Trip,
		Diff:    checkpoint.Compare(r.current, r.inventory),
		Orphans: checkpoint.Orphans(r.current, r.inventory),
	}
	isSame := len(plan.Diff.Resources)+len(plan.Diff.Outputs) == 0 && plan.Diff.Opaque == ""
	// A head with a flag may be unsound in ways that no diff shows.
	plan.IsInvisible = isSame && !found.Head.Unclean && !plan.LiftsHold && len(r.warnings) == 0
	if request.OnlyMissing {
		plan.noteGap(checkpoint.GapBetween(r.earlier, r.current))
	}
	earlier, err := s.states.Version(ctx, found, request.To)
	if err != nil {
		return RollbackPlan{}, err
	}
	plan.Trip = earlier.Trip
	return plan, nil
}

// GuardWarning is for whoever would go back to a bad state. It is empty for any other rollback.
func (p *RollbackPlan) GuardWarning() string {
	switch {
	case p.Trip != nil:
		return fmt.Sprintf("That version is the one that tripped the guard: it %s. "+
			"To undo the loss, roll back to version %d instead.", p.Trip.Loss, p.Trip.Pinned)
	case p.NewTrip != nil:
		return fmt.Sprintf("This rollback trips the guard: afterwards the state will have %s, "+
			"and the guard will not stop the next deployment from creating them again.", p.NewTrip.Loss)
	}
	return ""
}

// AllWarnings starts with the guard's.
func (p *RollbackPlan) AllWarnings() []string {
	if p.GuardWarning() == "" {
		return p.Warnings
	}
	return append([]string{p.GuardWarning()}, p.Warnings...)
}

// noteGap names what is not put back.
func (p *RollbackPlan) noteGap(gap checkpoint.Gap) {
	for _, address := range slices.Sorted(maps.Keys(gap.Readdressed)) {
		p.Warnings = append(p.Warnings,
			fmt.Sprintf("%s is not put back, because the state has its ID as %s.", address, gap.Readdressed[address]))
	}
	for _, address := range slices.Sorted(maps.Keys(gap.Namesakes)) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s is missing and is not put back, because %s has its name and "+
			"ID, and may be the same thing. A whole rollback brings it back.", address, gap.Namesakes[address]))
	}
	p.Displaced = len(gap.Displaced) + len(gap.Namesakes)
	for _, r := range gap.Displaced {
		which := r.ID
		if r.Place != "" {
			which += " in " + r.Place
		}
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s (%s) is missing and is not put back, because another resource "+
			"(%s) has its address. A whole rollback brings it back.", r.Address, which, r.Successor))
	}
}

// Rollback adds a version with an earlier state. planned is the ID of the head that its plan was made for.
func (s *Service) Rollback(
	ctx context.Context, caller auth.Caller, name stack.Name, request Rollback, planned uuid.UUID, reason string,
) (Committed, error) {
	if err := auth.Authorize(ctx, s.db, caller, audit.RollBack, name); err != nil {
		return Committed{}, err
	}
	if err := stack.ValidateReason(reason); err != nil {
		return Committed{}, err
	}
	return change.Retry(ctx, func() (Committed, error) {
		found, err := s.finisher.FindFree(ctx, caller, change.RollBack, lookup.Either(name))
		if err != nil {
			return Committed{}, err
		}
		if found.Head.ID != planned {
			return Committed{}, fault.Conflict.Errorf("stack %s is now at version %d since that diff, so "+
				"nothing was rolled back: look at the new one", name, found.Head.Number)
		}
		t := target{Stack: found, caller: caller, origin: request.Origin}
		r, err := s.reverse(ctx, t, request)
		if err != nil {
			return Committed{}, err
		}
		if r.needless {
			return Committed{}, fault.Conflict.Errorf("this rollback would leave stack %s as it is", name)
		}
		r.version.Kind = history.KindRollback
		r.version.Program.Message = request.message(reason)
		r.detail = request.detail()
		return s.commit(ctx, change.RollBack, t, r.draft)
	})
}

func (r Rollback) detail() string {
	if r.OnlyMissing {
		return fmt.Sprintf("which puts back what was missing from version %d", r.To)
	}
	return fmt.Sprintf("which has the state of version %d", r.To)
}

func (r Rollback) message(reason string) string {
	message := fmt.Sprintf("Rolled back to version %d", r.To)
	if r.OnlyMissing {
		message = fmt.Sprintf("Put back what was missing from version %d", r.To)
	}
	return strings.TrimSuffix(message+": "+strings.TrimSpace(reason), ": ")
}

func (s *Service) reverse(ctx context.Context, t target, request Rollback) (reversal, error) {
	if request.To < 1 {
		return reversal{}, fault.Invalid.Errorf("say which version to go back to: they count from 1")
	}
	reverse := s.reverseTerraform
	if t.Tool == stack.Pulumi {
		reverse = s.reversePulumi
	}
	r, err := reverse(ctx, t, request)
	if problem := r.version.State.Problem; problem != "" {
		r.warnings = append(r.warnings, fmt.Sprintf("The client will refuse to load this state: %s.", problem))
	}
	if request.To == t.Head.Number {
		r.needless = true
	}
	return r, err
}

// survives reports whether the rollback can do without a current state that failed to load. A whole rollback is the way
// to repair damage.
func (r Rollback) survives(err error) bool { return !r.OnlyMissing && fault.IsDamage(err) }

func unreadable(damage error) checkpoint.Inventory {
	return checkpoint.Inventory{Opaque: "the current state cannot be read: " + fault.Message(damage)}
}

func (r Rollback) errCannotPutBack(cause error) error {
	return fault.Within(cause, "what is missing from version %d cannot be put back", r.To)
}
