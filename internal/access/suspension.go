package access

import (
	"context"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
)

// A Suspension is what doubt has done to the tokens and trust rules.
type Suspension struct {
	// ID changes whenever they are suspended anew. It is empty if Suspended is.
	ID        string
	Suspended []Suspended
}

// A Suspended is a token or a trust rule that [Service.ResumeTokens] takes by its name.
type Suspended struct{ Name, User, Note string }

// Suspension lists the suspended tokens and trust rules that the caller is admin of, without sessions and jobs.
func (s *Service) Suspension(ctx context.Context, caller auth.Caller) (Suspension, error) {
	trusts, err := s.Trusts(ctx, caller)
	if err != nil {
		return Suspension{}, err
	}
	tokens, err := s.Tokens(ctx, caller)
	if err != nil {
		return Suspension{}, err
	}
	var suspended []Suspended
	for _, trust := range trusts {
		if trust.Suspended {
			suspended = append(suspended, Suspended{Name: string(auth.TrustSubject(trust.Name)), Note: trust.Issuer})
		}
	}
	for _, info := range tokens {
		isLasting := !info.Expired && (info.Kind == auth.Machine || info.Kind == auth.Personal)
		if info.Suspended && isLasting && mayResume(caller, info.Token, info.Grants) {
			suspended = append(suspended, Suspended{Name: info.Name, User: info.User, Note: info.Note})
		}
	}
	if len(suspended) == 0 {
		return Suspension{}, nil
	}
	id, err := suspensionID(ctx, s.db)
	return Suspension{ID: id, Suspended: suspended}, err
}

// suspensionID takes the ID of the audit entry that was committed with the suspension. The store's doubt would not do,
// because that ends when the unknown names are accepted, and the suspension goes on.
func suspensionID(ctx context.Context, q catalog.Querier) (string, error) {
	entry, err := audit.LastOf(ctx, q, audit.Doubt, audit.Restore)
	return entry.String(), err
}

func checkSameSuspension(ctx context.Context, q catalog.Querier, seen string) error {
	if seen == "" {
		return nil
	}
	current, err := suspensionID(ctx, q)
	if err != nil {
		return err
	}
	if current != seen {
		return fault.Conflict.Errorf("there has been a restore, a recovery or a failover since that list, so nothing " +
			"was resumed: look again")
	}
	return nil
}
