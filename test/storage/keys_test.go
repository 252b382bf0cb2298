package storage_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/encryption/keytest"
	"github.com/statekeep/statekeep/encryption/vault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

func TestAWSKMSConforms(t *testing.T) {
	t.Parallel()
	moto := services.StartMoto(t)
	call := func(action, body string) servertest.Response {
		return servertest.NewClient(t, moto).With("X-Amz-Target", "TrentService."+action).
			With("Content-Type", "application/x-amz-json-1.1").
			With("Authorization", "AWS4-HMAC-SHA256 Credential=testkey/20260101/eu-west-1/kms/aws4_request").
			Post("/", body).Is(http.StatusOK)
	}
	newKey := func() string {
		return servertest.Decode[struct{ KeyMetadata struct{ Arn string } }](call("CreateKey", `{}`)).KeyMetadata.Arn
	}
	call("CreateAlias", `{"AliasName":"alias/statekeep","TargetKeyId":"`+newKey()+`"}`)
	keytest.Run(t, store.OpenKey, "awskms://alias/statekeep?region=eu-west-1&context_team=a&endpoint="+moto,
		"awskms:///"+newKey()+"?endpoint="+moto)
}

type vaultEnv map[string]string

func (e vaultEnv) open(_ context.Context, url string) (encryption.Provider, error) {
	return vault.Open(url, func(name string) string { return e[name] })
}

type vaultAnswer struct {
	Auth struct {
		Token string `json:"client_token"`
	}
	Data struct {
		RoleID   string `json:"role_id"`
		SecretID string `json:"secret_id"`
		Renewed  int64  `json:"last_renewal_time"`
	}
}

func startVaultWithPolicy(t *testing.T) servertest.Client {
	t.Helper()
	root := services.StartVault(t)
	root.Post("/v1/sys/policies/acl/statekeep", `{"policy":"path \"transit/+/*\" { capabilities = [\"update\"] }"}`).
		Is(http.StatusNoContent)
	return root
}

func TestVaultWithAToken(t *testing.T) {
	t.Parallel()
	root := startVaultWithPolicy(t)
	token := servertest.Decode[vaultAnswer](root.Post("/v1/auth/token/create",
		`{"policies":["statekeep"],"period":"1h"}`)).Auth.Token
	env := vaultEnv{"VAULT_ADDR": root.URL, "VAULT_TOKEN": token}
	keytest.Run(t, env.open, "hashivault://first", "hashivault://second?engine=transit")

	provider, err := env.open(t.Context(), "hashivault://first")
	require.NoError(t, err)
	_, err = provider.Wrap(t.Context(), []byte("key"), "label")
	require.NoError(t, err)

	renewer, now := provider.(encryption.Renewer), time.Now()
	require.NoError(t, renewer.Renew(t.Context(), now))
	require.NotZero(t, servertest.Decode[vaultAnswer](root.Post("/v1/auth/token/lookup",
		`{"token":"`+token+`"}`)).Data.Renewed)
	root.Post("/v1/auth/token/revoke", `{"token":"`+token+`"}`).Is(http.StatusNoContent)
	require.NoError(t, renewer.Renew(t.Context(), now.Add(29*time.Minute)), "not due, so Vault is not asked")
	require.ErrorContains(t, renewer.Renew(t.Context(), now.Add(31*time.Minute)), "invalid token")
	require.Error(t, renewer.Renew(t.Context(), now.Add(31*time.Minute+5*time.Second)), "the token is no better")
}

