// Package guard judges whether a stack's next state has lost resources by a likely mistake. Comparing states reads
// blobs, which no transaction waits for, so a verdict is reached before the commit that applies it.
package guard

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/states"
)

// A Verdict is what the guard makes of the state that is to follow one head. The zero Verdict is for no head, and no
// commit accepts it.
type Verdict struct {
	history.Finding

	head *stack.Head
}

// Harmless returns the verdict on a state that is known to lose nothing of head.
func Harmless(head stack.Head) Verdict { return Verdict{head: &head} }

// Reached reports whether the guard was asked at all.
func (v Verdict) Reached() bool { return v.head != nil }

// IsFor reports whether the verdict is about a state that follows head.
func (v Verdict) IsFor(head stack.Head) bool { return v.Reached() && v.head.ID == head.ID }

// A Guard applies a policy, and the standing rules, to the states of one store.
type Guard struct {
	policy Policy
	db     *catalog.DB
	states *states.Reader
}

// New returns the guard.
func New(policy Policy, db *catalog.DB, states *states.Reader) *Guard {
	return &Guard{policy: policy, db: db, states: states}
}

// DefaultMode returns the mode of the stacks that no standing rule matches.
func (g *Guard) DefaultMode() stack.GuardMode { return g.policy.Mode }

func (g *Guard) modeOf(ctx context.Context, name stack.Name) (stack.GuardMode, error) {
	rules, err := registry.StandingRules(ctx, g.db)
	return rules.GuardMode(name, g.policy.Mode), err
}

// Judge compares a state with the stack's head, and with the good version of any alarm.
func (g *Guard) Judge(ctx context.Context, of lookup.Stack, intent Intent, next checkpoint.Inventory) (Verdict, error) {
	return g.JudgeRun(ctx, of, Run{Intent: intent, Base: of.Head.Number}, next)
}

// JudgeRun is [Guard.Judge] for a run that may have written already.
func (g *Guard) JudgeRun(ctx context.Context, of lookup.Stack, run Run, next checkpoint.Inventory) (Verdict, error) {
	before, err := g.inventory(ctx, of, run.Base)
	if err != nil {
		return Verdict{}, err
	}
	w := g.policy.weigh(run, before, next, of.IsProtected())
	lifts, err := g.endsAlarm(ctx, of, run.Intent, next)
	if err != nil {
		return Verdict{}, err
	}
	if lifts && run.Intent == Edit {
		w.called = pass // What the bad run made drops out, and that is the purpose.
	}
	verdict, err := g.verdict(ctx, of, history.Trip{Loss: w.loss, Pinned: run.Base}, w.called)
	verdict.Lifts = lifts
	verdict.Destroying = w.destroying
	return verdict, err
}

// JudgeLoss returns the verdict on a loss since the stack's head that is known already.
func (g *Guard) JudgeLoss(ctx context.Context, of lookup.Stack, intent Intent, loss checkpoint.Loss) (Verdict, error) {
	return g.verdict(ctx, of, history.Trip{Loss: loss, Pinned: of.Head.Number}, g.policy.respond(intent, loss))
}

func (g *Guard) verdict(ctx context.Context, of lookup.Stack, trip history.Trip, called response) (Verdict, error) {
	verdict := Harmless(of.Head)
	if called == pass {
		return verdict, nil
	}
	mode, err := g.modeOf(ctx, of.Name)
	if err != nil || mode == stack.GuardOff {
		return verdict, err
	}
	verdict.Trip = &trip
	verdict.Holds = called == hold && mode == stack.GuardHold
	return verdict, nil
}

// endsAlarm reports whether a state has enough of the good version, or finishes the destroy that was flagged.
func (g *Guard) endsAlarm(
	ctx context.Context, of lookup.Stack, intent Intent, next checkpoint.Inventory,
) (bool, error) {
	alarm := of.OpenAlarm()
	switch {
	case alarm == nil:
		return false, nil
	case intent == Apply && next.IsEmpty():
		return of.Hold == nil && alarm.Sign.Count == 0, nil
	}
	good, err := g.inventory(ctx, of, alarm.Good)
	if err != nil || good.Opaque != "" || next.Opaque != "" {
		return false, err
	}
	// Copies that a run made in the wrong account have the old addresses, and must not pass for the originals.
	return !g.policy.isSuspect(checkpoint.Forgotten(good, next)), nil
}

// Lost counts what next lacks of the stack's head.
func (g *Guard) Lost(ctx context.Context, of lookup.Stack, next checkpoint.Inventory) (checkpoint.Loss, error) {
	head, err := g.inventory(ctx, of, of.Head.Number)
	return checkpoint.Lost(head, next), err
}

// Drops reports whether next may lack any resource of the stack's head, in a cloud or not.
func (g *Guard) Drops(ctx context.Context, of lookup.Stack, next checkpoint.Inventory) (bool, error) {
	head, err := g.inventory(ctx, of, of.Head.Number)
	return head.Opaque != unreadable && checkpoint.Drops(head, next), err
}

const unreadable = "the version is damaged or gone"

// inventory finds nothing to lose in a damaged version, since a new version is how damage is repaired.
func (g *Guard) inventory(ctx context.Context, of lookup.Stack, number int) (checkpoint.Inventory, error) {
	if number == 0 && of.Tool == stack.Terraform {
		return checkpoint.Inventory{}, nil
	}
	inventory, err := g.states.InventoryToJudge(ctx, of, number)
	if fault.IsDamage(err) || errors.Is(err, fault.Gone) {
		return checkpoint.Inventory{Opaque: unreadable}, nil
	}
	return inventory, err
}
