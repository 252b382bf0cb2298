package api

import (
	"time"

	"github.com/statekeep/statekeep/internal/access"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

// grantedOn does not take a missing pattern for all stacks.
func grantedOn(text string) (stack.Pattern, error) {
	if text == "" {
		return stack.Pattern{}, fault.Invalid.Errorf(
			"say which stacks the role is on, with a pattern, or * for all")
	}
	return stack.ParsePattern(text)
}

func parseGrant(request client.Grant) (auth.Grant, error) {
	subject, err := auth.ParseSubject(request.Subject)
	if err != nil {
		return auth.Grant{}, err
	}
	pattern, err := grantedOn(request.On)
	if err != nil {
		return auth.Grant{}, err
	}
	return auth.Grant{Subject: subject, Role: auth.Role(request.Role), Pattern: pattern}, nil
}

func grantOf(g auth.Grant) client.Grant {
	return client.Grant{
		Subject:   string(g.Subject),
		Role:      string(g.Role),
		On:        g.Pattern.Shown(),
		CreatedBy: g.CreatedBy,
		CreatedAt: g.CreatedAt,
	}
}

func (a adapter) addGrant(x *web.Exchange) error {
	request, err := web.Read[client.Grant](x, web.SmallLimit)
	if err != nil {
		return err
	}
	grant, err := parseGrant(request)
	if err != nil {
		return err
	}
	added, err := a.Access.AddGrant(x.Context(), x.Caller, grant)
	if err != nil {
		return err
	}
	return web.Reply(x, grantOf(added))
}

func (a adapter) listGrants(x *web.Exchange) error {
	grants, err := a.Access.Grants(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.GrantList{Grants: convert(grants, grantOf)})
}

func (a adapter) removeGrant(x *web.Exchange) error {
	grant, err := parseGrant(client.Grant{Subject: x.Query("subject"), Role: x.Query("role"), On: x.Query("on")})
	if err != nil {
		return err
	}
	warnings, err := a.Access.RemoveGrant(x.Context(), x.Caller, grant)
	if err != nil {
		return err
	}
	return web.Reply(x, client.RemovedGrant{
		Subject:  string(grant.Subject),
		Role:     string(grant.Role),
		On:       grant.Pattern.Shown(),
		Warnings: warnings,
	})
}

func tokenOf(t access.TokenInfo) client.Token {
	return client.Token{
		Name:       t.Name,
		Kind:       string(t.Kind),
		User:       t.User,
		Note:       t.Note,
		Grants:     convert(t.Grants, grantOf),
		CreatedBy:  t.CreatedBy,
		CreatedAt:  t.CreatedAt,
		ExpiresAt:  t.ExpiresAt,
		Expired:    t.Expired,
		Suspended:  t.Suspended,
		LastUsedAt: t.LastUsedAt,
	}
}

func (a adapter) createToken(x *web.Exchange) error {
	request, err := web.Read[client.TokenRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	pattern, err := grantedOn(request.On)
	if err != nil {
		return err
	}
	info, secret, err := a.Access.CreateToken(x.Context(), x.Caller, access.NewMachineToken{
		Name:     request.Name,
		Role:     auth.Role(request.Role),
		Pattern:  pattern,
		Lifetime: time.Duration(request.ExpiresIn) * time.Second,
	})
	if err != nil {
		return err
	}
	token := tokenOf(info)
	token.Secret = secret
	return web.Reply(x, token)
}

func (a adapter) rotateToken(x *web.Exchange) error {
	request, err := web.Read[client.RotateRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	rotation := access.Rotation{
		Name: x.Var("name"), Overlap: access.DefaultOverlap, Lifetime: time.Duration(request.ExpiresIn) * time.Second,
	}
	if request.Overlap != nil {
		rotation.Overlap = time.Duration(*request.Overlap) * time.Second
	}
	rotated, err := a.Access.RotateToken(x.Context(), x.Caller, rotation)
	if err != nil {
		return err
	}
	token := tokenOf(rotated.TokenInfo)
	token.Secret = rotated.Secret
	return web.Reply(x, client.Rotated{Token: token, Former: tokenOf(rotated.Former)})
}

func (a adapter) listTokens(x *web.Exchange) error {
	tokens, err := a.Access.Tokens(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.TokenList{Tokens: convert(tokens, tokenOf)})
}

func revokedOf(r access.Revoked) client.Revoked {
	return client.Revoked{Tokens: r.Tokens, Locked: convert(r.Locked, stack.Name.String), Warnings: r.Warnings}
}

func (a adapter) revokeToken(x *web.Exchange) error {
	revoked, err := a.Access.RevokeToken(x.Context(), x.Caller, x.Var("name"), "")
	if err != nil {
		return err
	}
	return web.Reply(x, revokedOf(revoked))
}

func (a adapter) resumeTokens(x *web.Exchange) error {
	request, err := web.Read[client.ResumeRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	resumed, err := a.Access.ResumeTokens(x.Context(), x.Caller, request.Names, "")
	if err != nil {
		return err
	}
	return web.Reply(x, client.Resumed{Resumed: append([]string{}, resumed...)})
}

func trustOf(t access.Trust) client.Trust {
	return client.Trust{
		Name:      t.Name,
		Issuer:    t.Issuer,
		Audience:  t.Audience,
		Claims:    t.Claims,
		Suspended: t.Suspended,
		Grants:    convert(t.Grants, grantOf),
		CreatedBy: t.CreatedBy,
		CreatedAt: t.CreatedAt,
	}
}

func (a adapter) addTrust(x *web.Exchange) error {
	request, err := web.Read[client.TrustRequest](x, web.SmallLimit)
	if err != nil {
		return err
	}
	pattern, err := grantedOn(request.On)
	if err != nil {
		return err
	}
	rule := auth.Rule{Name: request.Name, Issuer: request.Issuer, Audience: request.Audience, Claims: request.Claims}
	trust, err := a.Access.AddTrust(x.Context(), x.Caller, rule, auth.Role(request.Role), pattern)
	if err != nil {
		return err
	}
	return web.Reply(x, trustOf(trust))
}

func (a adapter) listTrust(x *web.Exchange) error {
	trusts, err := a.Access.Trusts(x.Context(), x.Caller)
	if err != nil {
		return err
	}
	return web.Reply(x, client.TrustList{Rules: convert(trusts, trustOf)})
}

func (a adapter) removeTrust(x *web.Exchange) error {
	revoked, err := a.Access.RemoveTrust(x.Context(), x.Caller, x.Var("name"))
	if err != nil {
		return err
	}
	return web.Reply(x, revokedOf(revoked))
}
