package auth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
)

// Check is [Caller.Can] as an error. Like the checks below, it does no I/O and so is safe inside a transaction. Its
// error must then go through [LogDenial].
func (c Caller) Check(action audit.Action, name stack.Name) error {
	if c.Can(action, name) {
		return nil
	}
	cause := &denial{actor: c.Actor, action: action, name: name, lacking: string(leastRoleFor(action))}
	return c.denyWith(cause, "%s may not do %s on %s: that takes the role %s", c.User, action, name, cause.lacking)
}

// CheckOn is [Caller.CanOn] as an error.
func (c Caller) CheckOn(action audit.Action, pattern stack.Pattern) error {
	if c.CanOn(action, pattern) {
		return nil
	}
	role := leastRoleFor(action)
	cause := &denial{actor: c.Actor, action: action, lacking: fmt.Sprintf("%s on %s", role, pattern.Shown())}
	return c.denyWith(cause, "%s may not do %s on %s: that takes the role %s on all of it",
		c.User, action, pattern.Shown(), role)
}

// CheckSomewhere is [Caller.CanSomewhere] as an error.
func (c Caller) CheckSomewhere(action audit.Action) error {
	if c.CanSomewhere(action) {
		return nil
	}
	cause := &denial{actor: c.Actor, action: action, lacking: string(leastRoleFor(action))}
	return c.denyWith(cause, "%s may not do %s: that takes the role %s", c.User, action, cause.lacking)
}

// CheckSignedIn is for what anyone may ask, because the answer has only what that caller may see.
func (c Caller) CheckSignedIn(action audit.Action) error {
	if c.isLapsed() || c.User == "" {
		return c.Deny(action, stack.Name{}, "%s takes a valid token", action)
	}
	return nil
}

// Deny returns the error that denies the caller an action. name may be zero.
func (c Caller) Deny(action audit.Action, name stack.Name, format string, args ...any) error {
	return c.denyWith(&denial{actor: c.Actor, action: action, name: name}, format, args...)
}

func (c Caller) denyWith(cause *denial, format string, args ...any) error {
	if c.expired {
		return fault.Unauthenticated.Wrap(cause,
			"the token %s expired at %s, and is now good only for finishing with the locks that it took",
			c.Token, c.token.ExpiresAt.Format(time.RFC3339))
	}
	if c.token.Suspended {
		return c.token.errSuspended(cause)
	}
	return fault.Forbidden.Wrap(cause, format, args...)
}

// A denial is the cause of an error from [Caller.Deny]. It has what the audit log says of that.
type denial struct {
	actor  audit.Actor
	action audit.Action
	name   stack.Name
	// lacking is the role that would have been enough, if there is one.
	lacking string
	logged  bool
}

func (*denial) Error() string { return "access denied" }

// RoleLacking returns the role that a caller was denied an action for, in words. It reports false for any other error.
func RoleLacking(err error) (string, bool) {
	denied, isDenial := errors.AsType[*denial](err)
	if !isDenial || denied.lacking == "" {
		return "", false
	}
	return denied.lacking, true
}

// LogDenial returns err, after it has put any denial in err into the audit log, once. It must not be called inside a
// transaction.
func LogDenial(ctx context.Context, db *catalog.DB, err error) error {
	denied, isDenial := errors.AsType[*denial](err)
	if !isDenial || denied.logged {
		return err
	}
	if err := denied.log(context.WithoutCancel(ctx), db); err != nil {
		return err
	}
	denied.logged = true
	return err
}

// log adds the stack's ID, by which the entry follows a rename.
func (d *denial) log(ctx context.Context, db *catalog.DB) error {
	entry := audit.Entry{Actor: d.actor, Action: audit.Deny, Detail: string(d.action)}
	if d.name != (stack.Name{}) {
		row, _, err := registry.ByName(ctx, db, d.name)
		if err != nil {
			return err
		}
		entry.StackID = row.ID
		entry.StackName = d.name.String()
	}
	return audit.WriteAlone(ctx, db, entry)
}

// Authorize refuses, and logs the denial, unless the caller may take the action on the stack of that name.
func Authorize(ctx context.Context, db *catalog.DB, caller Caller, action audit.Action, name stack.Name) error {
	if err := name.Validate(); err != nil {
		return err
	}
	return LogDenial(ctx, db, caller.Check(action, name))
}
