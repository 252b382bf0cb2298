package api

import (
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/inspect"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

const stacksPerPage = 500

func (a adapter) getStack(x *web.Exchange) error {
	found, err := a.Inspect.Stack(x.Context(), x.Caller, x.StackName())
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(found))
}

func (a adapter) listStacks(x *web.Exchange) error {
	pattern, after, err := selection(x)
	if err != nil {
		return err
	}
	deleted, err := x.QueryFlag("deleted")
	if err != nil {
		return err
	}
	limit, err := pageSize(x, stacksPerPage)
	if err != nil {
		return err
	}
	var page inspect.Listing
	if deleted {
		page, err = a.Inspect.DeletedStacks(x.Context(), x.Caller, pattern)
	} else {
		filter := inspect.Filter{Pattern: pattern, After: after, Limit: limit}
		page, err = a.Inspect.List(x.Context(), x.Caller, filter)
	}
	if err != nil {
		return err
	}
	return web.Reply(x, listOf(page))
}

func (a adapter) listLocks(x *web.Exchange) error {
	pattern, _, err := selection(x)
	if err != nil {
		return err
	}
	locked, err := a.Inspect.Locked(x.Context(), x.Caller, pattern)
	if err != nil {
		return err
	}
	return web.Reply(x, listOf(locked))
}

func (a adapter) search(x *web.Exchange) error {
	pattern, after, err := selection(x)
	if err != nil {
		return err
	}
	found, err := a.Inspect.Search(x.Context(), x.Caller, x.Query("text"), pattern, after)
	if err != nil {
		return err
	}
	result := client.Found{Next: cursorOf(found.Next)}
	for _, in := range found.Stacks {
		name := in.Stack.String()
		for _, label := range in.Resources {
			result.Matches = append(result.Matches, client.Match{
				Stack: name, Address: label.Address, Type: label.Type, ID: label.ID, OldCopy: label.IsOldCopy,
			})
		}
		switch {
		case in.Damage != nil:
			skipped := client.Skipped{Stack: name, Reason: fault.Message(in.Damage), Damaged: true}
			result.Skipped = append(result.Skipped, skipped)
		case in.Opaque != "":
			result.Skipped = append(result.Skipped, client.Skipped{Stack: name, Reason: in.Opaque})
		default:
			result.Searched++
		}
	}
	return web.Reply(x, result)
}

// selection reads which stacks a request is about, and where its page starts.
func selection(x *web.Exchange) (pattern stack.Pattern, after stack.Name, err error) {
	pattern, err = stack.ParsePattern(x.Query("pattern"))
	if err != nil {
		return stack.Pattern{}, stack.Name{}, err
	}
	if x.Query("after") == "" {
		return pattern, stack.Name{}, nil
	}
	after, err = stack.ParseName(x.Query("after"))
	return pattern, after, err
}

func cursorOf(next *stack.Name) string {
	if next == nil {
		return ""
	}
	return next.String()
}

func listOf(page inspect.Listing) client.StackList {
	return client.StackList{
		Stacks: convert(page.Stacks, stackOf), Next: cursorOf(page.Next), Now: page.Now,
		Doubt: doubtOfNames(page.Doubt),
	}
}

func doubtOfNames(d inspect.NameDoubt) *client.Doubt {
	if d.IsZero() {
		return nil
	}
	return &client.Doubt{Cause: string(d.Doubt.Cause), AsOf: d.Doubt.AsOf, Message: d.Explain()}
}

func stackOf(s lookup.Stack) client.Stack {
	described := client.Stack{
		ID:        s.ID.String(),
		Name:      s.Name.String(),
		Tool:      string(s.Tool),
		Version:   s.Head.Number,
		Resources: s.Head.Resources,
		Encrypted: s.Head.Encrypted,
		UpdatedAt: s.Head.At,
		DeletedAt: s.DeletedAt,
		Tags:      s.Tags,
		Pins:      s.Pins,
		Protected: s.Protected,
		Lock:      lockOf(s),
		Hold:      alarmOf(s.Name, s.Hold, stack.Alarm.ExplainHold),
		Flagged:   alarmOf(s.Name, s.Flagged, stack.Alarm.ExplainFlag),
		Collision: collisionOf(s.Name, s.Collision),
	}
	if doubt := s.Doubt; !doubt.IsZero() {
		described.Doubt = &client.Doubt{Cause: string(doubt.Cause), AsOf: doubt.AsOf, Message: doubt.Explain(s.Name)}
	}
	if s.Doubt.Cause == stack.Restored {
		described.Restored = &client.Restored{AsOf: s.Doubt.AsOf, Message: described.Doubt.Message}
	}
	if run := s.Interrupted; run != nil {
		described.Interrupted = &client.Interrupted{Since: run.StartedAt, Message: run.Explain(s.Name)}
	}
	if s.Freeze != nil {
		described.Freeze = &client.Freeze{User: s.Freeze.User, Since: s.Freeze.Since, Reason: s.FreezeReason()}
	}
	return described
}

func lockOf(s lookup.Stack) *client.Lock {
	lock := s.Lock
	if lock == nil {
		return nil
	}
	return &client.Lock{
		ID:          lock.ID,
		Operation:   lock.Operation,
		Who:         s.LockedBy(),
		User:        lock.User,
		Address:     lock.Address,
		TakenAt:     lock.TakenAt,
		HeartbeatAt: lock.HeartbeatAt,
	}
}
