package services

import (
	"encoding/json"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/test/tools"
)

// A Registration is a client's, at an identity provider.
type Registration struct {
	ID        string   `json:"client_id"`
	Secret    string   `json:"client_secret"`
	Callbacks []string `json:"redirect_uris"`
}

// A Person has an account at an identity provider.
type Person struct {
	Email    string   `json:"email"`
	Verified bool     `json:"email_verified"`
	Groups   []string `json:"groups"`
}

// StartOIDC starts oidc-provider at an address, with people by their logins. It takes any password.
func StartOIDC(t testing.TB, address string, client Registration, people map[string]Person) {
	t.Helper()
	_, port, _ := net.SplitHostPort(address)
	registration, err := json.Marshal(client) //nolint:gosec // a test's secret
	require.NoError(t, err)
	accounts, err := json.Marshal(people)
	require.NoError(t, err)
	start(t, tools.OIDC, nil, port, string(registration), string(accounts))
	require.NoError(t, await(t.Context(), &http.Client{}, "http://"+address+"/.well-known/openid-configuration"))
}
