package tools

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/failpoint"
)

// These hold the paths of the programs that `make test` has built, once for all packages.
const (
	StatekeepVariable = "STATEKEEP_TEST_BINARY"
	PluginVariable    = "STATEKEEP_TEST_PLUGIN"
)

const productModule = "github.com/statekeep/statekeep"

// Statekeep returns the server's binary. Outside `make test`, it builds one in folder.
func Statekeep(ctx context.Context, folder string) (string, error) {
	if path := os.Getenv(StatekeepVariable); path != "" {
		return path, nil
	}
	return buildStatekeep(ctx, folder, "")
}

// RequireStatekeep is [Statekeep] for one test.
func RequireStatekeep(t testing.TB) string {
	t.Helper()
	path, err := Statekeep(t.Context(), t.TempDir())
	require.NoError(t, err)
	return path
}

// StatekeepWithFailpoints builds a server in which [failpoint.Variable] switches a bug on.
func StatekeepWithFailpoints(ctx context.Context, folder string) (string, error) {
	return buildStatekeep(ctx, folder, failpoint.Tag)
}

// buildStatekeep builds in the product's own module, so that the binary has the dependencies that users get.
func buildStatekeep(ctx context.Context, folder, tags string) (string, error) {
	root, err := Output(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", productModule)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "statekeep")
	_, err = Output(ctx, root, "go", "build", "-ldflags=-w", "-tags="+tags, "-o", path, "./cmd/statekeep")
	return path, err
}

// Plugin returns Pulumi's language and provider for the fake cloud. Outside `make test`, it builds one in folder.
func Plugin(ctx context.Context, folder string) (string, error) {
	if path := os.Getenv(PluginVariable); path != "" {
		return path, nil
	}
	path := filepath.Join(folder, "plugin")
	_, err := Output(ctx, "", "go", "build", "-ldflags=-w", "-o", path, productModule+"/test/cmd/plugin")
	return path, err
}
