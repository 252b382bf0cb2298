package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// keepSpentFor is long enough for any preview to end, whose lease goes by its token's row.
const keepSpentFor = 7 * 24 * time.Hour

// NewMachineToken is a token to create. A Lifetime of 0 has no end.
type NewMachineToken struct {
	Name     string
	Role     auth.Role
	Pattern  stack.Pattern
	Lifetime time.Duration
}

// TokenInfo is a token as a listing shows it.
type TokenInfo struct {
	auth.Token
	Grants  []auth.Grant
	Expired bool
}

// CreateToken makes a token with one grant, which the caller must be admin of. It also returns the token's secret.
func (s *Service) CreateToken(ctx context.Context, caller auth.Caller, n NewMachineToken) (TokenInfo, string, error) {
	grant := auth.Grant{Subject: auth.TokenSubject(n.Name), Role: n.Role, Pattern: n.Pattern}
	minted := mint(auth.Token{
		Kind: auth.Machine, User: string(grant.Subject), Subjects: []auth.Subject{grant.Subject},
		CreatedBy: caller.User,
	}, "")
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := checkMayGrant(store.Caller, audit.CreateToken, grant); err != nil {
			return change.StoreChange{}, err
		}
		if err := checkTokenNameFree(ctx, store.Catalog, n.Name); err != nil {
			return change.StoreChange{}, err
		}
		token := minted.Token
		token.Name = n.Name
		if n.Lifetime > 0 {
			token.ExpiresAt = store.Now.Add(n.Lifetime)
		}
		added := adding(token, store.Now)
		addFirstGrant(&added.Accounts, grant, store)
		added.Detail = fmt.Sprintf("%s, %s on %s", n.Name, n.Role, n.Pattern.Shown())
		return added, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.CreateToken, decide)
	if err != nil {
		return TokenInfo{}, "", err
	}
	added := result.Change.Accounts.Added
	return TokenInfo{Token: added.Tokens[0], Grants: added.Grants}, minted.Secret, nil
}

func checkTokenNameFree(ctx context.Context, q catalog.Querier, name string) error {
	if err := auth.ValidateName("token", name); err != nil {
		return err
	}
	if name == auth.EnvironmentToken {
		return fault.Invalid.Errorf("the name %s is kept for the token in STATEKEEP_ADMIN_TOKEN", name)
	}
	_, taken, err := auth.TokenByName(ctx, q, name)
	if taken {
		return fault.Conflict.Errorf(
			"there is a token called %s already: rotate or revoke it, or choose another name", name)
	}
	return err
}

// findStored returns the token of that name which is not revoked.
func findStored(ctx context.Context, q catalog.Querier, name string) (auth.Token, error) {
	if err := auth.ValidateName("token", name); err != nil {
		return auth.Token{}, err
	}
	if name == auth.EnvironmentToken {
		return auth.Token{}, fault.Invalid.Errorf(
			"that token is not stored: unset STATEKEEP_ADMIN_TOKEN on each server, and restart it")
	}
	token, found, err := auth.TokenByName(ctx, q, name)
	if err == nil && !found {
		return token, fault.NotFound.Errorf("there is no token called %s: `statekeep token list` has the names", name)
	}
	return token, err
}

// Tokens returns the tokens that the caller may revoke. Jobs and sessions are left out once they are good for nothing.
func (s *Service) Tokens(ctx context.Context, caller auth.Caller) ([]TokenInfo, error) {
	if err := s.admit(ctx, checkManagesTokens(caller, audit.ListTokens)); err != nil {
		return nil, err
	}
	now, err := s.db.Now(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := auth.ValidTokens(ctx, s.db)
	if err != nil {
		return nil, err
	}
	spent, err := auth.SpentTokens(ctx, s.db, now)
	if err != nil {
		return nil, err
	}
	var infos []TokenInfo
	for _, token := range tokens {
		if spent[token.ID] || token.IsInHandover() {
			continue
		}
		grants, err := token.Grants(ctx, s.db)
		if err != nil {
			return nil, err
		}
		if manages(caller, audit.ListTokens, token, grants) {
			infos = append(infos, TokenInfo{Token: token, Grants: grants, Expired: token.Expired(now)})
		}
	}
	return infos, nil
}

// DropSpent deletes the rows of jobs and sessions that ended long ago. The audit log keeps their names.
func (s *Service) DropSpent(ctx context.Context) error {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		spent, err := auth.SpentTokens(ctx, store.Catalog, store.Now.Add(-keepSpentFor))
		return change.StoreChange{Accounts: auth.Edit{DroppedTokens: slices.Collect(maps.Keys(spent))}}, err
	}
	_, err := s.committer.CommitStore(ctx, auth.Caller{}, change.DropSpent, decide)
	return err
}

// checkManagesTokens lets through admins, and whoever can have tokens of their own.
func checkManagesTokens(caller auth.Caller, action audit.Action) error {
	if caller.Credential().IsOwned() {
		return caller.CheckSignedIn(action)
	}
	return caller.CheckSomewhere(action)
}

func manages(caller auth.Caller, action audit.Action, token auth.Token, grants []auth.Grant) bool {
	// Its maker keeps control of a token, whatever others have granted it since.
	isMaker := token.Kind == auth.Machine && token.CreatedBy == caller.User && caller.CanSomewhere(action)
	if isMaker || caller.Owns(token) || caller.CanOn(action, stack.Pattern{}) {
		return true
	}
	return !token.IsPersons() && administers(caller, action, grants)
}
