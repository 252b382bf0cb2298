package access

import (
	"context"
	"strings"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
)

const sessionTime = 12 * time.Hour

// SignIn returns a session for whoever holds a token. The session ends with that token.
func (s *Service) SignIn(ctx context.Context, secret string, seed Seed, from audit.Actor) (Minted, error) {
	caller, err := s.Authenticate(ctx, secret, from)
	if err != nil {
		return Minted{}, err
	}
	return s.derive(ctx, caller, change.SignIn, mintFrom(seed, auth.Token{Kind: auth.Session}), sessionTime)
}

// AuthenticateSession returns the caller of a session. One that has ended is no failed sign-in: browsers keep theirs
// for a while.
func (s *Service) AuthenticateSession(ctx context.Context, secret string, from audit.Actor) (auth.Caller, error) {
	ended := fault.Unauthenticated.Errorf("sign in first")
	if !strings.HasPrefix(secret, auth.TokenPrefix) {
		return auth.Caller{}, ended
	}
	caller, err := s.authenticate(ctx, secret, from)
	if err != nil {
		return auth.Caller{}, err
	}
	if caller.Credential().Kind != auth.Session {
		return auth.Caller{}, ended
	}
	return caller, nil
}

// SignOut ends the caller's session.
func (s *Service) SignOut(ctx context.Context, caller auth.Caller) error {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		var edit auth.Edit
		err := edit.Revoke(ctx, store.Catalog, caller.Credential(), store.Now)
		return change.StoreChange{Accounts: edit}, err
	}
	_, err := s.committer.CommitStore(ctx, caller, change.SignOut, decide)
	return err
}
