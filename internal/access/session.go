package access

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
)

const (
	sessionTime = 12 * time.Hour
	// longestPersonalTime bounds how long someone who has left the identity provider keeps their rights.
	longestPersonalTime = 30 * 24 * time.Hour
)

// SignIn returns a session for whoever holds a token. The session ends with that token.
func (s *Service) SignIn(ctx context.Context, secret string, from audit.Actor) (Minted, error) {
	caller, err := s.Authenticate(ctx, secret, from)
	if err != nil {
		return Minted{}, err
	}
	return s.derive(ctx, caller, change.SignIn, mint(auth.Token{Kind: auth.Session}, string(auth.Session)), sessionTime)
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

// CreateOwnToken makes a token that acts as the caller. It outlasts a session, but not the token that signed in.
func (s *Service) CreateOwnToken(
	ctx context.Context, caller auth.Caller, note string, lifetime time.Duration,
) (Minted, error) {
	note = strings.TrimSpace(note)
	if err := validateOwnToken(note, lifetime); err != nil {
		return Minted{}, err
	}
	personal := mint(auth.Token{Kind: auth.Personal, Note: note}, string(auth.Personal))
	return s.derive(ctx, caller, change.CreateToken, personal, lifetime)
}

func validateOwnToken(note string, lifetime time.Duration) error {
	if !auth.IsLine(note) {
		return fault.Invalid.Errorf("say what the token is for, in one line of at most %d characters", auth.LongestLine)
	}
	if lifetime <= 0 || lifetime > longestPersonalTime {
		return fault.Invalid.Errorf("a personal token lasts at most %.0f days", longestPersonalTime.Hours()/24)
	}
	return nil
}

// derive completes and stores a token that has the caller's rights and no more. A code is good for only one such token.
func (s *Service) derive(
	ctx context.Context, caller auth.Caller, op change.Op, minted Minted, lifetime time.Duration,
) (Minted, error) {
	credential := caller.Credential()
	minted.User = caller.User
	minted.CreatedBy = caller.User
	minted.Parent = credential.ID
	if credential.IsBrowsers() {
		minted.Parent = credential.Parent
	}
	minted.Hash = auth.Hash(minted.Secret)
	if credential.FromEnvironment {
		minted.Hash = s.environmentHash(minted.Secret)
	}
	return s.commitToken(ctx, caller, op, minted, func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckSignedIn(op.Action()); err != nil {
			return change.StoreChange{}, err
		}
		expiry, err := withinParent(ctx, store.Catalog, minted.Parent, store.Now.Add(lifetime))
		if err != nil {
			return change.StoreChange{}, err
		}
		derived := minted.Token
		derived.Subjects = store.Caller.Credential().Subjects
		derived.ExpiresAt = expiry
		added := adding(derived, store.Now)
		added.Detail = derived.Name
		if credential.Kind == auth.Code {
			err = added.Accounts.Revoke(ctx, store.Catalog, credential, store.Now)
		}
		return added, err
	})
}

// withinParent cuts the wanted expiry to the parent's.
func withinParent(ctx context.Context, q catalog.Querier, id uuid.UUID, wanted time.Time) (time.Time, error) {
	if id == uuid.Nil {
		return wanted, nil
	}
	parent, found, err := auth.TokenByID(ctx, q, id)
	switch {
	case err != nil:
		return time.Time{}, err
	case !found || !parent.RevokedAt.IsZero():
		return time.Time{}, fault.Unauthenticated.Errorf("the token that signed in has been revoked")
	case parent.Expired(wanted):
		return parent.ExpiresAt, nil
	}
	return wanted, nil
}
