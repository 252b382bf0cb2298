package vault_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption/vault"
)

// The test module runs a real Vault. This fake is for what that cannot do: namespaces are in Vault Enterprise only.
func TestEveryRequestHasTheNamespaceAndEveryLoginReadsTheTokenFile(t *testing.T) {
	var valid atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var login struct{ Role, JWT string }
		_ = json.NewDecoder(r.Body).Decode(&login)
		switch {
		case r.Header.Get("X-Vault-Namespace") != "platform":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/v1/auth/cluster/login" && login.Role == "statekeep":
			fmt.Fprintf(w, `{"auth":{"client_token":%q}}`, "for-"+login.JWT)
		case r.URL.Path == "/v1/keys/decrypt/root" && r.Header.Get("X-Vault-Token") == valid.Load():
			fmt.Fprint(w, `{"data":{"plaintext":"a2V5"}}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "token")
	env := map[string]string{
		"VAULT_ADDR": server.URL, "VAULT_NAMESPACE": "platform",
		"VAULT_KUBERNETES_ROLE": "statekeep", "VAULT_KUBERNETES_TOKEN_FILE": file, "VAULT_AUTH_MOUNT": "cluster",
	}
	provider, err := vault.Open("hashivault://root?engine=keys", func(name string) string { return env[name] })
	require.NoError(t, err)

	for _, jwt := range []string{"first", "rotated"} {
		require.NoError(t, os.WriteFile(file, []byte(jwt+"\n"), 0o600))
		valid.Store("for-" + jwt)
		key, err := provider.Unwrap(t.Context(), []byte("vault:v1:x"), "label")
		require.NoError(t, err)
		require.Equal(t, "key", string(key))
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for want, c := range map[string]struct{ url, address string }{
		"looks like":      {"hashivault://host:8200/key", "http://127.0.0.1:1"},
		"set VAULT_ADDR":  {"hashivault://key", ""},
		"set VAULT_TOKEN": {"hashivault://key", "http://127.0.0.1:1"},
	} {
		_, err := vault.Open(c.url, func(name string) string {
			return map[string]string{"VAULT_ADDR": c.address}[name]
		})
		require.ErrorContains(t, err, want)
	}
}
