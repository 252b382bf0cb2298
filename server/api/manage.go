package api

import (
	"net/http"
	"time"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/server/internal/web"
)

func (a adapter) editTags(x *web.Exchange) error {
	edit, err := web.Read[client.TagEdit](x, web.SmallLimit)
	if err != nil {
		return err
	}
	tagged, err := a.Stacks.EditTags(x.Context(), x.Caller, x.StackName(), edit.Set, edit.Remove)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(tagged))
}

func (a adapter) accept(x *web.Exchange) error {
	restoredOnly, err := x.QueryFlag("restoredOnly")
	if err != nil {
		return err
	}
	acceptance := stacks.Acceptance{DoubtOnly: restoredOnly}
	accepted, err := a.Stacks.Accept(x.Context(), x.Caller, x.StackName(), acceptance)
	if err != nil {
		return err
	}
	explain := stack.Alarm.ExplainHold
	if accepted.Lifted.Hold == nil {
		explain = stack.Alarm.ExplainFlag
	}
	return web.Reply(x, client.Accepted{
		Stack:              stackOf(accepted.Stack),
		Lifted:             alarmOf(accepted.Stack.Name, accepted.Lifted.OpenAlarm(), explain),
		LiftedCollision:    accepted.Lifted.Collision != nil,
		LiftedRestore:      accepted.Lifted.Doubt.Cause == stack.Restored,
		LiftedDoubt:        !accepted.Lifted.Doubt.IsZero(),
		LiftedInterruption: accepted.Lifted.Interrupted != nil,
	})
}

func (a adapter) acceptNames(x *web.Exchange) error {
	pattern, err := stack.ParsePattern(x.Query("pattern"))
	if err != nil {
		return err
	}
	accepted, left, err := a.Stacks.AcceptNames(x.Context(), x.Caller, pattern, time.Time{})
	if err != nil {
		return err
	}
	return web.Reply(x, client.AcceptedNames{Accepted: accepted, Doubt: doubtOfNames(left)})
}

func (a adapter) freeze(x *web.Exchange) error {
	request, err := web.Read[client.FreezeRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	frozen, err := a.Stacks.Freeze(x.Context(), x.Caller, x.StackName(), request.Reason, stacks.Seen{})
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(frozen))
}

func (a adapter) unfreeze(x *web.Exchange) error {
	unfrozen, err := a.Stacks.Unfreeze(x.Context(), x.Caller, x.StackName(), stacks.Seen{})
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(unfrozen))
}

func (a adapter) setProtected(x *web.Exchange) error {
	protected := x.Request.Method == http.MethodPut
	changed, err := a.Stacks.SetProtected(x.Context(), x.Caller, x.StackName(), protected)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(changed))
}

func (a adapter) setPin(x *web.Exchange) error {
	number, err := web.ParseVersion(x.Var("version"))
	if err != nil {
		return err
	}
	pinned := x.Request.Method == http.MethodPut
	changed, err := a.Stacks.SetPin(x.Context(), x.Caller, x.StackName(), number, pinned)
	if err != nil {
		return err
	}
	return web.Reply(x, stackOf(changed))
}

func (a adapter) lockStatus(x *web.Exchange) error {
	status, err := a.Stacks.LockStatus(x.Context(), x.Caller, x.StackName())
	if err != nil {
		return err
	}
	return web.Reply(x, client.LockStatus{Stack: stackOf(status.Stack), Free: status.Free})
}

func (a adapter) unlock(x *web.Exchange) error {
	request, err := web.Read[client.UnlockRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	how := stacks.Break{SetAside: request.SetAsideJournal}
	broken, err := a.Stacks.BreakLock(x.Context(), x.Caller, x.StackName(), how)
	if err != nil {
		return err
	}
	return web.Reply(x, client.Unlocked{Broken: lockOf(broken)})
}
