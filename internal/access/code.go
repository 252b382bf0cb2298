package access

import (
	"context"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
)

// `terraform login` gets its token by OAuth's authorization code, with PKCE. A code is stored as a token, so that any
// server can redeem it. Its secret is the code together with the challenge, and so a wrong verifier finds nothing.

// CancelledCode ends a login that its person has declined. The program would otherwise wait for ever.
const CancelledCode = "cancelled"

// IssueCode returns a code that [Service.RedeemCode] takes once, for the wanted token. challenge is the S256 digest of
// a verifier that only the program knows.
func (s *Service) IssueCode(
	ctx context.Context, caller auth.Caller, wanted OwnToken, challenge string,
) (string, error) {
	minted, err := wanted.mint(auth.Code)
	if err != nil {
		return "", err
	}
	code := minted.Secret + "-" + wanted.Lifetime.String()
	minted.Secret = secretOfCode(code, challenge)
	_, err = s.derive(ctx, caller, change.SignIn, minted, auth.HandoverTime)
	return code, err
}

func secretOfCode(code, challenge string) string { return code + " " + challenge }

// RedeemCode returns the personal token that a code stands for.
func (s *Service) RedeemCode(ctx context.Context, code, verifier string, from audit.Actor) (Minted, error) {
	if code == CancelledCode {
		return Minted{}, fault.Unauthenticated.Errorf("the login was cancelled in the browser")
	}
	caller, err := s.authenticate(ctx, secretOfCode(code, oauth2.S256ChallengeFromVerifier(verifier)), from)
	if err != nil {
		return Minted{}, s.countFailure(ctx, caller.Actor, err)
	}
	_, text, _ := strings.Cut(code, "-")
	lifetime, err := time.ParseDuration(text)
	if err != nil || caller.Credential().Kind != auth.Code {
		return Minted{}, fault.Invalid.Errorf("this is not a code from the console")
	}
	return s.CreateOwnToken(ctx, caller, OwnToken{Note: caller.Credential().Note, Lifetime: lifetime})
}
