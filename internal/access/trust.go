package access

import (
	"context"
	"fmt"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// Trust is a rule, and what the jobs that it matches may do.
type Trust struct {
	auth.Rule
	Grants []auth.Grant
}

// AddTrust adds a rule with one grant, which the caller must be admin of. It does not contact the issuer.
func (s *Service) AddTrust(
	ctx context.Context, caller auth.Caller, rule auth.Rule, role auth.Role, pattern stack.Pattern,
) (Trust, error) {
	grant := auth.Grant{Subject: auth.TrustSubject(rule.Name), Role: role, Pattern: pattern}
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := checkMayGrant(store.Caller, audit.AddTrust, grant); err != nil {
			return change.StoreChange{}, err
		}
		if err := checkNewRule(ctx, store.Catalog, rule); err != nil {
			return change.StoreChange{}, err
		}
		added := rule
		added.CreatedBy = caller.User
		added.CreatedAt = store.Now
		edit := auth.Edit{Added: auth.Accounts{Rules: []auth.Rule{added}}}
		addFirstGrant(&edit, grant, store)
		detail := fmt.Sprintf("%s: issuer %s, audience %s, %s", grant, rule.Issuer, rule.Audience, rule.ClaimsText())
		return change.StoreChange{Accounts: edit, Detail: detail}, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.AddTrust, decide)
	if err != nil {
		return Trust{}, err
	}
	added := result.Change.Accounts.Added
	return Trust{Rule: added.Rules[0], Grants: added.Grants}, nil
}

func checkNewRule(ctx context.Context, q catalog.Querier, rule auth.Rule) error {
	if err := rule.Validate(); err != nil {
		return err
	}
	_, taken, err := auth.RuleByName(ctx, q, rule.Name)
	if taken {
		return fault.Conflict.Errorf("there is a trust rule called %s already: remove it, or choose another name",
			rule.Name)
	}
	return err
}

// Trusts returns the rules that the caller may remove.
func (s *Service) Trusts(ctx context.Context, caller auth.Caller) ([]Trust, error) {
	if err := s.admit(ctx, caller.CheckSomewhere(audit.ListTrust)); err != nil {
		return nil, err
	}
	rules, err := auth.AllRules(ctx, s.db)
	if err != nil {
		return nil, err
	}
	var trusts []Trust
	for _, rule := range rules {
		grants, err := auth.GrantsTo(ctx, s.db, auth.TrustSubject(rule.Name))
		if err != nil {
			return nil, err
		}
		if administers(caller, audit.ListTrust, grants) {
			trusts = append(trusts, Trust{Rule: rule, Grants: grants})
		}
	}
	return trusts, nil
}

// RemoveTrust removes a rule, and revokes the tokens of the jobs that no other rule let in.
func (s *Service) RemoveTrust(ctx context.Context, caller auth.Caller, name string) (Revoked, error) {
	return s.revoke(ctx, caller, change.RemoveTrust, func(store change.CurrentStore) (change.StoreChange, error) {
		if err := checkRemovable(ctx, store, name); err != nil {
			return change.StoreChange{}, err
		}
		var edit auth.Edit
		err := edit.RemoveRules(ctx, store.Catalog, []string{name}, store.Now)
		return change.StoreChange{Accounts: edit, Detail: name}, err
	})
}

func checkRemovable(ctx context.Context, store change.CurrentStore, name string) error {
	caller := store.Caller
	if err := caller.CheckSomewhere(audit.RemoveTrust); err != nil {
		return err
	}
	if err := auth.ValidateName("trust rule", name); err != nil {
		return err
	}
	_, found, err := auth.RuleByName(ctx, store.Catalog, name)
	if err != nil {
		return err
	}
	if !found {
		return fault.NotFound.Errorf("there is no trust rule called %s: `statekeep trust list` has the names", name)
	}
	grants, err := auth.GrantsTo(ctx, store.Catalog, auth.TrustSubject(name))
	if err != nil {
		return err
	}
	if !administers(caller, audit.RemoveTrust, grants) {
		return caller.Deny(audit.RemoveTrust, stack.Name{},
			"%s may not remove %s: that takes the role admin on all that it reaches", caller.User, name)
	}
	return nil
}
