package pulumi_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

type listedStack struct {
	Name          string
	Current       bool
	ResourceCount int
}

func list(p *pulumitest.Project, args ...string) []listedStack {
	return pulumitest.Decode[[]listedStack](p.T, p.Run(append([]string{"stack", "ls", "--json"}, args...)...))
}

func TestInitListSelectAndTag(t *testing.T) {
	each(t, func(t *testing.T, _ *servertest.Server, p *pulumitest.Project) {
		require.Contains(t, p.Fail("stack", "init", "dev"), "already exists")
		require.Contains(t, p.Fail("stack", "select", "nowhere"), "no stack named")
		p.Run("stack", "select", "--create", "acme/prod")
		p.Run("stack", "select", "dev")
		p.Run("stack", "tag", "set", "team", "payments")
		p.Up(fakecloud.Things(1))

		require.Equal(t, []listedStack{{"acme/prod", false, 0}, {"dev", true, 3}}, list(p))
		require.Equal(t, []listedStack{{"dev", true, 3}}, list(p, "--tag", "team=payments"))
		require.Equal(t, "payments\n", p.Run("stack", "tag", "get", "team"))
		p.Run("stack", "tag", "rm", "team")
		require.NotContains(t, p.Run("stack", "tag", "ls"), "payments")
	})
}

var withSecret = fakecloud.Program{SecretConfig: "password", Resources: []fakecloud.Resource{
	{Name: "group", ComponentType: "my:index:Group"},
	{Name: "db", Parent: "group", Value: "hunter2", Secret: true},
	{Name: "app", DependsOn: []string{"db"}},
}}

func deployWithSecret(p *pulumitest.Project) {
	p.Run("config", "set", "--secret", "password", "hunter2")
	p.Up(withSecret)
}

func requireIntact(p *pulumitest.Project) {
	p.T.Helper()
	p.Run("preview", "--expect-no-changes")
	require.Equal(p.T, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets"))
}

func TestRenameKeepsSecretsAndOldVersionsWorking(t *testing.T) {
	each(t, func(t *testing.T, _ *servertest.Server, p *pulumitest.Project) {
		deployWithSecret(p)
		p.Run("stack", "rename", "prod")
		requireIntact(p)
		p.Run("stack", "init", "dev", "--no-select") // the old name is now another stack, with other keys

		p.Run("stack", "export", "--version", "1", "--file", "old.json")
		p.Run("stack", "import", "--file", "old.json")
		requireIntact(p)

		p.Run("stack", "rename", "organization/store/live")
		p.WriteFile("Pulumi.yaml", "name: store\nruntime: fake\n")
		p.Run("stack", "select", "live")
		p.Run("config", "set", "--secret", "password", "hunter2")
		requireIntact(p)
		first := p.Run("stack", "export", "--version", "1", "--show-secrets")
		require.Contains(t, first, "urn:pulumi:live::store::pulumi:pulumi:Stack::store-live")
		require.NotContains(t, first, "shop")
	})
}

func TestRemoveFreesTheNameAndUndeleteBringsAllBack(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		deployWithSecret(p)
		require.Contains(t, p.Fail("stack", "rm"), "--force")
		p.Run("stack", "rm", "--force", "--preserve-config")
		require.Empty(t, list(p))

		stranger := modes[0].project(t, s.URL)
		require.Empty(t, stranger.State().Resources)
		stranger.Run("stack", "rename", "moved")

		statekeep := p.Program
		statekeep.Path = pulumitest.Statekeep
		statekeep.Run("undelete", "shop/dev")
		p.Run("stack", "select", "dev")
		requireIntact(p)
	})
}

func TestAnotherHostNameDecryptsAtThatName(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		deployWithSecret(p)
		elsewhere := pulumitest.NewProject(t, strings.Replace(s.URL, "127.0.0.1", "localhost", 1))
		require.Equal(t, "hunter2\n", elsewhere.Run("stack", "output", "secret", "--show-secrets", "--stack", "dev"))
		require.Contains(t, elsewhere.Run("stack", "export", "--show-secrets", "--stack", "dev"), "hunter2")
	})
}

func TestNewFindsThePublicTemplates(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLite(t))
	templates := pulumitest.NewProject(t, s.URL)
	require.NoError(t, os.Mkdir(filepath.Join(templates.Dir, "starter"), 0o700))
	templates.WriteFile("starter/Pulumi.yaml",
		"name: starter\nruntime: fake\ntemplate: {description: A first project}\n")
	templates.Beside("/bin/sh").Run("-ec",
		"git init -qb master; git add .; git -c user.name=t -c user.email=t@example.com commit -qm templates")

	p := pulumitest.NewProject(t, s.URL, "PULUMI_DISABLE_REGISTRY_RESOLVE=false",
		"PULUMI_TEMPLATE_GIT_REPOSITORY="+templates.Dir)
	p.Dir = t.TempDir()
	p.Run("new", "starter", "--name", "shop", "--generate-only", "--yes")
	require.FileExists(t, filepath.Join(p.Dir, "Pulumi.yaml"))
}
