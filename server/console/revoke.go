package console

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
)

type revocation struct {
	Token      auth.Token
	Dependants paged[auth.Token]
	Locked     paged[stack.Name]
	SignsOut   bool
}

var revokePage = newPage[revocation]("revoke")

func (v *visit) offerRevocation() error {
	plan, err := v.Access.PlanRevocation(v.Context(), v.Caller, v.field("name"))
	if errors.Is(err, fault.NotFound) {
		return v.redirectWith(warning("You have no such token any more, so there was nothing to revoke."), tokensPath)
	}
	if err != nil {
		return err
	}
	isThisBrowser := func(token auth.Token) bool { return token.ID == v.Caller.Credential().ID }
	return revokePage.show(v, "Revoke a token", revocation{
		Token:      plan.Token,
		Dependants: paging[auth.Token]{items: 50}.page(v, plan.Dependants),
		Locked:     paging[stack.Name]{parameter: "locked", items: 50}.page(v, plan.Locked),
		SignsOut:   isThisBrowser(plan.Token) || slices.ContainsFunc(plan.Dependants, isThisBrowser),
	})
}

func (v *visit) revokeToken() error {
	var revoked access.Revoked
	err := v.once(func(ctx context.Context) (err error) {
		revoked, err = v.Access.RevokeToken(ctx, v.Caller, v.field("name"))
		return err
	})
	if err != nil {
		return v.showAgain(err, (*visit).offerRevocation)
	}
	done := revocationNotice(v.field("name"), revoked)
	_, err = v.Access.AuthenticateSession(v.Context(), v.cookie(sessionCookie), v.From())
	if errors.Is(err, fault.Unauthenticated) {
		done.Text += " That has also signed you out."
		return v.redirectWith(done, signInPath)
	}
	return v.redirectWith(done, tokensPath)
}

func revocationNotice(name string, revoked access.Revoked) notice {
	done := success("You revoked %s.", name)
	if len(revoked.Warnings) > 0 {
		done = warning("You revoked %s, but only in this store. This store has taken part in a migration, "+
			"or may be an old copy: revoke the token in the other store too.", name)
	}
	if len(revoked.Locked) == 0 {
		return done
	}
	names := make([]string, len(revoked.Locked))
	for i, locked := range revoked.Locked {
		names[i] = locked.String()
	}
	return warning("%s Its runs can save no more, and have left these stacks locked: %s.",
		done.Text, strings.Join(names, ", "))
}
