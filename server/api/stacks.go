package api

import (
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/server/internal/web"
)

const stacksPerPage = 500

func (a adapter) getStack(x *web.Exchange) error {
	overview, err := a.Stacks.Overview(x.Context(), x.Caller, x.StackName())
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(overview))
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
	var page stacks.Survey
	if deleted {
		page, err = a.Stacks.DeletedStacks(x.Context(), x.Caller, pattern)
	} else {
		filter := stacks.Filter{StackQuery: catalog.StackQuery{After: after, Limit: limit}, Pattern: pattern}
		page, err = a.Stacks.Survey(x.Context(), x.Caller, filter)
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
	locked, err := a.Stacks.Locked(x.Context(), x.Caller, pattern)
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
	found, err := a.Stacks.Search(x.Context(), x.Caller, x.Query("text"), pattern, after)
	if err != nil {
		return err
	}
	result := client.Found{Next: cursorOf(found.Next)}
	for _, in := range found.Stacks {
		name := in.Stack.String()
		for _, label := range in.Resources {
			match := client.Match{Stack: name, Address: label.Address, Type: label.Type, ID: label.ID}
			result.Matches = append(result.Matches, match)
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
func selection(x *web.Exchange) (pattern catalog.Pattern, after catalog.Name, err error) {
	pattern, err = catalog.ParsePattern(x.Query("pattern"))
	if err != nil {
		return catalog.Pattern{}, catalog.Name{}, err
	}
	if x.Query("after") == "" {
		return pattern, catalog.Name{}, nil
	}
	after, err = catalog.ParseName(x.Query("after"))
	return pattern, after, err
}

func cursorOf(next *catalog.Name) string {
	if next == nil {
		return ""
	}
	return next.String()
}

func listOf(page stacks.Survey) client.StackList {
	return client.StackList{Stacks: convert(page.Stacks, stackOf), Next: cursorOf(page.Next), Now: page.Now}
}

func stackOf(s stacks.Overview) client.Stack {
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
		Lock:      lockOf(s.Lock),
		Hold:      holdOf(s.Name, s.Hold),
	}
	if !s.RestoredAsOf.IsZero() {
		described.Restored = &client.Restored{AsOf: s.RestoredAsOf, Message: stacks.ExplainRestored(s.Stack)}
	}
	if s.Freeze != nil {
		described.Freeze = &client.Freeze{User: s.Freeze.User, Since: s.Freeze.Since, Reason: s.FreezeReason}
	}
	return described
}

func holdOf(name catalog.Name, hold *catalog.Hold) *client.Hold {
	if hold == nil {
		return nil
	}
	return &client.Hold{
		Good:    hold.Good,
		Bad:     hold.Bad,
		Dropped: hold.Dropped,
		Of:      hold.Of,
		Since:   hold.Since,
		Message: stacks.ExplainHold(name, *hold),
	}
}

func lockOf(lock *stacks.NamedLock) *client.Lock {
	if lock == nil {
		return nil
	}
	return &client.Lock{
		ID:          lock.ID,
		Operation:   lock.Operation,
		Who:         lock.Who,
		User:        lock.User,
		Address:     lock.Address,
		TakenAt:     lock.TakenAt,
		HeartbeatAt: lock.HeartbeatAt,
	}
}
