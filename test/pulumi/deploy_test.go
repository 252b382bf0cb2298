package pulumi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

type historyEntry struct {
	Version               int
	Kind, Result, Message string
	Environment           map[string]string
	Config                map[string]struct{ Value string }
	ResourceChanges       map[string]int
}

func historyOf(p *pulumitest.Project, args ...string) []historyEntry {
	return pulumitest.Decode[[]historyEntry](p.T, p.Run(append([]string{"stack", "history", "--json"}, args...)...))
}

func TestAStackFromPreviewToDestroy(t *testing.T) {
	eachModeOn(t, services.OnEveryStore, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Declare(fakecloud.Chain(3))
		require.Contains(t, p.Run("preview"), "4 to create")
		require.Empty(t, historyOf(p))

		p.Run("up")
		created := p.Cloud.IDs()
		require.Len(t, created, 3)
		require.Equal(t, created, p.State().IDs())
		require.Equal(t, "3\n", p.Run("stack", "output", "count"))

		p.Cloud.Remove("r1")
		p.Run("refresh")
		require.Equal(t, p.Cloud.IDs(), p.State().IDs())

		p.Cloud.Put(fakecloud.Thing{ID: "found", Name: "found"})
		p.Run("import", fakecloud.ThingType, "found", "found", "--generate-code=false", "--protect=false")
		require.Contains(t, p.State().IDs(), "found")

		p.Run("destroy")
		require.Empty(t, p.Cloud.IDs())
		require.Empty(t, p.State().Resources)

		history := historyOf(p)
		require.Len(t, history, 4, "no preview is a version")
		require.Equal(t, []string{"destroy", "refresh", "update"},
			[]string{history[0].Kind, history[2].Kind, history[3].Kind})
		require.Equal(t, map[string]int{"create": 4}, history[3].ResourceChanges)
		require.Equal(t, created, p.State("--version", "1").IDs())
		require.Equal(t, created, pulumitest.ParseState(t, s.Get(devPath+"/export/1").Body).IDs())
		for _, version := range s.History(devName).Versions {
			require.Equal(t, "succeeded", version.Result)
			require.Empty(t, version.Flags)
		}
	})
}

func TestHistoryHasWhoWhatAndWhy(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		git := p.Program
		git.Path, _ = exec.LookPath("git")
		git.Run("init", "-q")
		git.Run("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "commit", "-q", "--allow-empty", "-m",
			"Start")
		p.Run("config", "set", "size", "large")
		p.Up(fakecloud.Things(2), "--message", "Add two things")

		entry := historyOf(p)[0]
		require.Equal(t, "Add two things", entry.Message)
		require.Equal(t, strings.TrimSpace(git.Run("rev-parse", "HEAD")), entry.Environment["git.head"])
		require.Equal(t, "large", entry.Config["shop:size"].Value)
		version := s.History(devName).Versions[0]
		require.Equal(t, "admin", version.Author)

		events := pulumitest.Decode[[]apitype.EngineEvent](t,
			p.Run("stack", "history", "events", version.ID, "--all", "--output", "json"))
		require.NotNil(t, events[len(events)-1].SummaryEvent)
		aboutOne := p.Run("stack", "history", "events", "1", "--urn", thing+"r1", "--output", "json")
		require.Contains(t, aboutOne, thing+"r1")
		require.NotContains(t, aboutOne, thing+"r0")
	})
}

func TestConfigAndSecrets(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Run("config", "set", "--secret", "password", "hunter2")
		require.Contains(t, p.Fail("config", "refresh"), "no previous deployment")
		require.Equal(t, "hunter2\n", p.Run("config", "get", "password"))
		p.Up(fakecloud.Program{SecretConfig: "password",
			Resources: []fakecloud.Resource{{Name: "db", Value: "hunter2", Secret: true}}})
		require.NotContains(t, s.Get(devPath+"/export").Body, "hunter2")
		require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets"))

		p.Run("state", "delete", thing+"db")
		require.NoError(t, os.Remove(filepath.Join(p.Dir, "Pulumi.dev.yaml")))
		p.Run("config", "refresh")
		require.Equal(t, "hunter2\n", p.Run("config", "get", "password"))

		p.Run("stack", "init", "app")
		p.Up(fakecloud.Program{Reference: devName})
		require.Equal(t, "[secret]\n", p.Run("stack", "output", "borrowed"))
		require.Equal(t, "hunter2\n", p.Run("stack", "output", "borrowed", "--show-secrets"))
	})
}

func TestPassphraseStacksAndChangingTheProvider(t *testing.T) {
	each(t, func(t *testing.T, _ *servertest.Server, p *pulumitest.Project) {
		p.Env = append(p.Env, "PULUMI_CONFIG_PASSPHRASE=open sesame")
		p.Run("stack", "init", "locked", "--secrets-provider", "passphrase")
		require.Equal(t, "passphrase", p.State().SecretsProviders.Type)
		p.Run("config", "set", "--secret", "password", "hunter2")
		p.Up(fakecloud.Program{SecretConfig: "password"})

		p.Stdin = "open sesame\n" // where the CLI reads a new passphrase
		for _, change := range [][2]string{{"default", "service"}, {"passphrase", "passphrase"}} {
			p.Run("stack", "change-secrets-provider", change[0])
			require.Equal(t, change[1], p.State().SecretsProviders.Type)
			require.Equal(t, "hunter2\n", p.Run("stack", "output", "secret", "--show-secrets"))
		}
		p.Run("preview", "--expect-no-changes")
	})
}

func TestEditingTheState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		p.Run("stack", "init", "other", "--no-select")
		program := fakecloud.Things(3)
		program.Resources[2].Value, program.Resources[2].Secret = "hunter2", true
		p.Up(program)
		p.Run("stack", "export", "--file", "before.json")

		p.Run("state", "delete", thing+"r0")
		p.Run("state", "rename", thing+"r1", "renamed")
		p.Run("state", "move", "--source", "dev", "--dest", "other", thing+"r2")
		require.Len(t, p.State().IDs(), 1)
		require.Contains(t, p.Run("stack", "export"), thing+"renamed")
		require.Contains(t, p.Run("stack", "export", "--stack", "other", "--show-secrets"), "hunter2")

		p.Run("stack", "import", "--file", "before.json")
		p.Run("preview", "--expect-no-changes")

		p.Fail("stack", "import", "--stack", "other", "--file", "before.json")
		p.Run("stack", "import", "--stack", "other", "--file", "before.json", "--force")
		require.Equal(t, []string{"foreign-urns"}, s.History("organization/shop/other").Versions[0].Flags)
	})
}
