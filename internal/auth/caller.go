// Package auth says who a caller is and what that caller may do. It owns the tables of users, tokens, grants and trust
// rules, and the one table of what each role allows.
//
// Nothing is cached, so a change takes effect on every server with the next request.
package auth

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// AdminUser is the user that every store starts with. It needs no grant, and so cannot be locked out.
const AdminUser = "admin"

// EnvironmentToken names the admin's token that is set from outside, and never stored.
const EnvironmentToken = "environment"

// A Caller is someone whose token has been checked. The zero Caller may do nothing.
type Caller struct {
	audit.Actor
	token Token
	// grants is empty once the token has expired or is suspended. Its locks are then all that it has left.
	grants  []Grant
	locks   []locks.Named
	expired bool
	// stamp is the team's from before the token was read.
	stamp Stamp
}

// A Stamp changes with every user, token, grant and trust rule.
type Stamp struct{ id uuid.UUID }

// ReadingStamp returns the step that reads the team's stamp.
func ReadingStamp(stamp *Stamp) catalog.Step {
	return catalog.ReadingValue(&stamp.id, catalog.NewStatement(`SELECT stamp FROM team`))
}

// A Sighting is a stored token as it was at one moment.
type Sighting struct {
	Token Token
	Stamp Stamp
	At    time.Time
}

var everything = Grant{Subject: AdminSubject, Role: Admin}

// Operator returns the caller for someone who holds the store and its key, and so may do anything.
func Operator(actor audit.Actor) Caller { return Caller{Actor: actor, grants: []Grant{everything}} }

// EnvironmentAdmin returns the caller for [EnvironmentToken].
func EnvironmentAdmin(from audit.Actor) Caller {
	token := Token{
		Name: EnvironmentToken, Kind: Personal, User: AdminUser, Subjects: []Subject{AdminSubject},
		FromEnvironment: true,
	}
	return Caller{Actor: token.Actor(from), token: token, grants: []Grant{everything}}
}

// CallerOf returns the caller that holds a stored token. from gives the request's address and ID. With an error, the
// caller still says who was refused.
func CallerOf(ctx context.Context, q catalog.Querier, seen Sighting, from audit.Actor) (Caller, error) {
	token := seen.Token
	caller := Caller{Actor: token.Actor(from), token: token, expired: token.Expired(seen.At), stamp: seen.Stamp}
	if err := token.CheckNotRevoked(); err != nil {
		return caller, err
	}
	grants, err := token.Grants(ctx, q, locks.ReadingTakenWith(&caller.locks, token.ID))
	switch {
	case err != nil:
		return caller, err
	case !caller.isLapsed():
		caller.grants = grants
	case len(caller.locks) > 0:
	case caller.expired:
		return caller, fault.Unauthenticated.Errorf("the token %s expired at %s",
			token.Name, token.ExpiresAt.Format(time.RFC3339))
	default:
		return caller, token.errSuspended(nil)
	}
	return caller, nil
}

func (c Caller) isLapsed() bool { return c.expired || c.token.Suspended }

// IsCurrent reports whether nothing that bears on the caller has changed, given the team's stamp now.
func (c Caller) IsCurrent(stamp Stamp) bool { return c.token.ID == uuid.Nil || c.stamp == stamp }

// Reload returns the caller with the grants that it has now, and fails if its token has been revoked. A commit can come
// long after its request was authenticated. A token that has expired since may still finish that request.
func (c Caller) Reload(ctx context.Context, q catalog.Querier) (Caller, error) {
	token, found, err := TokenByID(ctx, q, c.token.ID)
	if err != nil {
		return c, err
	}
	if !found {
		return c, fault.Unauthenticated.Errorf("the token %s is no longer in this store", c.token.Name)
	}
	if err := token.CheckNotRevoked(); err != nil {
		return c, err
	}
	c.token.Subjects = token.Subjects // The removal of a trust rule takes its subject away.
	c.token.Suspended = token.Suspended
	if c.isLapsed() {
		c.grants = nil
		return c, nil
	}
	c.grants, err = token.Grants(ctx, q)
	return c, err
}

// Credential returns the caller's token. Its ID is nil if the token is not stored.
func (c Caller) Credential() Token { return c.token }

// NewLock returns a lock on a stack, as the caller takes it now.
func (c Caller) NewLock(row stack.Row, id, operation string, now time.Time) *locks.Lock {
	return &locks.Lock{
		Stack: row.ID, ID: id, Operation: operation, Base: row.Head.Number,
		User: c.User, Address: c.Address, Token: c.token.ID, TakenAt: now, HeartbeatAt: now,
	}
}

// IsWritingUnder reports whether the caller's token took the lock, and not only for a plan.
func (c Caller) IsWritingUnder(lock *locks.Lock) bool {
	return lock != nil && !lock.ForPlan() && lock.Token == c.token.ID
}

// IsMachine reports whether the caller is a token or a CI job, and no user.
func (c Caller) IsMachine() bool { return !c.token.IsPersons() }

// Owns reports whether a token is one of the caller's own.
func (c Caller) Owns(token Token) bool {
	return c.token.IsOwned() && token.IsOwned() && token.User == c.User
}

// Grants returns what the caller holds.
func (c Caller) Grants() []Grant { return slices.Clone(c.grants) }

// Can reports whether the caller may take an action on the stack of that name.
func (c Caller) Can(action audit.Action, name stack.Name) bool {
	if c.holds(action, func(on stack.Pattern) bool { return on.Matches(name) }) {
		return true
	}
	return slices.ContainsFunc(c.locks, func(lock locks.Named) bool {
		return lock.Name == name && roleToTake(lock).allows(action) && slices.Contains(toFinish, action)
	})
}

func roleToTake(lock locks.Named) Role {
	if lock.ForPlan() {
		return Planner
	}
	return Writer
}

// CanOn reports whether one grant allows an action on all that a pattern could select.
func (c Caller) CanOn(action audit.Action, pattern stack.Pattern) bool {
	return c.holds(action, func(on stack.Pattern) bool { return on.Covers(pattern) })
}

// CanWithin reports whether a grant allows an action on some of what a pattern could select.
func (c Caller) CanWithin(action audit.Action, pattern stack.Pattern) bool {
	return c.holds(action, pattern.Meets)
}

// CanSomewhere reports whether any grant allows an action.
func (c Caller) CanSomewhere(action audit.Action) bool {
	return c.holds(action, func(stack.Pattern) bool { return true })
}

func (c Caller) holds(action audit.Action, reaches func(stack.Pattern) bool) bool {
	return slices.ContainsFunc(c.grants, func(g Grant) bool { return reaches(g.Pattern) && g.Role.allows(action) })
}
