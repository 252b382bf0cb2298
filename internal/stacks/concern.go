package stacks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/locks"
)

// A Concern is a reason for a person to look at a stack.
type Concern string

// The concerns.
const (
	Held Concern = "held"
	// Dropped is for a loss that the guard noticed and did not hold, as with any of Terraform's.
	Dropped Concern = "lost resources"
	// Unsound is for a state that Pulumi would not load, or an update that cannot be folded.
	Unsound Concern = "needs repair"
	Frozen  Concern = "frozen"
	// LockedLong is for a lock that is overdue, or a lease whose holder has gone silent.
	LockedLong   Concern = "locked for long"
	Pending      Concern = "pending operations"
	LastFailed   Concern = "last update failed"
	RefusedWrite Concern = "refused write"
)

// Concerns lists them all, the most urgent first.
var Concerns = []Concern{Held, Dropped, Unsound, Frozen, LockedLong, Pending, LastFailed, RefusedWrite}

const (
	// droppedFor is limited because a destroy looks the same, and no version may ever follow it.
	droppedFor = 7 * 24 * time.Hour
	// longestFold is more than any sound one takes.
	longestFold = time.Minute
)

// A Standing is a stack with what is wrong with it, the most urgent first.
type Standing struct {
	catalog.Stack
	Lock     *locks.Lock
	Concerns []Concern
}

func (s Standing) rank() int { return slices.Index(Concerns, s.Concerns[0]) }

// signs is what the stacks' rows do not say.
type signs struct {
	now            time.Time
	overdue        time.Duration
	locks          map[uuid.UUID]*locks.Lock
	endings        map[uuid.UUID]history.Ending
	stuck, refused []uuid.UUID
}

func readSigns(ctx context.Context, q catalog.Querier, now time.Time, overdue time.Duration) (signs, error) {
	found := signs{now: now, overdue: overdue, locks: map[uuid.UUID]*locks.Lock{}, endings: map[uuid.UUID]history.Ending{}}
	held, err := locks.All(ctx, q)
	if err != nil {
		return found, err
	}
	for _, lock := range held {
		found.locks[lock.Stack] = &lock
	}
	endings, err := history.UncleanEndings(ctx, q)
	if err != nil {
		return found, err
	}
	for _, ending := range endings {
		found.endings[ending.Stack] = ending
	}
	if found.stuck, err = journal.Stuck(ctx, q, now.Add(-longestFold)); err != nil {
		return found, err
	}
	found.refused, err = history.RefusedSinceHead(ctx, q)
	return found, err
}

// troubled returns the stacks that have a concern, the most urgent first. It reads only those that could.
func (s signs) troubled(ctx context.Context, q catalog.Querier) (troubled []Standing, _ error) {
	suspects, err := catalog.MarkedStacks(ctx, q)
	if err != nil {
		return nil, err
	}
	others := slices.Concat(s.stuck, s.refused)
	for id, lock := range s.locks {
		if s.isOverdue(lock) || lock.Takeable(s.now, locks.LeaseTime) {
			others = append(others, id)
		}
	}
	for _, id := range others {
		stack, err := catalog.StackByID(ctx, q, id)
		if err != nil {
			return nil, err
		}
		suspects = append(suspects, stack)
	}
	for _, stack := range suspects {
		if standing := s.standing(stack); len(standing.Concerns) > 0 && !stack.Deleted() {
			troubled = append(troubled, standing)
		}
	}
	slices.SortFunc(troubled, func(a, b Standing) int { return cmp.Or(a.rank()-b.rank(), a.Name.Compare(b.Name)) })
	return slices.CompactFunc(troubled, func(a, b Standing) bool { return a.ID == b.ID }), nil
}

func (s signs) isOverdue(lock *locks.Lock) bool { return s.now.Sub(lock.TakenAt) >= s.overdue }

func (s signs) standing(stack catalog.Stack) Standing {
	standing := Standing{Stack: stack, Lock: s.locks[stack.ID]}
	note := func(concern Concern, applies bool) {
		if applies {
			standing.Concerns = append(standing.Concerns, concern)
		}
	}
	ending, unclean := s.endings[stack.ID]
	note(Held, stack.Held())
	note(Dropped, stack.Hold == nil && ending.Has(history.FlagGuard) && ending.Kind != history.KindRollback && s.now.Sub(stack.Head.At) < droppedFor)
	note(Unsound, ending.Has(history.FlagIntegrity) || slices.Contains(s.stuck, stack.ID))
	note(Frozen, stack.Freeze != nil)
	note(LockedLong, standing.Lock != nil && (s.isOverdue(standing.Lock) || IsSilent(stack, standing.Lock, s.now)))
	note(Pending, ending.Has(history.FlagPending))
	note(LastFailed, unclean && ending.Result != history.Succeeded)
	note(RefusedWrite, slices.Contains(s.refused, stack.ID))
	return standing
}

// IsSilent reports whether the holder of a stack's lock has missed its heartbeats. Terraform sends none.
func IsSilent(stack catalog.Stack, lock *locks.Lock, now time.Time) bool {
	return stack.Tool == catalog.Pulumi && lock.Takeable(now, locks.LeaseTime)
}
