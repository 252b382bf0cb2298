package auth

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/catalog"
)

// An Edit is what a change does to users, tokens, grants and trust rules. Removals come before additions. Its JSON is
// stored format.
type Edit struct {
	// ChangedTokens get their new names, kinds, subjects and parents, their suspension, and their times of ending.
	ChangedTokens []Token     `json:"changedTokens,omitempty"`
	DroppedTokens []uuid.UUID `json:"droppedTokens,omitempty"`
	// ClearedSubjects lose all their grants.
	ClearedSubjects []Subject `json:"clearedSubjects,omitempty"`
	RemovedGrants   []Grant   `json:"removedGrants,omitempty"`
	RemovedRules    []string  `json:"removedRules,omitempty"`
	// Added accounts replace a rule, and the groups of a known user. A token or grant that exists stays as it is.
	Added Accounts `json:"added,omitzero"`
}

// Revoke adds the end of a token, and of all tokens that were made with it.
func (e *Edit) Revoke(ctx context.Context, q catalog.Querier, token Token, now time.Time) error {
	if slices.ContainsFunc(e.Revoked(), func(revoked Token) bool { return revoked.ID == token.ID }) {
		return nil
	}
	if token.Kind == Machine {
		e.ClearedSubjects = append(e.ClearedSubjects, token.Subjects...)
	}
	token.RevokedAt = now
	e.ChangedTokens = append(e.ChangedTokens, token)
	dependants, err := token.dependants(ctx, q)
	if err != nil {
		return err
	}
	for _, dependant := range dependants {
		if err := e.Revoke(ctx, q, dependant, now); err != nil {
			return err
		}
	}
	return nil
}

// Retire adds the change of a machine token into the former secret of its successor. That secret, and the tokens that
// were made with it, end at a time or with the successor.
func (e *Edit) Retire(ctx context.Context, q catalog.Querier, token Token, successor uuid.UUID, end time.Time) error {
	dependants, err := token.dependants(ctx, q)
	if err != nil {
		return err
	}
	token.Kind = Former
	token.Parent = successor
	for _, retired := range append([]Token{token}, dependants...) {
		switch {
		case retired.Kind == Former && retired.ID != token.ID:
			retired.Parent = successor // The secret of an earlier rotation keeps its own overlap.
		case !retired.Expired(end):
			retired.ExpiresAt = end
		}
		e.ChangedTokens = append(e.ChangedTokens, retired)
	}
	return nil
}

// Revoked returns the tokens that the edit revokes.
func (e *Edit) Revoked() []Token {
	return slices.DeleteFunc(slices.Clone(e.ChangedTokens), func(t Token) bool { return t.RevokedAt.IsZero() })
}

// RemoveRules adds the removal of trust rules, and the end of the tokens of the jobs that no other rule let in.
func (e *Edit) RemoveRules(ctx context.Context, q catalog.Querier, names []string, now time.Time) error {
	for _, name := range names {
		e.RemovedRules = append(e.RemovedRules, name)
		e.ClearedSubjects = append(e.ClearedSubjects, TrustSubject(name))
	}
	isRemoved := func(subject Subject) bool {
		return slices.ContainsFunc(names, func(name string) bool { return subject == TrustSubject(name) })
	}
	tokens, err := ValidTokens(ctx, q)
	if err != nil {
		return err
	}
	spent, err := SpentTokens(ctx, q, now)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		others := slices.DeleteFunc(slices.Clone(token.Subjects), isRemoved)
		switch {
		case len(others) == len(token.Subjects) || spent[token.ID]:
		case len(others) > 0:
			token.Subjects = others
			e.ChangedTokens = append(e.ChangedTokens, token)
		default:
			if err := e.Revoke(ctx, q, token, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// Apply carries out the edit.
func (e *Edit) Apply(ctx context.Context, tx *catalog.ChangeTx) error {
	var statements []catalog.Statement
	add := func(text string, args ...any) { statements = append(statements, catalog.NewStatement(text, args...)) }
	for _, t := range e.ChangedTokens {
		// No edit takes a revocation back.
		add(`UPDATE tokens SET name = $2, kind = $3, subjects = $4, parent_id = $5, suspended = $6, expires_at = $7,
			revoked_at = COALESCE(revoked_at, $8) WHERE id = $1`,
			t.ID, t.Name, t.Kind, catalog.JSON(&t.Subjects), t.Parent, t.Suspended, t.ExpiresAt, t.RevokedAt)
	}
	for _, id := range e.DroppedTokens {
		add(`DELETE FROM tokens WHERE id = $1`, id)
	}
	for _, subject := range e.ClearedSubjects {
		add(`DELETE FROM grants WHERE subject = $1`, subject)
	}
	for _, g := range e.RemovedGrants {
		add(`DELETE FROM grants WHERE subject = $1 AND role = $2 AND pattern = $3`, g.Subject, g.Role, g.Pattern)
	}
	for _, name := range e.RemovedRules {
		add(`DELETE FROM trust_rules WHERE name = $1`, name)
	}
	for _, u := range e.Added.Users {
		add(`INSERT INTO users (name, group_names, created_at) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET group_names = $2`, u.Name, catalog.JSON(&u.Groups), u.CreatedAt)
	}
	for _, t := range e.Added.Tokens {
		add(`INSERT INTO tokens (`+tokenColumns+`)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING`,
			t.ID, t.Hash, t.Name, t.Kind, t.User, catalog.JSON(&t.Subjects), t.Parent, t.Note, t.CreatedBy,
			t.CreatedAt, t.ExpiresAt, t.LastUsedAt, t.RevokedAt, t.Suspended)
	}
	for _, r := range e.Added.Rules {
		add(`INSERT INTO trust_rules (`+ruleColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT (name) DO UPDATE
			SET issuer = $2, audience = $3, claims = $4, created_by = $5, created_at = $6, suspended = $7`,
			r.Name, r.Issuer, r.Audience, catalog.JSON(&r.Claims), r.CreatedBy, r.CreatedAt, r.Suspended)
	}
	for _, g := range e.Added.Grants {
		add(`INSERT INTO grants (subject, role, pattern, created_by, created_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT DO NOTHING`, g.Subject, g.Role, g.Pattern, g.CreatedBy, g.CreatedAt)
	}
	if len(statements) > 0 {
		add(`UPDATE team SET stamp = $1`, uuid.New())
	}
	return tx.ExecAll(ctx, statements)
}

// Clear removes all accounts, so that a recovery can put back the recorded ones.
func Clear(ctx context.Context, tx *catalog.ChangeTx) error {
	return tx.ExecAll(ctx, []catalog.Statement{
		catalog.NewStatement(`DELETE FROM users`),
		catalog.NewStatement(`DELETE FROM tokens`),
		catalog.NewStatement(`DELETE FROM grants`),
		catalog.NewStatement(`DELETE FROM trust_rules`),
		catalog.NewStatement(`UPDATE team SET stamp = $1`, uuid.New()),
	})
}
