package access

import (
	"context"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/stack"
)

// DefaultOverlap is how long a rotated token's old secret still works, unless the caller says otherwise.
const DefaultOverlap = 24 * time.Hour

// A Rotation gives a token a new secret.
type Rotation struct {
	Name    string
	Overlap time.Duration
	// Lifetime is that of the new secret. With 0, it is as long as the old one's was.
	Lifetime time.Duration
}

// Rotated is a token with its new secret, and what has become of the old secret.
type Rotated struct {
	TokenInfo
	Secret string
	Former TokenInfo
}

// RotateToken gives a new secret the name and grants of a token. The old secret goes on under a name of its own, so
// that a listing shows whether anything still uses it, and so that it can be revoked alone.
func (s *Service) RotateToken(ctx context.Context, caller auth.Caller, r Rotation) (Rotated, error) {
	minted := mint(auth.Token{}, "")
	formerName := nameAfter(r.Name + "-former")
	var grants []auth.Grant
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		old, err := findRotatable(ctx, store, r.Name)
		if err != nil {
			return change.StoreChange{}, err
		}
		grants, err = old.Grants(ctx, store.Catalog)
		if err != nil {
			return change.StoreChange{}, err
		}
		// To have made the token is not enough, since the new secret has all that was granted since.
		if !administers(store.Caller, audit.RotateToken, grants) {
			return change.StoreChange{}, store.Caller.Deny(audit.RotateToken, stack.Name{},
				"%s may not rotate %s: that takes the role admin on all that it reaches", caller.User, r.Name)
		}
		rotating := adding(r.successorOf(old, minted, store.Now), store.Now)
		old.Name = formerName
		rotating.Detail = fmt.Sprintf("%s, whose old secret is %s for %s", r.Name, formerName, period.Format(r.Overlap))
		err = rotating.Accounts.Retire(ctx, store.Catalog, old, minted.ID, store.Now.Add(r.Overlap))
		return rotating, err
	}
	result, err := s.committer.CommitStore(ctx, caller, change.RotateToken, decide)
	if err != nil {
		return Rotated{}, err
	}
	successor := result.Change.Accounts.Added.Tokens[0]
	former := result.Change.Accounts.ChangedTokens[0]
	return Rotated{
		TokenInfo: TokenInfo{Token: successor, Grants: grants},
		Secret:    minted.Secret,
		Former:    TokenInfo{Token: former, Grants: grants, Expired: former.Expired(successor.CreatedAt)},
	}, nil
}

func (r Rotation) successorOf(old auth.Token, minted Minted, now time.Time) auth.Token {
	successor := old
	successor.ID = minted.ID
	successor.Hash = minted.Hash
	successor.LastUsedAt = time.Time{}
	switch {
	case r.Lifetime > 0:
		successor.ExpiresAt = now.Add(r.Lifetime)
	case !old.ExpiresAt.IsZero():
		successor.ExpiresAt = now.Add(old.ExpiresAt.Sub(old.CreatedAt))
	}
	return successor
}

func findRotatable(ctx context.Context, store change.CurrentStore, name string) (auth.Token, error) {
	if err := store.Caller.CheckSomewhere(audit.RotateToken); err != nil {
		return auth.Token{}, err
	}
	if store.Caller.Credential().Kind == auth.Former {
		return auth.Token{}, store.Caller.Deny(audit.RotateToken, stack.Name{},
			"a secret that has been replaced may not rotate a token: use the new one")
	}
	token, err := findStored(ctx, store.Catalog, name)
	switch {
	case err != nil:
		return token, err
	case token.Kind != auth.Machine:
		return token, fault.Invalid.Errorf("only a token from `statekeep token create` can be rotated, and %s is "+
			"of the kind %s", name, token.Kind)
	case token.Suspended:
		return token, fault.Restricted.Errorf("The token %s is suspended, and may have been revoked. "+
			"Run `statekeep token resume %[1]s` first.", name)
	}
	return token, nil
}