func TestABackupWhoseVersionInVaultIsGone(t *testing.T) {
	t.Parallel()
	root := services.StartVault(t)
	versionsOf := func(key string) keytest.Versions {
		return keytest.Versions{
			Rotate: func() { root.Post("/v1/transit/keys/"+key+"/rotate", `{}`).Is(http.StatusOK) },
			RetireFirst: func() {
				root.Post("/v1/transit/keys/"+key+"/config", `{"min_decryption_version":2}`).Is(http.StatusOK)
			},
		}
	}
	env := vaultEnv{"VAULT_ADDR": root.URL, "VAULT_TOKEN": services.VaultToken}
	keytest.RunVersions(t, env.open, "hashivault://second", versionsOf("second"))

	location := storetest.SQLite(t)
	location.Key = "hashivault://first"
	servertest.New(t, location, func(s *servertest.Server) { s.OpenKey = env.open }).
		WithPassword(servertest.Token).Post(address, state).Is(http.StatusOK)
	program := statekeep(t, location, "VAULT_ADDR="+root.URL, "VAULT_TOKEN="+services.VaultToken)
	identity, recipient := storetest.NewAgeKey(t)
	program.Run("keys", "add", recipient)
	old := filepath.Join(t.TempDir(), "old.backup")
	program.Run("backup", "create", old)
	versionsOf("first").Rotate()
	program.Run("keys", "rotate")
	versionsOf("first").RetireFirst()

	said := program.Fail("backup", "verify", old)
	for _, fact := range []string{encryption.ErrVersionGone.Error(), "version 1", "min_decryption_version", recipient} {
		require.Contains(t, said, fact)
	}
	program.Run("backup", "verify", old, "--key", identity)
}

func TestAKeyOpensItsOwnSlotBesideOneWithTheSameName(t *testing.T) {
	t.Parallel()
	root := services.StartVault(t)
	root.Post("/v1/sys/mounts/other", `{"type":"transit"}`).Is(http.StatusNoContent)
	root.Post("/v1/other/keys/first", `{}`).Is(http.StatusOK)
	root.Post("/v1/other/keys/first/rotate", `{}`).Is(http.StatusOK)
	root.Post("/v1/other/keys/first/config", `{"min_decryption_version":2}`).Is(http.StatusOK)
	options := store.Options{OpenKey: vaultEnv{"VAULT_ADDR": root.URL, "VAULT_TOKEN": services.VaultToken}.open}
	location := store.Location{Data: t.TempDir(), Key: "hashivault://first"}
	first := storetest.Open(t, location, options)
	_, err := first.Upkeep.AddKey(t.Context(), upkeep.Operator{}, "hashivault://first?engine=other")
	require.NoError(t, err)
	for _, key := range []string{"hashivault://first?engine=other", "hashivault://first?engine=/other/"} {
		location.Key = key
		require.Equal(t, first.ID, storetest.Open(t, location, options).ID)
	}
}

func TestVaultsRefusalsAreNamedAndATypoMakesNoKey(t *testing.T) {
	t.Parallel()
	root := services.StartVault(t)
	env := vaultEnv{"VAULT_ADDR": root.URL, "VAULT_TOKEN": services.VaultToken}
	create := func(key string) error {
		_, err := store.Open(t.Context(), store.Location{Data: t.TempDir(), Key: key},
			store.Options{Create: true, OpenKey: env.open})
		return err
	}
	require.ErrorContains(t, create("hashivault://frist"), "vault write -f transit/keys/frist")
	root.Get("/v1/transit/keys/frist").Is(http.StatusNotFound)
	require.ErrorContains(t, create("hashivault://first?engine=nowhere"), "answered 404")
	root.Post("/v1/sys/seal", "").Is(http.StatusNoContent)
	require.ErrorContains(t, create("hashivault://first"),
		"slot hashivault://first: the Vault server answered 503: Vault is sealed")
}

// requireLogsInAgain revokes every token of an auth method between two uses of a key.
func requireLogsInAgain(t *testing.T, root servertest.Client, env vaultEnv, method string) {
	t.Helper()
	provider, err := env.open(t.Context(), "hashivault://first")
	require.NoError(t, err)
	wrapped, err := provider.Wrap(t.Context(), []byte("key"), "label")
	require.NoError(t, err)
	root.Post("/v1/sys/leases/revoke-prefix/auth/"+method, `{"sync":true}`).Is(http.StatusNoContent)
	_, err = provider.Unwrap(t.Context(), wrapped, "label")
	require.NoError(t, err)
}

