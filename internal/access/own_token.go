package access

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
)

// longestPersonalTime bounds how long someone who has left the identity provider keeps their rights.
const longestPersonalTime = 30 * 24 * time.Hour

// An OwnToken is a personal token to create.
type OwnToken struct {
	Note     string
	Lifetime time.Duration
	Seed     Seed
}

func (o OwnToken) mint(kind auth.Kind) (Minted, error) {
	note := strings.TrimSpace(o.Note)
	if !auth.IsLine(note) {
		return Minted{}, fault.Invalid.Errorf(
			"say what the token is for, in one line of at most %d characters", auth.LongestLine)
	}
	if o.Lifetime <= 0 || o.Lifetime > longestPersonalTime {
		return Minted{}, fault.Invalid.Errorf(
			"a personal token lasts at most %.0f days", longestPersonalTime.Hours()/24)
	}
	return mintFrom(o.Seed, auth.Token{Kind: kind, Note: note}), nil
}

// CreateOwnToken makes a token that acts as the caller. It outlasts a session, but not the token that signed in.
func (s *Service) CreateOwnToken(ctx context.Context, caller auth.Caller, wanted OwnToken) (Minted, error) {
	return s.createOwn(ctx, caller, wanted, auth.Personal)
}

// OfferOwnToken is [Service.CreateOwnToken] for a program that may have exited. Unless the token is used within
// [auth.HandoverTime], it lapses.
func (s *Service) OfferOwnToken(ctx context.Context, caller auth.Caller, wanted OwnToken) (Minted, error) {
	return s.createOwn(ctx, caller, wanted, auth.Offered)
}

func (s *Service) createOwn(ctx context.Context, caller auth.Caller, wanted OwnToken, kind auth.Kind) (Minted, error) {
	minted, err := wanted.mint(auth.Personal) // An offered token keeps this name once it is personal.
	if err != nil {
		return Minted{}, err
	}
	minted.Kind = kind
	return s.derive(ctx, caller, change.CreateToken, minted, wanted.Lifetime)
}

// takeOffer makes the caller's token a personal one.
func (s *Service) takeOffer(ctx context.Context, caller auth.Caller) error {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		token, _, err := auth.TokenByID(ctx, store.Catalog, caller.Credential().ID)
		if err != nil || token.Kind != auth.Offered {
			return change.StoreChange{}, err
		}
		token.Kind = auth.Personal
		return change.StoreChange{Accounts: auth.Edit{ChangedTokens: []auth.Token{token}}, Detail: token.Name}, nil
	}
	_, err := s.committer.CommitStore(ctx, caller, change.SignIn, decide)
	return err
}

// derive completes and stores a token that has the caller's rights and no more, unless its seed has made it before. A
// code is good for only one such token.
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
	var earlier auth.Token
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckSignedIn(op.Action()); err != nil {
			return change.StoreChange{}, err
		}
		stored, exists, err := auth.TokenByID(ctx, store.Catalog, minted.ID)
		switch {
		case err != nil:
			return change.StoreChange{}, err
		case exists:
			earlier = stored
			return change.StoreChange{}, checkStillGood(stored, store.Now)
		}
		return addingDerived(ctx, store, minted.Token, lifetime)
	}
	added, err := s.commitToken(ctx, caller, op, minted, decide)
	if err == nil && added.ID == uuid.Nil {
		return Minted{Token: earlier, Secret: minted.Secret}, nil
	}
	return added, err
}

func checkStillGood(earlier auth.Token, now time.Time) error {
	if earlier.Expired(now) || !earlier.RevokedAt.IsZero() {
		return fault.Conflict.Errorf("this was sent before, and the token that it made has ended since: try again")
	}
	return nil
}

func addingDerived(
	ctx context.Context, store change.CurrentStore, derived auth.Token, lifetime time.Duration,
) (change.StoreChange, error) {
	expiry, err := withinParent(ctx, store.Catalog, derived.Parent, store.Now.Add(lifetime))
	if err != nil {
		return change.StoreChange{}, err
	}
	credential := store.Caller.Credential()
	derived.Subjects = credential.Subjects
	derived.ExpiresAt = expiry
	added := adding(derived, store.Now)
	added.Detail = derived.Name
	if credential.Kind == auth.Code {
		err = added.Accounts.Revoke(ctx, store.Catalog, credential, store.Now)
	}
	return added, err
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
