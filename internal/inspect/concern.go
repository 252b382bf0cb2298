package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// A Concern is a reason for a person to look at a stack.
type Concern string

// The concerns.
const (
	Held Concern = "held"
	// Dropped is for a loss that the guard flagged and did not hold.
	Dropped Concern = "lost resources"
	// Unsound is for a state that its tool would not load, or an update that cannot be folded.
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

// longestFold is more than any sound fold takes.
const longestFold = time.Minute

// evidence is what bears on the stacks' concerns, and is not in their rows.
type evidence struct {
	now            time.Time
	lockOverdue    time.Duration
	locks          map[uuid.UUID]*locks.Lock
	endings        map[uuid.UUID]history.Ending
	stuck, refused []uuid.UUID
	rules          stack.StandingRules
}

func readEvidence(ctx context.Context, q catalog.Querier, now time.Time, lockOverdue time.Duration) (evidence, error) {
	e := evidence{now: now, lockOverdue: lockOverdue, endings: map[uuid.UUID]history.Ending{}}
	endings, err := history.UncleanEndings(ctx, q)
	if err != nil {
		return e, err
	}
	for _, ending := range endings {
		e.endings[ending.Stack] = ending
	}
	e.locks, err = locks.ByStack(ctx, q)
	if err != nil {
		return e, err
	}
	e.stuck, err = journal.Stuck(ctx, q, now.Add(-longestFold))
	if err != nil {
		return e, err
	}
	e.rules, err = registry.StandingRules(ctx, q)
	if err != nil {
		return e, err
	}
	e.refused, err = history.RefusedSinceHead(ctx, q)
	return e, err
}

// troubled returns, by their IDs, at least those of some stacks that have a concern.
func (e evidence) troubled(
	ctx context.Context, q catalog.Querier, d *directory, among []uuid.UUID,
) (map[uuid.UUID]Triaged, error) {
	suspects, err := e.suspects(ctx, q, d, among)
	if err != nil {
		return nil, err
	}
	troubled := map[uuid.UUID]Triaged{}
	for _, row := range suspects {
		if concerns := e.concerns(row); len(concerns) > 0 {
			troubled[row.ID] = Triaged{Stack: e.stackOf(row), Concerns: concerns}
		}
	}
	return troubled, nil
}

// suspects returns the stacks that could have a concern, some of them twice. A reader of a few stacks does not pay for
// the troubles of all others.
func (e evidence) suspects(
	ctx context.Context, q catalog.Querier, d *directory, among []uuid.UUID,
) ([]stack.Row, error) {
	const few = 40
	if len(among) <= few {
		return registry.ByIDs(ctx, q, among)
	}
	marked, err := registry.RestrictedOrUnclean(ctx, q)
	if err != nil {
		return nil, err
	}
	ids := slices.Concat(e.stuck, e.refused, d.under(e.rules.OfKind(stack.FreezeRule)))
	for id, lock := range e.locks {
		if e.isOverdue(lock) || lock.Takeable(e.now, locks.LeaseTime) {
			ids = append(ids, id)
		}
	}
	others, err := registry.ByIDs(ctx, q, ids)
	return append(marked, others...), err
}

func (e evidence) isOverdue(lock *locks.Lock) bool {
	return lock != nil && e.now.Sub(lock.TakenAt) >= e.lockOverdue
}

func (e evidence) stackOf(row stack.Row) lookup.Stack {
	return lookup.Stack{Row: row, Lock: e.locks[row.ID], Rules: e.rules}
}

// concerns returns what is wrong with a stack, the most urgent first.
func (e evidence) concerns(row stack.Row) []Concern {
	var concerns []Concern
	note := func(concern Concern, applies bool) {
		if applies {
			concerns = append(concerns, concern)
		}
	}
	ending, unclean := e.endings[row.ID]
	note(Held, row.Held())
	note(Dropped, row.Flagged != nil)
	note(Unsound, ending.Has(history.FlagIntegrity) || slices.Contains(e.stuck, row.ID))
	note(Frozen, e.stackOf(row).IsFrozen())
	note(LockedLong, e.isOverdue(e.locks[row.ID]) || e.stackOf(row).LockIsSilent(e.now))
	note(Pending, ending.Has(history.FlagPending))
	note(LastFailed, unclean && !ending.Result.IsClean())
	note(RefusedWrite, slices.Contains(e.refused, row.ID))
	return concerns
}
