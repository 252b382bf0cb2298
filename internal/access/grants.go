package access

import (
	"context"
	"slices"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

// AddGrant takes a subject, role and pattern. The caller must be admin of all that the pattern could select.
func (s *Service) AddGrant(ctx context.Context, caller auth.Caller, grant auth.Grant) (auth.Grant, error) {
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := checkMayGrant(store.Caller, audit.AddGrant, grant); err != nil {
			return change.StoreChange{}, err
		}
		if err := auth.CheckGrantable(ctx, store.Catalog, grant.Subject); err != nil {
			return change.StoreChange{}, err
		}
		added := auth.Accounts{Grants: []auth.Grant{grantedNow(grant, store)}}
		return change.StoreChange{Accounts: auth.Edit{Added: added}, Detail: grant.String()}, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.AddGrant, decide)
	if err != nil {
		return auth.Grant{}, err
	}
	return result.Change.Accounts.Added.Grants[0], nil
}

func checkMayGrant(caller auth.Caller, action audit.Action, grant auth.Grant) error {
	if err := caller.CheckOn(action, grant.Pattern); err != nil {
		return err
	}
	return grant.Role.Validate()
}

func grantedNow(grant auth.Grant, store change.CurrentStore) auth.Grant {
	grant.CreatedBy = store.Caller.User
	grant.CreatedAt = store.Now
	return grant
}

// addFirstGrant gives a new token or rule its grant. The subject inherits nothing from an earlier one of its name.
func addFirstGrant(edit *auth.Edit, grant auth.Grant, store change.CurrentStore) {
	edit.ClearedSubjects = []auth.Subject{grant.Subject}
	edit.Added.Grants = []auth.Grant{grantedNow(grant, store)}
}

// RemoveGrant takes a subject, role and pattern, as they were granted. It returns warnings about other stores.
func (s *Service) RemoveGrant(ctx context.Context, caller auth.Caller, grant auth.Grant) ([]string, error) {
	isSame := func(g auth.Grant) bool {
		return g.Subject == grant.Subject && g.Role == grant.Role && g.Pattern == grant.Pattern
	}
	decide := func(store change.CurrentStore) (change.StoreChange, error) {
		if err := checkMayGrant(store.Caller, audit.RemoveGrant, grant); err != nil {
			return change.StoreChange{}, err
		}
		all, err := auth.AllGrants(ctx, store.Catalog)
		if err != nil {
			return change.StoreChange{}, err
		}
		if !slices.ContainsFunc(all, isSame) {
			return change.StoreChange{}, fault.NotFound.Errorf(
				"there is no grant to %s: `statekeep grant list` has them as they were given", grant)
		}
		return change.StoreChange{Accounts: auth.Edit{RemovedGrants: []auth.Grant{grant}}, Detail: grant.String()}, nil
	}
	result, err := s.committer.CommitStore(ctx, caller, change.RemoveGrant, decide)
	return result.Warnings, err
}

// Grants returns the grants that the caller is admin of.
func (s *Service) Grants(ctx context.Context, caller auth.Caller) ([]auth.Grant, error) {
	if err := s.admit(ctx, caller.CheckSomewhere(audit.ListGrants)); err != nil {
		return nil, err
	}
	grants, err := auth.AllGrants(ctx, s.db)
	return slices.DeleteFunc(grants, func(g auth.Grant) bool { return !caller.CanOn(audit.ListGrants, g.Pattern) }), err
}

// administers reports whether the caller is admin of all that something with these grants can reach.
func administers(caller auth.Caller, action audit.Action, grants []auth.Grant) bool {
	if len(grants) == 0 {
		return caller.CanOn(action, stack.Pattern{})
	}
	return !slices.ContainsFunc(grants, func(g auth.Grant) bool { return !caller.CanOn(action, g.Pattern) })
}
