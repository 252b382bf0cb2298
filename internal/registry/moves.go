package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Move says that a migration has taken some stacks to another store, so that they may not change here. Its JSON is
// stored format, in backups.
type Move struct {
	Target  uuid.UUID     `json:"target"`
	Pattern stack.Pattern `json:"pattern"`
	// URL is where the target is served, if that is known.
	URL string    `json:"url,omitempty"`
	At  time.Time `json:"at"`
}

func (m Move) String() string {
	return fmt.Sprintf("%s has moved to %s", cmp.Or(m.Pattern.String(), "everything"), m.destination())
}

func (m Move) destination() string { return cmp.Or(m.URL, "store "+m.Target.String()) }

// Moves returns every move, the oldest first.
func Moves(ctx context.Context, q catalog.Querier) ([]Move, error) {
	var moves []Move
	err := q.Run(ctx, ReadingMoves(&moves))
	return moves, err
}

// ReadingMoves returns the step of [Moves].
func ReadingMoves(moves *[]Move) catalog.Step {
	fields := func(m *Move) []any { return []any{&m.Target, &m.Pattern, &m.URL, &m.At} }
	return catalog.Reading(moves, fields,
		catalog.NewStatement(`SELECT target, pattern, url, at FROM moves ORDER BY at`))
}

// ErrMoved matches the [fault.Restricted] error about a stack that a migration has taken.
var ErrMoved = errors.New("the stack has moved")

type movedError struct{ error }

func (e movedError) Unwrap() []error { return []error{e.error, ErrMoved} }

// CheckNotMoved fails with [ErrMoved] if the name has moved.
func CheckNotMoved(ctx context.Context, q catalog.Querier, name stack.Name) error {
	moves, err := Moves(ctx, q)
	if err != nil {
		return err
	}
	return CheckNotAmong(moves, name)
}

// CheckNotAmong is [CheckNotMoved] for moves that have been read.
func CheckNotAmong(moves []Move, name stack.Name) error {
	for _, move := range moves {
		if move.Pattern.Matches(name) {
			return movedError{fault.Restricted.Errorf("Stack %s moved to %s at %s, and takes no writes here.",
				name, move.destination(), move.At.Format(time.RFC3339))}
		}
	}
	return nil
}

// AddMove stores a move, unless the store has it already.
func AddMove(ctx context.Context, tx *catalog.ChangeTx, move Move) error {
	return tx.Exec(ctx, `INSERT INTO moves (target, pattern, url, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		move.Target, move.Pattern, move.URL, move.At)
}

// RemoveMove lets the stacks of a move change again.
func RemoveMove(ctx context.Context, tx *catalog.ChangeTx, move Move) error {
	return tx.Exec(ctx, `DELETE FROM moves WHERE target = $1 AND pattern = $2`, move.Target, move.Pattern)
}
