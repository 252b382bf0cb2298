package auth

import (
	"context"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
)

// Accounts are users and what each may do. Their JSON is stored format, in backups.
type Accounts struct {
	Users  []User  `json:"users"`
	Tokens []Token `json:"tokens"`
	Grants []Grant `json:"grants"`
	Rules  []Rule  `json:"trust"`
}

// ReadAccounts returns all of a store's accounts. q should be a snapshot.
func ReadAccounts(ctx context.Context, q catalog.Querier) (Accounts, error) {
	users, err := catalog.All(ctx, q, userFields, selectUsers+`ORDER BY name`)
	if err != nil {
		return Accounts{}, err
	}
	tokens, err := findTokens(ctx, q, `TRUE`)
	if err != nil {
		return Accounts{}, err
	}
	grants, err := AllGrants(ctx, q)
	if err != nil {
		return Accounts{}, err
	}
	rules, err := AllRules(ctx, q)
	return Accounts{Users: users, Tokens: tokens, Grants: grants, Rules: rules}, err
}

// Lasting returns the names of the tokens that are good at a time, apart from jobs and sessions.
func (a Accounts) Lasting(now time.Time) []string {
	var names []string
	for _, token := range a.Tokens {
		if token.lastsAt(now) {
			names = append(names, token.Name)
		}
	}
	return names
}

// WithdrawnIn describes the lasting tokens, grants and trust rules that a still has, and that another store has taken
// away since it got a copy of them.
func (a Accounts) WithdrawnIn(other Accounts, copiedAt time.Time) []string {
	var withdrawn []string
	for _, token := range a.Tokens {
		isRevoked := func(t Token) bool { return t.ID == token.ID && !t.RevokedAt.IsZero() }
		if token.lastsAt(copiedAt) && slices.ContainsFunc(other.Tokens, isRevoked) {
			withdrawn = append(withdrawn, "the token "+token.Name)
		}
	}
	for _, grant := range a.Grants {
		isSame := func(g Grant) bool { return g.String() == grant.String() }
		if grant.CreatedAt.Before(copiedAt) && !slices.ContainsFunc(other.Grants, isSame) {
			withdrawn = append(withdrawn, "the grant to "+grant.String())
		}
	}
	for _, rule := range a.Rules {
		isSame := func(r Rule) bool { return r.Name == rule.Name && r.CreatedAt.Equal(rule.CreatedAt) }
		if rule.CreatedAt.Before(copiedAt) && !slices.ContainsFunc(other.Rules, isSame) {
			withdrawn = append(withdrawn, "the trust rule "+rule.Name)
		}
	}
	return withdrawn
}

// Merge returns the edit that adds another store's accounts to those in q. A token or rule takes the place of its
// namesake, which would otherwise come by its grants.
func (a Accounts) Merge(ctx context.Context, q catalog.Querier, now time.Time) (Edit, error) {
	edit := Edit{Added: a}
	for _, token := range a.Tokens {
		if token.Kind != Machine || !token.RevokedAt.IsZero() {
			continue
		}
		namesake, found, err := TokenByName(ctx, q, token.Name)
		if err != nil {
			return Edit{}, err
		}
		if !found || namesake.ID == token.ID {
			continue
		}
		if err := edit.Revoke(ctx, q, namesake, now); err != nil {
			return Edit{}, err
		}
	}
	var names []string
	for _, rule := range a.Rules {
		names = append(names, rule.Name)
	}
	if err := edit.RemoveRules(ctx, q, names, now); err != nil {
		return Edit{}, err
	}
	return edit, nil
}
