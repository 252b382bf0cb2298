package access

import (
	"context"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// ResumeTokens ends the suspension of tokens and trust rules, and returns their names. A rule's is trust:NAME. Without
// names, it resumes all that the caller could revoke. The sessions and jobs that came of one go with it. seen,
// unless empty, is the [Suspension.ID] of the only suspension to end.
func (s *Service) ResumeTokens(ctx context.Context, caller auth.Caller, names []string, seen string) ([]string, error) {
	var resumed []string
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := store.Caller.CheckSomewhere(audit.ResumeToken); err != nil {
			return change.StoreChange{}, err
		}
		if err := checkSameSuspension(ctx, store.Catalog, seen); err != nil {
			return change.StoreChange{}, err
		}
		r := resumption{store: store, names: names}
		if err := r.plan(ctx); err != nil {
			return change.StoreChange{}, err
		}
		resumed = r.resumed
		if len(resumed) == 0 {
			return change.StoreChange{}, nil
		}
		return change.StoreChange{Accounts: r.edit, Detail: strings.Join(resumed, ", ")}, nil
	}
	_, err := s.committer.CommitStore(ctx, caller, change.ResumeTokens, decide)
	return resumed, err
}

// mayResume asks for more than to have made a token: whoever revoked it may have outranked its maker.
func mayResume(caller auth.Caller, token auth.Token, grants []auth.Grant) bool {
	return caller.CanOn(audit.ResumeToken, stack.Pattern{}) ||
		(!token.IsPersons() && administers(caller, audit.ResumeToken, grants))
}

type resumption struct {
	store change.CurrentStore
	names []string

	edit    auth.Edit
	resumed []string
	// found has the names that exist, suspended or not.
	found []string
}

func (r *resumption) plan(ctx context.Context) error {
	accounts, err := auth.ReadAccounts(ctx, r.store.Catalog)
	if err != nil {
		return err
	}
	for _, rule := range accounts.Rules {
		if err := r.planRule(ctx, rule); err != nil {
			return err
		}
	}
	tokens := slices.DeleteFunc(accounts.Tokens, func(token auth.Token) bool { return !token.RevokedAt.IsZero() })
	for _, token := range tokens {
		if err := r.planToken(ctx, token); err != nil {
			return err
		}
	}
	for _, name := range r.names {
		if !slices.Contains(r.found, name) {
			return fault.NotFound.Errorf("there is no token called %.70q: `statekeep token list` has the names, and a "+
				"trust rule is trust:NAME", name)
		}
	}
	for _, token := range tokens {
		if token.Suspended && r.cameOfResumed(token) && !slices.Contains(r.resumed, token.Name) {
			r.resume(token)
		}
	}
	return nil
}

func (r *resumption) planRule(ctx context.Context, rule auth.Rule) error {
	subject := auth.TrustSubject(rule.Name)
	grants, err := auth.GrantsTo(ctx, r.store.Catalog, subject)
	if err != nil {
		return err
	}
	isWanted, err := r.wants(string(subject), administers(r.store.Caller, audit.ResumeToken, grants))
	if isWanted && rule.Suspended {
		rule.Suspended = false
		r.edit.Added.Rules = append(r.edit.Added.Rules, rule)
		r.resumed = append(r.resumed, string(subject))
	}
	return err
}

func (r *resumption) planToken(ctx context.Context, token auth.Token) error {
	grants, err := token.Grants(ctx, r.store.Catalog)
	if err != nil {
		return err
	}
	isWanted, err := r.wants(token.Name, mayResume(r.store.Caller, token, grants))
	if isWanted && token.Suspended {
		r.resume(token)
		r.resumed = append(r.resumed, token.Name)
	}
	return err
}

// wants reports whether to resume something, and fails if it was named and the caller is not its admin.
func (r *resumption) wants(name string, isAdmin bool) (bool, error) {
	r.found = append(r.found, name)
	isNamed := slices.Contains(r.names, name)
	if isNamed && !isAdmin {
		caller := r.store.Caller
		return false, caller.Deny(audit.ResumeToken, stack.Name{},
			"%s may not resume %s: that takes the role admin on all that it reaches", caller.User, name)
	}
	return isAdmin && (isNamed || len(r.names) == 0), nil
}

func (r *resumption) resume(token auth.Token) {
	token.Suspended = false
	r.edit.ChangedTokens = append(r.edit.ChangedTokens, token)
}

func (r *resumption) cameOfResumed(token auth.Token) bool {
	isParent := func(other auth.Token) bool { return other.ID == token.Parent }
	isResumedRule := func(subject auth.Subject) bool { return slices.Contains(r.resumed, string(subject)) }
	isDerived := token.Kind == auth.Session || token.Kind == auth.Former
	return (isDerived && slices.ContainsFunc(r.edit.ChangedTokens, isParent)) ||
		(token.Kind == auth.Job && slices.ContainsFunc(token.Subjects, isResumedRule))
}
