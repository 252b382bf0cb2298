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
	"github.com/statekeep/statekeep/internal/registry"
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
	// grants is empty once the token has expired. Its locks are then all that it has left.
	grants  []Grant
	locks   []heldLock
	expired bool
}

type heldLock struct {
	name stack.Name
	role Role // the role that taking the lock needed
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
func CallerOf(ctx context.Context, q catalog.Querier, token Token, from audit.Actor, now time.Time) (Caller, error) {
	caller := Caller{Actor: token.Actor(from), token: token, expired: token.Expired(now)}
	if err := token.CheckNotRevoked(); err != nil {
		return caller, err
	}
	var err error
	caller.locks, err = locksOf(ctx, q, token)
	switch {
	case err != nil:
		return caller, err
	case !caller.expired:
		caller.grants, err = token.Grants(ctx, q)
		return caller, err
	case len(caller.locks) == 0:
		return caller, fault.Unauthenticated.Errorf("the token %s expired at %s",
			token.Name, token.ExpiresAt.Format(time.RFC3339))
	}
	return caller, nil
}

// Reload returns the caller with the grants that it has now, and fails if its token has been revoked. A commit can come
// long after its request was authenticated. A token that has expired since may still finish that request.
func (c Caller) Reload(ctx context.Context, q catalog.Querier) (Caller, error) {
	if c.token.ID == uuid.Nil {
		return c, nil
	}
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
	if c.expired {
		return c, nil
	}
	c.grants, err = token.Grants(ctx, q)
	return c, err
}

func locksOf(ctx context.Context, q catalog.Querier, token Token) ([]heldLock, error) {
	taken, err := locks.TakenWith(ctx, q, token.ID)
	if err != nil {
		return nil, err
	}
	var held []heldLock
	for _, lock := range taken {
		row, err := registry.ByID(ctx, q, lock.Stack)
		if err != nil {
			return nil, err
		}
		role := Writer
		if lock.ForPlan() {
			role = Planner
		}
		held = append(held, heldLock{row.Name, role})
	}
	return held, nil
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
	return slices.ContainsFunc(c.locks, func(lock heldLock) bool {
		return lock.name == name && lock.role.allows(action) && slices.Contains(toFinish, action)
	})
}

// CanOn reports whether one grant allows an action on all that a pattern could select.
func (c Caller) CanOn(action audit.Action, pattern stack.Pattern) bool {
	return c.holds(action, func(on stack.Pattern) bool { return on.Covers(pattern) })
}

// CanSomewhere reports whether any grant allows an action.
func (c Caller) CanSomewhere(action audit.Action) bool {
	return c.holds(action, func(stack.Pattern) bool { return true })
}

func (c Caller) holds(action audit.Action, reaches func(stack.Pattern) bool) bool {
	return slices.ContainsFunc(c.grants, func(g Grant) bool { return reaches(g.Pattern) && g.Role.allows(action) })
}
