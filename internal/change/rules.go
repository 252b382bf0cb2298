package change

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Rule is a column of the table.
type Rule string

// The rules that can refuse a change. The column "ledger" is in settle.go, because it asks the blobs.
const (
	RuleCaller  Rule = "caller"  // the token is not revoked, and its grants still allow the action
	RuleName    Rule = "name"    // the stack was not renamed, deleted or undeleted since it was authorised
	RuleMoved   Rule = "moved"   // no migration has taken the stack to another store
	RuleVacant  Rule = "vacant"  // a name that the change gives out is no other store's
	RuleCreate  Rule = "create"  // no standing rule keeps the new stack's name for the command create
	RuleFreeze  Rule = "freeze"  // the stack is not frozen
	RuleHold    Rule = "hold"    // the stack is not held
	RuleProtect Rule = "protect" // the stack is not protected
	RuleReplace Rule = "replace" // only a maintainer replaces the state of a protected stack
	RuleGuard   Rule = "guard"   // the guard has judged the next version against the present head
	RuleLock    Rule = "lock"    // the fence: the stack's lock allows the change
)

// A Refusal is the error of a change that a rule stopped. Nothing was committed.
type Refusal struct {
	Rule Rule
	err  error
}

func (r *Refusal) Error() string { return r.err.Error() }
func (r *Refusal) Unwrap() error { return r.err }

// RefusedBy returns the rule that stopped a change, and whether one did.
func RefusedBy(err error) (Rule, bool) {
	refusal, isRefusal := errors.AsType[*Refusal](err)
	if !isRefusal {
		return "", false
	}
	return refusal.Rule, true
}

// A check is a cell of the table, with the function that enforces its column.
type check struct {
	rule    Rule
	cell    cell
	enforce func(context.Context) error
}

// An attempt is a request in its transaction. For a change to the store as a whole, its stack is the zero one.
type attempt struct {
	Request
	rules   rules
	current Current
	policy  Policy
	// id is the commit's, through all of its transactions. sent is set once one of them may have committed.
	id   uuid.UUID
	sent bool
	// isKeyed is set if another request may have committed under the same ID.
	isKeyed bool
	// read is what the transaction read as it began.
	read reading
	// change is set once the use case has decided on a change to a stack.
	change Change
	// warnings come from the cells that say so, and undurable from that of the column "ledger".
	warnings, undurable []string
}

// beforeDeciding lists the rules about how things stand, in the order in which they refuse.
func (a *attempt) beforeDeciding() []check {
	return slices.Concat(
		[]check{
			{RuleCaller, a.rules.caller, a.checkCaller},
			{RuleName, a.rules.name, a.checkName},
			{RuleMoved, a.rules.moved, a.checkNotMoved},
		},
		a.restrictions(),
		[]check{
			{RuleLock, all, a.checkLock},
			{RuleReplace, a.rules.replace, a.checkMayReplace},
		},
	)
}

func (a *attempt) restrictions() []check {
	return []check{
		{RuleFreeze, a.rules.freeze, a.checkNotFrozen},
		{RuleHold, a.rules.hold, a.checkNotHeld},
		{RuleProtect, a.rules.protect, a.checkNotProtected},
	}
}

// afterDeciding lists the rules about the change itself.
func (a *attempt) afterDeciding() []check {
	return []check{
		{RuleCaller, a.rules.caller, a.checkCallerOnNewName},
		{RuleVacant, a.rules.vacant, a.checkVacant},
		{RuleCreate, a.rules.create, a.checkMayAppear},
		{RuleGuard, a.rules.guard, a.checkJudged},
	}
}

// enforce returns the first refusal. If that is a restriction, it names all the others too, so that nobody lifts one
// only to meet the next.
func (a *attempt) enforce(ctx context.Context, checks []check) error {
	var restricted *Refusal
	for _, c := range checks {
		isExempt := c.cell == off || (c.cell == out && a.holdsLockForWriting())
		if isExempt {
			continue
		}
		err := c.enforce(ctx)
		isRestriction := errors.Is(err, fault.Restricted)
		switch {
		case err == nil:
		case c.cell == say && isRestriction:
			a.warnings = append(a.warnings, fault.Message(err))
		case restricted == nil && isRestriction:
			restricted = &Refusal{c.rule, err}
		case isRestriction:
			restricted.err = fault.Restricted.Errorf("%s %s", fault.Message(restricted.err), fault.Message(err))
		case restricted != nil:
			return restricted
		case errors.Is(err, fault.Unavailable), fault.IsDamage(err):
			return err // The rule could not be checked.
		default:
			return &Refusal{c.rule, err}
		}
	}
	if restricted != nil {
		return restricted
	}
	return nil
}

