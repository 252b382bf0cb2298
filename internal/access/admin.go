package access

import (
	"context"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
)

// EnsureAdmin returns a first token for the admin if the store has no admin yet, and otherwise the empty string.
// Of several servers that start together, one gets the token.
func (s *Service) EnsureAdmin(ctx context.Context, by audit.Actor) (string, error) {
	if s.adminHash != nil {
		return "", nil
	}
	return s.adminToken(ctx, by, true)
}

// NewAdminToken returns one more token for the admin. It is for someone who holds the store and its key.
func (s *Service) NewAdminToken(ctx context.Context, by audit.Actor) (string, error) {
	return s.adminToken(ctx, by, false)
}

func (s *Service) adminToken(ctx context.Context, by audit.Actor, onlyFirst bool) (string, error) {
	minted := mint(auth.Token{
		Kind: auth.Personal, User: auth.AdminUser, Subjects: []auth.Subject{auth.AdminSubject},
		CreatedBy: audit.Storable(by.User),
	}, auth.AdminUser)
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		_, exists, err := auth.UserByName(ctx, store.Catalog, auth.AdminUser)
		if err != nil || (onlyFirst && exists) {
			return change.StoreChange{}, err
		}
		added := adding(minted.Token, store.Now)
		added.Accounts.Added.Users = []auth.User{{Name: auth.AdminUser, CreatedAt: store.Now}}
		added.Action = audit.CreateToken
		added.Detail = minted.Name
		return added, nil
	}
	stored, err := s.commitToken(ctx, auth.Operator(by), change.SignIn, minted, decide)
	return stored.Secret, err
}
