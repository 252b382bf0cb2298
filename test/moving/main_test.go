// Package moving_test moves histories that the real clients wrote between real backends.
package moving_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

const (
	dev        = "organization/shop/dev"
	passphrase = "PULUMI_CONFIG_PASSPHRASE=correct horse"
)

func statekeep(t *testing.T, location store.Location, env ...string) *binarytest.Program {
	t.Helper()
	return &binarytest.Program{T: t, Path: pulumitest.Statekeep,
		Env: slices.Concat(binarytest.Settings(location), env, []string{"TMPDIR=" + t.TempDir()})}
}

// logIn points the project at another backend, and forgets the one before.
func logIn(p *pulumitest.Project, url string) {
	p.T.Helper()
	p.Env = append(p.Env, "PULUMI_BACKEND_URL="+url, "PULUMI_HOME="+p.T.TempDir())
}

// switchTo is logIn where the stack exists.
func switchTo(p *pulumitest.Project, url string) {
	p.T.Helper()
	logIn(p, url)
	p.Run("stack", "select", "dev")
}

func program(things int) fakecloud.Program {
	program := fakecloud.Things(things)
	program.SecretConfig, program.Resources[0].Value, program.Resources[0].Secret = "password", "hush", true
	return program
}

// deploy makes the stack dev, with three updates and secrets in its state and its config.
func deploy(p *pulumitest.Project) {
	p.T.Helper()
	p.Run("stack", "init", "dev")
	p.Run("config", "set", "password", "first", "--secret")
	p.Run("config", "set", "--path", "database.users[0]", "nested", "--secret")
	p.Run("config", "set", "--path", "replicas", "3")
	p.Up(program(1), "--message", "the first")
	p.Run("config", "set", "password", "second", "--secret")
	p.Up(program(3), "--message", "ünïcode <and> more")
	p.Run("refresh", "--skip-preview")
}

// An update is one of `pulumi stack history`, without the number that a DIY backend lacks.
type update struct {
	Kind, Message, Result, StartTime, EndTime string
	Environment                               map[string]string
	Config                                    map[string]struct {
		Value  string
		Secret bool
	}
	ResourceChanges map[string]int
}

func historyOf(p *pulumitest.Project) []update {
	p.T.Helper()
	return pulumitest.Decode[[]update](p.T, p.Run("stack", "history", "--json", "--show-secrets"))
}

// requireArrived checks the backend that the project is logged in to.
func requireArrived(p *pulumitest.Project, want []update) {
	p.T.Helper()
	require.Equal(p.T, want, historyOf(p))
	require.Equal(p.T, "second", want[0].Config["shop:password"].Value)
	require.Equal(p.T, "second\n", p.Run("stack", "output", "secret", "--show-secrets"))
	p.Run("preview", "--expect-no-changes")
}
