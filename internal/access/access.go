// Package access turns tokens into callers, and decides what a caller may do.
package access

import (
	"context"
	"crypto/subtle"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// AdminUser is the user that every store starts with.
const AdminUser = "admin"

// A Caller is someone whose token has been checked. The zero Caller may do nothing.
type Caller struct {
	audit.Actor
	admin bool
}

// Operator returns the caller for someone who holds the store and its key, and so may do anything.
func Operator(actor audit.Actor) Caller { return Caller{Actor: actor, admin: true} }

// Service authenticates and authorises.
type Service struct {
	db *catalog.DB
	// adminHash is of a token that is set from outside and never stored, so that unsetting it revokes it.
	adminHash []byte
}

// New returns the service. adminToken, unless empty, is accepted as the admin's.
func New(db *catalog.DB, adminToken string) *Service {
	service := &Service{db: db}
	if adminToken != "" {
		service.adminHash = Hash(adminToken)
	}
	return service
}

// Authenticate returns the caller that holds token. from gives the request's address and ID.
func (s *Service) Authenticate(ctx context.Context, token string, from audit.Actor) (Caller, error) {
	hash := Hash(token)
	caller, found := Caller{Actor: audit.Actor{User: AdminUser, Token: "environment"}, admin: true}, true
	if subtle.ConstantTimeCompare(hash, s.adminHash) == 0 {
		var err error
		caller, found, err = catalog.One(ctx, s.db, func(c *Caller) []any { return []any{&c.User, &c.Token, &c.admin} }, `
			SELECT users.name, tokens.name, users.admin FROM tokens JOIN users ON users.name = tokens.user_name
			WHERE tokens.hash = $1`, hash)
		if err != nil {
			return Caller{}, err
		}
	}
	if !found {
		return Caller{}, fault.Unauthenticated.Errorf("the token is not valid on this server")
	}
	caller.Address, caller.RequestID = from.Address, from.RequestID
	return caller, nil
}

// Authorize refuses, and records the refusal, unless the caller may take the action. target is a stack's name, or
// empty for an action that concerns no single stack.
func (s *Service) Authorize(ctx context.Context, caller Caller, action audit.Action, target string) error {
	if caller.admin {
		return nil
	}
	refusal := audit.Entry{Actor: caller.Actor, Action: audit.Deny, StackName: target, Detail: string(action)}
	if err := audit.RecordAlone(ctx, s.db, refusal); err != nil {
		return err
	}
	return fault.Forbidden.Errorf("user %q does not have the right %s here", caller.User, action)
}
