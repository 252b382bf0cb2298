package console

import (
	"context"
	"errors"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
)

// A remedy is a change to a stack that takes a confirmation and a reason. Its page is templates/remedy.html.
type remedy struct {
	Path, Title string
	// Done is the notice of success.
	Done string
	// find returns the stack as the person confirms it, and applies whether there is anything to do to it.
	find    func(*visit) (lookup.Stack, error)
	applies func(lookup.Stack) bool
	allowed func(header) bool
	commit  func(*visit, context.Context) error
	// isUndone, unless nil, reports whether a stack no longer shows that the remedy was applied.
	isUndone func(lookup.Stack) bool
}

var remedies = []remedy{
	{
		Path: "accept", Title: "Accept the current state", Done: "You accepted the state.",
		find: (*visit).currentStack, applies: isAlarming, allowed: may(audit.Accept), commit: (*visit).accept,
		isUndone: isAlarming,
	},
	{
		Path: "freeze", Title: "Freeze the stack", Done: "You froze the stack.",
		find: (*visit).currentStack, applies: lacksOwnFreeze, allowed: may(audit.Freeze), commit: (*visit).freeze,
		isUndone: lacksOwnFreeze,
	},
	{
		Path: "unfreeze", Title: "End the freeze", Done: "You ended the stack's own freeze.",
		find: (*visit).currentStack, applies: hasOwnFreeze, allowed: may(audit.Unfreeze), commit: (*visit).unfreeze,
		isUndone: hasOwnFreeze,
	},
	{
		Path: "unlock", Title: "Break the lock", Done: "You broke the lock. All that its holder saved is kept.",
		find: (*visit).currentStack, applies: isLocked, allowed: header.MayUnlock, commit: (*visit).unlock,
	},
	{
		Path: "undelete", Title: "Undelete the stack",
		Done: "You brought the stack back, with its history and secrets.",
		find: (*visit).deletedStack, applies: lookup.Stack.Deleted, allowed: may(audit.UndeleteStack),
		commit: (*visit).undelete,
	},
}

func isAlarming(s lookup.Stack) bool     { return s.Held() || s.Flagged != nil }
func hasOwnFreeze(s lookup.Stack) bool   { return s.Freeze != nil }
func lacksOwnFreeze(s lookup.Stack) bool { return s.Freeze == nil }
func isLocked(s lookup.Stack) bool       { return s.Lock != nil }

func may(action audit.Action) func(header) bool { return func(h header) bool { return h.May(action) } }

type confirmation struct {
	remedy
	Stack            header
	Applies, Allowed bool
}

var remedyPage = newPage[confirmation]("remedy")

func (r remedy) offer(v *visit) error {
	found, err := r.find(v)
	if err != nil {
		return err
	}
	page := confirmation{remedy: r, Stack: v.header(found, ""), Applies: r.applies(found)}
	page.Allowed = page.Applies && r.allowed(page.Stack)
	return remedyPage.show(v, r.Title+": "+found.Name.String(), page)
}

func (r remedy) apply(v *visit) error {
	name, err := v.nameAfterwards()
	if err != nil {
		return v.showAgain(err, r.offer)
	}
	if err := v.onceWithReason(func(ctx context.Context) error { return r.commit(v, ctx) }); err != nil {
		return v.showAgain(err, r.offer)
	}
	return v.redirectWith(r.report(v, name), stackLink(name))
}

// report allows for a form that is sent again long after it took effect.
func (r remedy) report(v *visit, name stack.Name) notice {
	if r.isUndone != nil {
		after, err := v.Inspect.Stack(v.Context(), v.Caller, name)
		if err == nil && r.isUndone(after) {
			return warning("%s The stack has changed again since.", r.Done)
		}
	}
	return success("%s", r.Done)
}

func (v *visit) nameAfterwards() (stack.Name, error) {
	if v.field("as") == "" {
		return v.StackName(), nil
	}
	return stack.ParseName(v.field("as"))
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

func (v *visit) seenRestrictions() stacks.Seen {
	return stacks.Seen{Restrictions: v.form.Get("restrictions")}
}

func (v *visit) accept(ctx context.Context) error {
	head, err := v.id("head")
	if err != nil {
		return err
	}
	seen := v.seenRestrictions()
	seen.Head = head
	_, err = v.Stacks.Accept(ctx, v.explained(), v.StackName(), stacks.Acceptance{Seen: seen})
	return err
}

func (v *visit) freeze(ctx context.Context) error {
	_, err := v.Stacks.Freeze(ctx, v.Caller, v.StackName(), v.field("reason"), v.seenRestrictions())
	return err
}

func (v *visit) unfreeze(ctx context.Context) error {
	_, err := v.Stacks.Unfreeze(ctx, v.explained(), v.StackName(), v.seenRestrictions())
	return err
}

func (v *visit) unlock(ctx context.Context) error {
	before, err := v.Stacks.BreakLock(ctx, v.explained(), v.StackName(), stacks.Break{Seen: v.form.Get("lock")})
	if err == nil && before.Lock == nil {
		return fault.Conflict.Errorf("the run has ended meanwhile, so there was no lock to break")
	}
	return err
}

func (v *visit) undelete(ctx context.Context) error {
	id, err := v.id("id")
	if err != nil {
		return err
	}
	as, err := v.nameAfterwards()
	if err != nil {
		return err
	}
	_, err = v.Stacks.Undelete(ctx, v.explained(), stacks.DeletedRef{Name: v.StackName(), ID: id}, as)
	if errors.Is(err, stacks.ErrNameTaken) {
		return fault.Conflict.Errorf("another stack is called %s now: give this one another name below", as)
	}
	return err
}
