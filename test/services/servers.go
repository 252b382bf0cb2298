package services

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

const (
	startTimeout = 2 * time.Minute
	pollEvery    = 50 * time.Millisecond
)

// start runs a server until the test ends.
func start(t testing.TB, tool tools.Tool, env []string, args ...string) {
	t.Helper()
	program := binarytest.Program{T: t, Path: tool.Require(t), Dir: t.TempDir(), Env: isolated(t.TempDir(), env)}
	program.Start(args...)
}

// isolated returns a whole environment, in which a server finds no credentials and no reason to leave loopback.
func isolated(home string, env []string) []string {
	base := []string{"HOME=" + home, "PATH=/usr/bin:/bin", "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true"}
	return append(base, env...)
}

// await polls, because a server in another process gives no other sign.
func await(ctx context.Context, client *http.Client, url string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for ticks := time.Tick(pollEvery); ctx.Err() == nil; <-ticks {
		response, err := client.Do(request)
		if err != nil {
			continue
		}
		_ = response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return nil
		}
	}
	return fmt.Errorf("waiting for %s: %w", url, ctx.Err())
}

// VaultToken is the root token of every test Vault.
const VaultToken = "test-root"

// StartVault starts a Vault with the Transit keys "first" and "second", and returns a client with the root token.
func StartVault(t testing.TB) servertest.Client {
	t.Helper()
	address := servertest.FreeAddress(t)
	start(t, tools.Vault, nil, "server", "-dev", "-dev-listen-address="+address, "-dev-root-token-id="+VaultToken,
		"-dev-no-store-token")
	vault := servertest.NewClient(t, "http://"+address).With("X-Vault-Token", VaultToken)
	require.Eventually(t, func() bool {
		return vault.Post("/v1/sys/mounts/transit", `{"type":"transit"}`).Status == http.StatusNoContent
	}, startTimeout, pollEvery)
	vault.Post("/v1/transit/keys/first", `{}`).Is(http.StatusOK)
	vault.Post("/v1/transit/keys/second", `{"derived":true}`).Is(http.StatusOK)
	return vault
}

// StartMoto starts moto, which stands in for AWS, and returns its URL.
func StartMoto(t testing.TB, env ...string) string {
	t.Helper()
	address := servertest.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	start(t, tools.Moto, env, "-H", host, "-p", port)
	require.NoError(t, await(t.Context(), &http.Client{}, "http://"+address+"/moto-api/"))
	return "http://" + address
}

// StartPgBouncer starts a PgBouncer in transaction mode, and returns the URL that reaches database through it.
func StartPgBouncer(t testing.TB, database string) string {
	t.Helper()
	target, err := url.Parse(database)
	require.NoError(t, err)
	address, config := servertest.FreeAddress(t), filepath.Join(t.TempDir(), "pgbouncer.ini")
	host, port, _ := net.SplitHostPort(address)
	user := ""
	if os.Geteuid() == 0 {
		user = "user = nobody" // it refuses root
	}
	// It would not pass search_path on from the client, so it sets that itself.
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
statekeep = host=%s port=%s dbname=%s user=%s connect_query='SET search_path TO %s'
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
%s
`, target.Hostname(), target.Port(), strings.TrimPrefix(target.Path, "/"), target.User.Username(), target.Query().Get("search_path"), host, port, user), 0o600))
	start(t, tools.PgBouncer, nil, config)
	require.Eventually(t, func() bool { return accepts(t.Context(), address) }, startTimeout, pollEvery)
	return "postgres://anyone@" + address + "/statekeep?sslmode=disable"
}

func accepts(ctx context.Context, address string) bool {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && connection.Close() == nil
}