func TestVaultWithAppRole(t *testing.T) {
	t.Parallel()
	root := startVaultWithPolicy(t)
	const role = "/v1/auth/approle/role/statekeep"
	root.Post("/v1/sys/auth/approle", `{"type":"approle"}`).Is(http.StatusNoContent)
	root.Post(role, `{"token_policies":["statekeep"],"secret_id_num_uses":2}`).Is(http.StatusNoContent)
	env := vaultEnv{
		"VAULT_ADDR":      root.URL,
		"VAULT_ROLE_ID":   servertest.Decode[vaultAnswer](root.Get(role + "/role-id")).Data.RoleID,
		"VAULT_SECRET_ID": servertest.Decode[vaultAnswer](root.Post(role+"/secret-id", `{}`)).Data.SecretID,
	}
	requireLogsInAgain(t, root, env, "approle")

	provider, err := env.open(t.Context(), "hashivault://first")
	require.NoError(t, err)
	_, err = provider.Wrap(t.Context(), []byte("key"), "label")
	require.ErrorContains(t, err, "logging in at auth/approle/login", "both uses of the secret ID are spent")
}

func TestVaultWithAKubernetesServiceAccount(t *testing.T) {
	t.Parallel()
	root := startVaultWithPolicy(t)
	const account = "system:serviceaccount:infra:statekeep"
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":{"authenticated":true,"user":{"username":%q,"uid":"1"}}}`, account) // a TokenReview
	}))
	defer cluster.Close()
	root.Post("/v1/sys/auth/kubernetes", `{"type":"kubernetes"}`).Is(http.StatusNoContent)
	root.Post("/v1/auth/kubernetes/config", `{"kubernetes_host":"`+cluster.URL+`","disable_local_ca_jwt":true}`).
		Is(http.StatusNoContent)
	root.Post("/v1/auth/kubernetes/role/statekeep",
		`{"bound_service_account_names":"statekeep","bound_service_account_namespaces":"infra",`+
			`"token_policies":["statekeep"]}`)

	claims := `{"sub":"` + account + `","iat":1,"nbf":1,"exp":4102444800,"kubernetes.io":{"namespace":"infra",` +
		`"serviceaccount":{"name":"statekeep","uid":"1"}}}`
	encode, file := base64.RawURLEncoding.EncodeToString, filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte(encode([]byte(`{"alg":"RS256"}`))+"."+encode([]byte(claims))+".c2ln"),
		0o600))
	requireLogsInAgain(t, root, vaultEnv{"VAULT_ADDR": root.URL, "VAULT_KUBERNETES_ROLE": "statekeep",
		"VAULT_KUBERNETES_TOKEN_FILE": file}, "kubernetes")
}

func TestAVaultOutageStopsAStartButNoRunningServer(t *testing.T) {
	t.Parallel()
	link := services.NewLink(t, strings.TrimPrefix(services.StartVault(t).URL, "http://"))
	location, env := storetest.SQLite(t),
		[]string{"VAULT_ADDR=http://" + link.Address, "VAULT_TOKEN=" + services.VaultToken, "VAULT_MAX_RETRIES=0"}
	location.Key = "hashivault://first"
	server := binarytest.NewServer(t, pulumitest.Statekeep, location, env...)
	link.Cut()

	tf := servertest.NewClient(t, server.URL).WithPassword(servertest.Token)
	tf.Post(address, state).Is(http.StatusOK)
	tf.Get("/readyz").Is(http.StatusOK)
	require.Regexp(t, "slot hashivault://first: .*connection refused",
		statekeep(t, location, env...).Fail("serve", "--listen", "127.0.0.1:0"))
}
