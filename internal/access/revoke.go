package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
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

// A RevocationPlan says what a revocation would end.
type RevocationPlan struct {
	Token auth.Token
	// Dependants are the tokens and sessions that were made with Token, and are still good.
	Dependants []auth.Token
	// Locked are the stacks whose locks would be left behind.
	Locked []stack.Name
	// HasMigrated is set if another store needs the same revocation.
	HasMigrated bool
}

// Digest changes with all that the plan would end.
func (p RevocationPlan) Digest() string {
	digest := sha256.New()
	fmt.Fprint(digest, p.Token.ID, p.Locked)
	for _, dependant := range p.Dependants {
		fmt.Fprint(digest, dependant.ID)
	}
	return fmt.Sprintf("%.16x", digest.Sum(nil))
}

// PlanRevocation changes nothing.
func (s *Service) PlanRevocation(ctx context.Context, caller auth.Caller, name string) (RevocationPlan, error) {
	now, err := s.db.Now(ctx)
	if err != nil {
		return RevocationPlan{}, err
	}
	plan, _, err := planRevocation(ctx, change.CurrentStore{Caller: caller, Now: now, Catalog: s.db}, name)
	if err := s.admit(ctx, err); err != nil {
		return RevocationPlan{}, err
	}
	plan.HasMigrated, err = change.HasMigrated(ctx, s.db)
	return plan, err
}

func planRevocation(ctx context.Context, store change.CurrentStore, name string) (RevocationPlan, auth.Edit, error) {
	var edit auth.Edit
	token, err := findRevocable(ctx, store.Catalog, store.Caller, name)
	if err != nil {
		return RevocationPlan{}, edit, err
	}
	if err := edit.Revoke(ctx, store.Catalog, token, store.Now); err != nil {
		return RevocationPlan{}, edit, err
	}
	plan := RevocationPlan{Token: token}
	for _, ended := range edit.Revoked() {
		if ended.ID != token.ID && !ended.Expired(store.Now) && !ended.IsInHandover() {
			plan.Dependants = append(plan.Dependants, ended)
		}
	}
	plan.Locked, err = lockedWith(ctx, store.Catalog, edit.Revoked())
	return plan, edit, err
}

// RevokeToken ends a token at once, and with it the leases of the updates that it started. seen, unless empty, is the
// digest of the only plan to carry out.
func (s *Service) RevokeToken(ctx context.Context, caller auth.Caller, name, seen string) (Revoked, error) {
	return s.revoke(ctx, caller, change.RevokeToken, func(store change.CurrentStore) (change.StoreChange, error) {
		plan, edit, err := planRevocation(ctx, store, name)
		if err == nil && seen != "" && seen != plan.Digest() {
			err = fault.Conflict.Errorf("what would end with %s has changed, so nothing was revoked: look again", name)
		}
		return change.StoreChange{Accounts: edit, Detail: name}, err
	})
}

func findRevocable(ctx context.Context, q catalog.Querier, caller auth.Caller, name string) (auth.Token, error) {
	if err := checkManagesTokens(caller, audit.RevokeToken); err != nil {
		return auth.Token{}, err
	}
	token, err := findStored(ctx, q, name)
	if err != nil {
		return token, err
	}
	grants, err := token.Grants(ctx, q)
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
	ended := result.Change.Accounts.Revoked()
	for _, token := range ended {
		revoked.Tokens = append(revoked.Tokens, token.Name)
	}
	revoked.Locked, err = lockedWith(ctx, s.db, ended)
	return revoked, err
}

func lockedWith(ctx context.Context, q catalog.Querier, tokens []auth.Token) ([]stack.Name, error) {
	var all []stack.Name
	for _, token := range tokens {
		locked, err := token.LockedStacks(ctx, q)
		if err != nil {
			return nil, err
		}
		all = append(all, locked...)
	}
	slices.SortFunc(all, stack.Name.Compare)
	return all, nil
}
