package access

import (
	"context"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity"
)

// lastUseStep spares most requests a write.
const lastUseStep = time.Minute

// Authenticate returns the caller that holds secret: a token, or the JWT of a CI job. from gives the request's address
// and ID.
func (s *Service) Authenticate(ctx context.Context, secret string, from audit.Actor) (auth.Caller, error) {
	caller, err := s.authenticate(ctx, secret, from)
	if err == nil && caller.Credential().IsBrowsers() {
		err = fault.Unauthenticated.Errorf("a browser's sign-in is not a token")
	}
	if err != nil {
		return auth.Caller{}, s.countFailure(ctx, caller.Actor, err)
	}
	if caller.Credential().Kind == auth.Offered {
		return caller, s.takeOffer(ctx, caller)
	}
	return caller, nil
}

// countFailure returns err, and counts it as a failed sign-in if the credential was at fault.
func (s *Service) countFailure(ctx context.Context, who audit.Actor, err error) error {
	if errors.Is(err, fault.Unauthenticated) {
		return s.FailSignIn(ctx, who, err)
	}
	return err
}

// authenticate returns, even with an error, a caller that says who was refused, as far as that is known.
func (s *Service) authenticate(ctx context.Context, secret string, from audit.Actor) (auth.Caller, error) {
	if subtle.ConstantTimeCompare(auth.Hash(secret), s.adminHash) == 1 {
		return auth.EnvironmentAdmin(from), nil
	}
	unknown := auth.Caller{Actor: from}
	seen, err := s.sight(ctx, secret, from)
	if err != nil {
		return unknown, err
	}
	caller, err := auth.CallerOf(ctx, s.db, seen, from)
	if err != nil || seen.At.Sub(seen.Token.LastUsedAt) < lastUseStep {
		return caller, err
	}
	return caller, auth.NoteUse(ctx, s.db, seen.Token.ID)
}

func (s *Service) sight(ctx context.Context, secret string, from audit.Actor) (seen auth.Sighting, err error) {
	var stored *auth.Token
	seen.At, err = s.db.RunTimed(ctx,
		auth.ReadingStamp(&seen.Stamp), auth.ReadingTokenByHash(&stored, auth.Hash(secret), s.environmentHash(secret)))
	if err != nil {
		return seen, err
	}
	if stored != nil {
		seen.Token = *stored
		seen.Token.FromEnvironment = subtle.ConstantTimeCompare(stored.Hash, s.environmentHash(secret)) == 1
		return seen, nil
	}
	jwt, isJWT := identity.Peek(secret)
	if !isJWT {
		return seen, fault.Unauthenticated.Errorf("the token is not valid on this server")
	}
	seen.Token, err = s.admitJWT(ctx, secret, jwt, from, seen.At)
	return seen, err
}

// environmentHash is the hash of a token that was made with the admin's token from outside, and so must end with that.
func (s *Service) environmentHash(secret string) []byte {
	return auth.Hash(secret + "\x00" + string(s.adminHash))
}
