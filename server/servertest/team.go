package servertest

import (
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
)

// As returns a client that sends another token.
func (c Client) As(token string) Client { return c.With("Authorization", "token "+token) }

// NewToken makes a token that expires in an hour.
func (c Client) NewToken(name string, role auth.Role, on string) string {
	c.t.Helper()
	token, err := c.API().CreateToken(c.t.Context(),
		client.TokenRequest{Name: name, Role: string(role), On: on, ExpiresIn: 3600})
	require.NoError(c.t, err)
	return token.Secret
}

// Grant adds a grant.
func (c Client) Grant(subject string, role auth.Role, on string) {
	c.t.Helper()
	_, err := c.API().AddGrant(c.t.Context(), client.Grant{Subject: subject, Role: string(role), On: on})
	require.NoError(c.t, err)
}

// Revoke revokes a token.
func (c Client) Revoke(name string) client.Revoked {
	c.t.Helper()
	revoked, err := c.API().RevokeToken(c.t.Context(), name)
	require.NoError(c.t, err)
	return revoked
}

// Trust gives a role to an issuer's jobs for the repository acme/shop.
func (c Client) Trust(name string, issuer *identitytest.Issuer, role auth.Role, on string) {
	c.t.Helper()
	_, err := c.API().AddTrust(c.t.Context(), client.TrustRequest{
		Name: name, Issuer: issuer.URL, Audience: identitytest.Audience,
		Claims: map[string]string{"repository": "acme/shop"}, Role: string(role), On: on,
	})
	require.NoError(c.t, err)
}

// Audit returns the entries with an action, the newest first.
func (c Client) Audit(action audit.Action) []client.AuditEntry {
	c.t.Helper()
	page, err := c.API().Audit(c.t.Context(), client.AuditQuery{Action: string(action)}, 0)
	require.NoError(c.t, err)
	return page.Entries
}
