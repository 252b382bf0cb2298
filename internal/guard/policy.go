package guard

import (
	"github.com/statekeep/statekeep/checkpoint"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Policy says how large a loss of cloud resources is suspect, and what follows from one.
type Policy struct {
	// Mode holds for the stacks that no standing rule matches.
	Mode stack.GuardMode
	// A loss is large at Percent if that is also Count or more, and at all of All or more.
	Percent, Count, All int
}

// DefaultPolicy returns the policy of a store whose operator has chosen none.
func DefaultPolicy() Policy { return Policy{Mode: stack.GuardHold, Percent: 50, Count: 10, All: 2} }

// An Intent is what is known of why a state was written.
type Intent int

// The intents.
const (
	// Edit is a state that someone chose, as with an import or `state rm`.
	Edit Intent = iota
	// Refresh deletes nothing, so whatever is gone was not found.
	Refresh
	// Apply is a Terraform run, which may have refreshed, deployed or destroyed.
	Apply
)

// A Run is what is known of the run that wrote a state.
type Run struct {
	Intent Intent
	// Base is the version at which the run began.
	Base int
	// FollowsDestroy is set if the head is from a destroy that had not finished.
	FollowsDestroy bool
}

// A response is what a loss calls for, before the mode has its say.
type response int

const (
	pass response = iota
	flag
	hold
)

func (p Policy) isLarge(loss checkpoint.Loss) bool {
	isMuch := loss.Dropped >= p.Count && 100*loss.Dropped >= p.Percent*loss.Of
	isAll := loss.Dropped >= p.All && loss.Dropped >= loss.Of
	return isMuch || isAll
}

// hasSign reports whether enough resources show the sign. Where there are strays, the resources that are only gone
// count too, since an apply that fails halfway has not replaced them yet.
func (p Policy) hasSign(loss checkpoint.Loss) bool {
	return loss.Sign.Count >= p.All || (loss.Sign.To != "" && loss.Dropped >= p.All)
}

func (p Policy) isSuspect(loss checkpoint.Loss) bool { return p.isLarge(loss) || p.hasSign(loss) }

func (p Policy) respond(intent Intent, loss checkpoint.Loss) response {
	hasStrays := p.hasSign(loss) && loss.Sign.To != ""
	switch {
	case intent == Refresh && p.isSuspect(loss), intent == Apply && p.hasSign(loss):
		return hold
	case p.isLarge(loss), hasStrays:
		return flag
	}
	return pass
}

// weigh returns what the loss between two states calls for, and whether a destroy seems to be under way.
func (p Policy) weigh(run Run, before, after checkpoint.Inventory, protected bool) weight {
	loss := checkpoint.Lost(before, after)
	called := p.respond(run.Intent, loss)
	switch {
	case run.Intent != Apply || after.Opaque != "":
	case after.IsEmpty() && protected && loss.Dropped > 0:
		called = hold
	case after.IsEmpty():
		called = pass
	case loss.Sign.To == "" && isDestroying(run, loss, before, after):
		loss.Sign = checkpoint.Sign{}
		return weight{loss: loss, called: min(called, flag), destroying: true}
	}
	return weight{loss: loss, called: called}
}

type weight struct {
	loss       checkpoint.Loss
	called     response
	destroying bool
}

// isDestroying tells an unfinished destroy from a refresh that found nothing. A destroy removes the outputs first, but
// a refresh also removes each output that has become null, so that alone is not enough.
func isDestroying(run Run, loss checkpoint.Loss, before, after checkpoint.Inventory) bool {
	switch {
	case after.HasOutputs():
		return false
	case run.FollowsDestroy && checkpoint.Drops(before, after):
		return true
	case !before.HasOutputs():
		return false
	}
	return (loss.Dropped > 0 && after.HasCloudResources()) || checkpoint.Deletes(before, after)
}
