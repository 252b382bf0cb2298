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

func (p Policy) hasSign(loss checkpoint.Loss) bool { return loss.Sign.Count >= p.All }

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

// weigh returns the loss between two states, and what that calls for.
func (p Policy) weigh(intent Intent, before, after checkpoint.Inventory, protected bool) (checkpoint.Loss, response) {
	loss := checkpoint.Lost(before, after)
	switch {
	case intent != Apply || loss.Dropped == 0:
	case after.IsEmpty() && protected:
		return loss, hold
	case after.IsEmpty():
		return loss, pass
	case loss.Sign.To == "" && before.HasOutputs() && !after.HasOutputs():
		// A destroy removes the outputs first, and a refresh keeps them. So this is a destroy that has not finished.
		loss.Sign = checkpoint.Sign{}
	}
	return loss, p.respond(intent, loss)
}
