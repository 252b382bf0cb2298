// Package guard judges whether a stack's next state has lost so many resources that a mistake is likely. Comparing
// states reads blobs, which no transaction waits for, so a verdict is reached before the commit that applies it.
package guard

import (
	"context"
	"errors"
	"time"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// A Policy says how large a loss of real resources is suspect, and what follows from one.
type Policy struct {
	Mode Mode
	// The guard trips at a loss of Percent that is also Count or more, and at a loss of all of All or more.
	Percent, Count, All int
}

// A Mode says what the guard does when it trips.
type Mode string

// Warn flags the version and pins the one before. Hold also holds the stack if the loss came from a refresh.
const (
	Hold Mode = "hold"
	Warn Mode = "warn"
	Off  Mode = "off"
)

// DefaultPolicy returns the policy of a store whose operator has chosen none.
func DefaultPolicy() Policy { return Policy{Mode: Hold, Percent: 50, Count: 10, All: 2} }

// ExceededBy reports whether a loss is suspect.
func (p Policy) ExceededBy(loss checkpoint.Loss) bool {
	isMuch := loss.Dropped >= p.Count && 100*loss.Dropped >= p.Percent*loss.Of
	isAll := loss.Dropped >= p.All && loss.Dropped >= loss.Of
	return isMuch || isAll
}

// A Verdict is what the guard makes of the state that is to follow one head. The zero Verdict is for no head, and no
// commit accepts it.
type Verdict struct {
	// Trip is nil unless the loss is suspect.
	Trip *history.Trip
	// Holds puts a hold on the stack, and Lifts ends the hold that it has.
	Holds, Lifts bool

	head *stack.Head
}

// Harmless returns the verdict on a state that is known to lose nothing of head.
func Harmless(head stack.Head) Verdict { return Verdict{head: &head} }

// Reached reports whether the guard was asked at all.
func (v Verdict) Reached() bool { return v.head != nil }

// IsFor reports whether the verdict is about a state that follows head.
func (v Verdict) IsFor(head stack.Head) bool { return v.Reached() && v.head.ID == head.ID }

// Hold returns the hold for a verdict that [Verdict.Holds], where bad is the version with the loss.
func (v Verdict) Hold(bad int, since time.Time) stack.Hold {
	return stack.Hold{Good: v.Trip.Pinned, Bad: bad, Dropped: v.Trip.Dropped, Of: v.Trip.Of, Since: since}
}

// OnEdit returns the verdict on a loss since head, if someone wrote the new state on purpose.
func (p Policy) OnEdit(head stack.Head, loss checkpoint.Loss) Verdict {
	verdict := Harmless(head)
	if p.Mode != Off && p.ExceededBy(loss) {
		verdict.Trip = &history.Trip{Loss: loss, Pinned: head.Number}
	}
	return verdict
}

// OnRefresh returns the verdict on a loss since head that a refresh reported.
func (p Policy) OnRefresh(head stack.Head, loss checkpoint.Loss) Verdict {
	return p.AsRefresh(p.OnEdit(head, loss))
}

// AsRefresh returns a verdict as it is if a refresh made the new state.
func (p Policy) AsRefresh(verdict Verdict) Verdict {
	verdict.Holds = verdict.Trip != nil && p.Mode == Hold
	return verdict
}

// A Guard applies a policy to the states of one store.
type Guard struct {
	Policy
	states *states.Reader
}

// New returns the guard.
func New(policy Policy, states *states.Reader) *Guard { return &Guard{Policy: policy, states: states} }

// Judge compares a state that someone wrote on purpose with the stack's head, and with the good version of any hold.
func (g *Guard) Judge(ctx context.Context, of lookup.Stack, next checkpoint.Inventory) (Verdict, error) {
	verdict := Harmless(of.Head)
	if g.Mode != Off && of.Head.Resources > 0 {
		loss, err := g.Lost(ctx, of, next)
		if err != nil {
			return Verdict{}, err
		}
		verdict = g.OnEdit(of.Head, loss)
	}
	if of.Hold == nil {
		return verdict, nil
	}
	good, known, err := g.inventory(ctx, of, of.Hold.Good)
	if err != nil {
		return Verdict{}, err
	}
	// Copies that a run made in the wrong account have the old addresses, and must not pass for the originals.
	verdict.Lifts = known && !g.ExceededBy(checkpoint.Forgotten(good, next))
	return verdict, nil
}

// Lost counts what next lacks of the stack's head. A damaged head has nothing to lose.
func (g *Guard) Lost(ctx context.Context, of lookup.Stack, next checkpoint.Inventory) (checkpoint.Loss, error) {
	head, known, err := g.inventory(ctx, of, of.Head.Number)
	if err != nil || !known {
		return checkpoint.Loss{}, err
	}
	return checkpoint.Lost(head, next), nil
}

// inventory takes a damaged version for an unknown one, since a new version is how damage is repaired.
func (g *Guard) inventory(ctx context.Context, of lookup.Stack, number int) (checkpoint.Inventory, bool, error) {
	inventory, err := g.states.InventoryToJudge(ctx, of, number)
	if fault.IsDamage(err) || errors.Is(err, fault.Gone) {
		return checkpoint.Inventory{}, false, nil
	}
	return inventory, err == nil, err
}
