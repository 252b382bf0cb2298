package api

import (
	"fmt"
	"time"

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
	filter, err := stackFilter(x)
	if err != nil {
		return err
	}
	deleted, err := x.QueryFlag("deleted")
	if err != nil {
		return err
	}
	list := a.Inspect.List
	if deleted {
		list = a.Inspect.DeletedStacks
	}
	page, err := list(x.Context(), x.Caller, filter)
	if err != nil {
		return err
	}
	return web.Reply(x, listOf(page))
}

func stackFilter(x *web.Exchange) (inspect.Filter, error) {
	pattern, after, err := selection(x)
	if err != nil {
		return inspect.Filter{}, err
	}
	limit, err := pageSize(x, stacksPerPage)
	if err != nil {
		return inspect.Filter{}, err
	}
	tags, err := stack.ParseTags(x.Request.URL.Query()["tag"])
	if err != nil {
		return inspect.Filter{}, err
	}
	olderThan, err := x.QueryNumber("olderThan")
	if err != nil {
		return inspect.Filter{}, err
	}
	newerThan, err := x.QueryNumber("newerThan")
	return inspect.Filter{
		Pattern: pattern, Tool: stack.Tool(x.Query("tool")), Tags: tags,
		Statuses:  convert(x.Request.URL.Query()["status"], func(s string) inspect.Status { return inspect.Status(s) }),
		OlderThan: time.Duration(olderThan) * time.Second, NewerThan: time.Duration(newerThan) * time.Second,
		After: after, Limit: limit,
	}, err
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
		for _, match := range in.Resources {
			result.Matches = append(result.Matches, client.Match{
				Stack: name, Address: match.Address, Type: match.Type, ID: match.ID, OldCopy: match.IsOldCopy,
				Path: match.Path, Value: fmt.Sprintf("%.200s", match.Value),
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
	after, err = optionalName(x, "after")
	return pattern, after, err
}

func optionalName(x *web.Exchange, parameter string) (stack.Name, error) {
	if x.Query(parameter) == "" {
		return stack.Name{}, nil
	}
	return stack.ParseName(x.Query(parameter))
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
		Protected: s.IsProtected(),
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
	if freezes := s.Freezes(); len(freezes) > 0 {
		described.Freeze = new(client.Freeze(freezes[0]))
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

// alarmOf takes the method that explains the alarm.
func alarmOf(name stack.Name, alarm *stack.Alarm, explain func(stack.Alarm, stack.Name) string) *client.Alarm {
	if alarm == nil {
		return nil
	}
	return &client.Alarm{
		Good:    alarm.Good,
		Bad:     alarm.Bad,
		Dropped: alarm.Dropped,
		Of:      alarm.Of,
		From:    alarm.Sign.From,
		To:      alarm.Sign.To,
		Since:   alarm.Since,
		Message: explain(*alarm, name),
	}
}

func collisionOf(name stack.Name, c *stack.Collision) *client.Collision {
	if c == nil {
		return nil
	}
	return &client.Collision{Refused: c.Refused.String(), Since: c.Since, Message: c.Explain(name)}
}
