package console

import (
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
)

// A remedy is a change to a stack that takes a confirmation and a reason. Its words are in templates/remedy.html.
type remedy struct {
	Path, Title string
	Action      audit.Action
	// find returns the stack as the person confirms it, and applies whether there is anything to do to it.
	find    func(*visit) (lookup.Stack, error)
	applies func(lookup.Stack) bool
	// change returns the name that the stack has afterwards.
	change func(*visit) (stack.Name, error)
}

var remedies = []remedy{
	{"accept", "Accept the current state", audit.Accept, (*visit).currentStack, isAlarming, (*visit).accept},
	{"freeze", "Freeze the stack", audit.Freeze, (*visit).currentStack, always, (*visit).freeze},
	{"unfreeze", "End the freeze", audit.Unfreeze, (*visit).currentStack, isFrozen, (*visit).unfreeze},
	{"unlock", "Break the lock", audit.BreakOwnLock, (*visit).currentStack, isLocked, (*visit).unlock},
	{"undelete", "Undelete the stack", audit.UndeleteStack, (*visit).deletedStack, always, (*visit).undelete},
}

func always(lookup.Stack) bool       { return true }
func isAlarming(s lookup.Stack) bool { return s.Held() || s.Flagged != nil }
func isFrozen(s lookup.Stack) bool   { return s.Freeze != nil }
func isLocked(s lookup.Stack) bool   { return s.Lock != nil }

type confirmation struct {
	remedy
	Stack   header
	Applies bool
}

var remedyPage = newPage[confirmation]("remedy")

func (r remedy) offer(v *visit) error {
	found, err := r.find(v)
	if err != nil {
		return err
	}
	title := r.Title + ": " + found.Name.String()
	return remedyPage.show(v, title, confirmation{r, v.header(found, ""), r.applies(found)})
}

func (r remedy) apply(v *visit) error {
	if err := v.checkReason(); err != nil {
		return v.showAgain(err, r.offer)
	}
	name, err := r.change(v)
	if err != nil {
		return v.showAgain(err, r.offer)
	}
	return v.redirect(with(stackLink(name), "done", r.Path))
}

func (v *visit) checkReason() error {
	if v.field("reason") == "" {
		return fault.Invalid.Errorf("give a reason, for whoever looks at this later")
	}
	return stack.ValidateReason(v.field("reason"))
}

// explained returns the caller with a reason for the audit log, where a change has no sealed place for one.
func (v *visit) explained() auth.Caller {
	caller := v.Caller
	caller.Reason = v.field("reason")
	return caller
}

func (v *visit) currentStack() (lookup.Stack, error) {
	return v.Inspect.Stack(v.Context(), v.Caller, v.StackName())
}

func (v *visit) deletedStack() (lookup.Stack, error) {
	id, err := v.id("id")
	if err != nil {
		return lookup.Stack{}, err
	}
	return v.Inspect.DeletedStack(v.Context(), v.Caller, v.StackName(), id)
}

func (v *visit) accept() (stack.Name, error) {
	seen, err := v.id("head")
	if err != nil {
		return stack.Name{}, err
	}
	_, err = v.Stacks.Accept(v.Context(), v.explained(), v.StackName(), stacks.Acceptance{Seen: seen})
	return v.StackName(), err
}

func (v *visit) freeze() (stack.Name, error) {
	_, err := v.Stacks.Freeze(v.Context(), v.Caller, v.StackName(), v.field("reason"))
	return v.StackName(), err
}

func (v *visit) unfreeze() (stack.Name, error) {
	_, err := v.Stacks.Unfreeze(v.Context(), v.explained(), v.StackName())
	return v.StackName(), err
}

func (v *visit) unlock() (stack.Name, error) {
	before, err := v.Stacks.BreakLock(v.Context(), v.explained(), v.StackName(), stacks.Break{Seen: v.form.Get("lock")})
	if err == nil && before.Lock == nil {
		err = fault.Conflict.Errorf("the run has ended meanwhile, so there was no lock to break")
	}
	return v.StackName(), err
}

func (v *visit) undelete() (stack.Name, error) {
	id, err := v.id("id")
	if err != nil {
		return stack.Name{}, err
	}
	as := v.StackName()
	if v.field("as") != "" {
		as, err = stack.ParseName(v.field("as"))
		if err != nil {
			return as, err
		}
	}
	_, err = v.Stacks.Undelete(v.Context(), v.explained(), stacks.DeletedRef{Name: v.StackName(), ID: id}, as)
	return as, err
}
