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
	Digest     string
	// Aftermath goes into the form, because the answer to a second click has no result of its own to report.
	Aftermath string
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
		Token: plan.Token, Digest: plan.Digest(), Aftermath: aftermath(plan.Locked, plan.HasMigrated),
		Dependants: paging[auth.Token]{items: 50}.page(v, plan.Dependants),
		Locked:     paging[stack.Name]{parameter: "locked", items: 50}.page(v, plan.Locked),
		SignsOut:   isThisBrowser(plan.Token) || slices.ContainsFunc(plan.Dependants, isThisBrowser),
	})
}

func (v *visit) revokeToken() error {
	var revoked access.Revoked
	err := v.once(func(ctx context.Context) (err error) {
		revoked, err = v.Access.RevokeToken(ctx, v.Caller, v.field("name"), v.form.Get("seen"))
		return err
	})
	if err != nil {
		return v.showAgain(err, (*visit).offerRevocation)
	}
	left := v.form.Get("aftermath")
	if len(revoked.Tokens) > 0 {
		left = aftermath(revoked.Locked, len(revoked.Warnings) > 0)
	}
	done := success("You revoked %s.", v.field("name")).leaving(left)
	_, err = v.Access.AuthenticateSession(v.Context(), v.cookie(sessionCookie), v.From())
	if errors.Is(err, fault.Unauthenticated) {
		done.Text += " That has also signed you out."
		return v.redirectWith(done, signInPath)
	}
	return v.redirectWith(done, tokensPath)
}

// aftermath says what a revocation leaves to do. It is empty if there is nothing.
func aftermath(locked []stack.Name, hasOtherStore bool) string {
	var sentences []string
	if hasOtherStore {
		sentences = append(sentences, "This store has taken part in a migration, or may be an old copy: "+
			"revoke the token in the other store too.")
	}
	if len(locked) > 0 {
		names := make([]string, len(locked))
		for i, name := range locked {
			names[i] = name.String()
		}
		sentences = append(sentences,
			"Its runs can save no more, and have left these stacks locked: "+strings.Join(names, ", ")+".")
	}
	return long(strings.Join(sentences, " "))
}
