package auth

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// ErrSuspended is a cause of the error for a token or trust rule that doubt has suspended. That error is
// [fault.Forbidden], because the Pulumi CLI shows no message with any other refusal of a token.
var ErrSuspended = errors.New("suspended")

func (t Token) errSuspended(cause error) error {
	return fault.Forbidden.Wrap(errors.Join(cause, ErrSuspended), "The token %s is suspended: the store is in doubt "+
		"after a restore, a recovery or a failover, and may have lost its revocation. An admin ends that with "+
		"`statekeep token resume %[1]s`; `statekeep admin-token` makes a token to do so.", t.Name)
}

// CheckNotSuspended fails for a rule that doubt has suspended.
func (r Rule) CheckNotSuspended() error {
	if !r.Suspended {
		return nil
	}
	return fault.Forbidden.Wrap(ErrSuspended, "The trust rule %s is suspended: the store is in doubt after a restore, "+
		"a recovery or a failover, and may have lost its removal. An admin ends that with "+
		"`statekeep token resume %s`.", r.Name, TrustSubject(r.Name))
}

// Suspended returns the accounts with each token and trust rule suspended.
func (a Accounts) Suspended() Accounts {
	a.Tokens = slices.Clone(a.Tokens)
	for i, token := range a.Tokens {
		a.Tokens[i].Suspended = token.RevokedAt.IsZero()
	}
	a.Rules = slices.Clone(a.Rules)
	for i := range a.Rules {
		a.Rules[i].Suspended = true
	}
	return a
}

// SuspendAll returns the edit that suspends each token and trust rule in q.
func SuspendAll(ctx context.Context, q catalog.Querier) (Edit, error) {
	accounts, err := ReadAccounts(ctx, q)
	suspended := accounts.Suspended()
	return Edit{ChangedTokens: suspended.Tokens, Added: Accounts{Rules: suspended.Rules}}, err
}

// CountSuspended counts the trust rules, and the machine and personal tokens, that would work if they were resumed.
func CountSuspended(ctx context.Context, q catalog.Querier, now time.Time) (int, error) {
	count, _, err := catalog.Value[int](ctx, q, `
		SELECT (SELECT COUNT(*) FROM trust_rules WHERE suspended) + (SELECT COUNT(*) FROM tokens
			WHERE suspended AND revoked_at IS NULL AND kind IN ($1, $2) AND (expires_at IS NULL OR expires_at > $3))`,
		Machine, Personal, now)
	return count, err
}