// CheckRestrictions fails if a freeze, a hold or protection would stop op for someone without the lock. It lets a use
// case give up, or warn, before it has done any work.
func CheckRestrictions(ctx context.Context, op Op, on lookup.Stack) error {
	a := attempt{rules: table[op], current: Current{Stack: on}}
	return a.enforce(ctx, a.restrictions())
}

func (a *attempt) checkCaller(ctx context.Context) error {
	if !a.By.IsCurrent(a.read.stamp) {
		caller, err := a.By.Reload(ctx, a.current.Catalog)
		if err != nil {
			return err
		}
		a.By = caller
	}
	if a.rules.ofStore() {
		return nil // Only the decision knows which stacks the change reaches.
	}
	return a.By.Check(a.rules.action, a.Stack.Name)
}

func (a *attempt) checkCallerOnNewName(context.Context) error {
	if a.change.Row == nil || a.change.Row.Name == a.current.Name {
		return nil
	}
	return a.By.Check(a.rules.action, a.change.Row.Name)
}

func (a *attempt) checkName(context.Context) error {
	seen, now := a.Stack.Row, a.current.Row
	switch {
	case now.Name == seen.Name && now.Deleted() == seen.Deleted():
		return nil
	case seen.Tool == stack.Pulumi || seen.Deleted():
		return ErrChanged // The name may be another stack's by now.
	case now.Name != seen.Name:
		return now.ErrRenamed(seen.Name)
	default:
		return now.ErrDeleted()
	}
}

func (a *attempt) checkNotMoved(ctx context.Context) error {
	if a.rules.ofStore() {
		return checkNotMigrated(ctx, a.current.Catalog)
	}
	return registry.CheckNotAmong(a.read.moves, a.current.Name)
}

func (a *attempt) checkVacant(ctx context.Context) error {
	if a.change.Row == nil {
		return nil
	}
	if a.Op == UndeleteStack && !a.change.Row.Doubt.IsZero() {
		// The stack comes back held, so its name stays in doubt.
		return registry.CheckOwnName(ctx, a.current.Catalog, a.change.Row.Name)
	}
	isEmptyTerraform := a.rules.action == audit.CreateStack && a.change.Row.Tool == stack.Terraform
	if isEmptyTerraform && !a.change.Revives {
		if err := registry.CheckNoTombstone(ctx, a.current.Catalog, a.change.Row.Name); err != nil {
			return err
		}
	}
	return registry.CheckVacant(ctx, a.current.Catalog, a.change.Row.Name)
}

func (a *attempt) checkMayAppear(context.Context) error {
	return a.current.Rules.CheckMayAppear(a.current.Name)
}

func (a *attempt) checkNotFrozen(context.Context) error { return a.current.CheckNotFrozen() }

func (a *attempt) checkNotHeld(context.Context) error {
	if !a.current.Held() {
		return nil
	}
	return fault.Restricted.Errorf("%s", a.current.ExplainHolds())
}

func (a *attempt) checkNotProtected(context.Context) error { return a.current.CheckNotProtected() }

// checkMayReplace also covers a rename, after which the old name could lead to an empty stack.
func (a *attempt) checkMayReplace(context.Context) error {
	if !a.current.IsProtected() {
		return nil
	}
	return fault.Within(a.By.Check(audit.ImportProtected, a.current.Name), "the stack is protected")
}

func (a *attempt) checkJudged(context.Context) error {
	change := a.change
	setsHead := change.Row != nil && change.Row.Head != a.current.Head
	switch {
	case setsHead || (change.Next != nil && !change.Verdict.Reached()):
		return fault.Internal.Errorf("%q would get a version past the guard; this is a bug", a.Op)
	case change.Next != nil && !change.Verdict.IsFor(a.current.Head):
		return ErrChanged
	}
	return nil
}
