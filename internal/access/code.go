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

const codeTime = 5 * time.Minute

// A Consent is a person's leave for a program to get a token of theirs.
type Consent struct {
	// Challenge is the S256 digest of a verifier that only the program knows.
	Challenge string
	Note      string
	Lifetime  time.Duration
}

// IssueCode returns a code that [Service.RedeemCode] takes once.
func (s *Service) IssueCode(ctx context.Context, caller auth.Caller, consent Consent) (string, error) {
	note := strings.TrimSpace(consent.Note)
	if err := validateOwnToken(note, consent.Lifetime); err != nil {
		return "", err
	}
	minted := mint(auth.Token{Kind: auth.Code, Note: note}, string(auth.Code))
	code := minted.Secret + "-" + consent.Lifetime.String()
	minted.Secret = secretOfCode(code, consent.Challenge)
	_, err := s.derive(ctx, caller, change.SignIn, minted, codeTime)
	return code, err
}

func secretOfCode(code, challenge string) string { return code + " " + challenge }

// RedeemCode returns the personal token that a code stands for.
func (s *Service) RedeemCode(ctx context.Context, code, verifier string, from audit.Actor) (Minted, error) {
	caller, err := s.authenticate(ctx, secretOfCode(code, oauth2.S256ChallengeFromVerifier(verifier)), from)
	if err != nil {
		return Minted{}, s.countFailure(ctx, caller.Actor, err)
	}
	_, text, _ := strings.Cut(code, "-")
	lifetime, err := time.ParseDuration(text)
	if err != nil || caller.Credential().Kind != auth.Code {
		return Minted{}, fault.Invalid.Errorf("this is not a code from the console")
	}
	return s.CreateOwnToken(ctx, caller, caller.Credential().Note, lifetime)
}
