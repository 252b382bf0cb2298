package access

import (
	"context"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/stack"
)

// Revoked says what a revocation ended.
type Revoked struct {
	// Tokens are the one that was named, and those made with it.
	Tokens []string
	// Locked are the stacks whose locks the tokens leave behind.
	Locked []stack.Name
	// Warnings say which other stores need the same revocation.
	Warnings []string
}

// RevokeToken ends a token at once, and with it the leases of the updates that it started.
func (s *Service) RevokeToken(ctx context.Context, caller auth.Caller, name string) (Revoked, error) {
	return s.revoke(ctx, caller, change.RevokeToken, func(store change.CurrentStore) (change.StoreChange, error) {
		token, err := findRevocable(ctx, store, name)
		if err != nil {
			return change.StoreChange{}, err
		}
		var edit auth.Edit
		err = edit.Revoke(ctx, store.Catalog, token, store.Now)
		return change.StoreChange{Accounts: edit, Detail: name}, err
	})
}

func findRevocable(ctx context.Context, store change.CurrentStore, name string) (auth.Token, error) {
	caller := store.Caller
	if err := checkManagesTokens(caller, audit.RevokeToken); err != nil {
		return auth.Token{}, err
	}
	token, err := findStored(ctx, store.Catalog, name)
	if err != nil {
		return token, err
	}
	grants, err := token.Grants(ctx, store.Catalog)
	if err != nil {
		return token, err
	}
	if !manages(caller, audit.RevokeToken, token, grants) {
		return token, caller.Deny(audit.RevokeToken, stack.Name{},
			"%s may not revoke %s: that takes the role admin on all that it reaches", caller.User, name)
	}
	return token, nil
}

// revoke commits a decision that ends tokens. They can take no lock after that, so the list of their locks is complete.
func (s *Service) revoke(
	ctx context.Context, caller auth.Caller, op change.Op, decide change.StoreDecision,
) (Revoked, error) {
	result, err := s.committer.CommitStore(ctx, caller, op, decide)
	if err != nil {
		return Revoked{}, err
	}
	revoked := Revoked{Warnings: result.Warnings}
	for _, token := range result.Change.Accounts.Revoked() {
		locked, err := token.LockedStacks(ctx, s.db)
		if err != nil {
			return Revoked{}, err
		}
		revoked.Tokens = append(revoked.Tokens, token.Name)
		revoked.Locked = append(revoked.Locked, locked...)
	}
	return revoked, nil
}
