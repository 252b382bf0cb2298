package pulumi_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

func TestAPullRequestsTokenDestroysAndRemovesItsStack(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, _ *pulumitest.Project) {
		p := pulumitest.NewProject(t, s.URL, "PULUMI_ACCESS_TOKEN="+s.NewToken("pr", auth.Writer, "shop/pr-*"))
		statekeep := p.Beside(pulumitest.Statekeep)
		statekeep.Env = append(statekeep.Env, "STATEKEEP_URL="+s.URL, "STATEKEEP_TOKEN="+servertest.Token)
		statekeep.Run("require-create", "shop/*")
		require.Contains(t, p.Fail("stack", "init", "pr-1"), "statekeep create")
		p.Beside(pulumitest.Statekeep).Run("create", "shop/pr-1", "--tool", "pulumi")
		p.Run("stack", "select", "pr-1")
		p.Up(withASecret(p))
		require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets"))

		require.Contains(t, p.Fail("stack", "rm", "--yes", "--force"), "role maintainer")
		p.Run("destroy", "--remove")
		require.Empty(t, p.Cloud.IDs())
		require.NotContains(t, statekeep.Run("stacks", "--names"), "pr-1")
	})
}

func TestAStackReferenceIsADependent(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Up(withASecret(p))
		app := pulumitest.NewProject(t, s.URL)
		app.Run("stack", "init", "app")
		app.Up(fakecloud.Program{Reference: devName})
		found := pulumitest.Decode[client.Dependents](t, p.Beside(pulumitest.Statekeep).Run("dependents", devName, "--json"))
		require.Len(t, found.Dependents, 1)
		require.Equal(t, "organization/shop/app", found.Dependents[0].Stack)
	})
}

func TestOneStackComesBackWithSecretsThatTheCLIDecrypts(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		statekeep, shelf := p.Beside(pulumitest.Statekeep), t.TempDir()
		statekeep.Env = append(statekeep.Env, binarytest.Settings(s.Location)...)
		program := withASecret(p)
		p.Up(program)
		statekeep.Run("backup", "create", shelf)
		p.Run("config", "set", "--secret", "password", "later")
		p.Up(program)
		restore := []string{"backup", "restore", shelf, "--stack", devName}

		statekeep.Run(append(restore, "--as", "shop/before")...)
		p.Run("config", "refresh", "--stack", "before")
		require.Equal(t, "hunter2\n", p.Run("config", "get", "password", "--stack", "before"))
		require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets", "--stack", "before"))
		p.Run("preview", "--expect-no-changes", "--stack", "before")

		statekeep.Run(append(restore, "--as-new-version")...)
		require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets", "--stack", "dev"))
		require.Contains(t, p.Fail("up", "--skip-preview", "--stack", "dev"), "statekeep accept")
		statekeep.Run("accept", devName)
		p.Up(program, "--stack", "dev")
		require.Equal(t, 1, p.Cloud.Creates())
	})
}
