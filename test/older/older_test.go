// Package older_test runs the everyday commands with older Pulumi CLIs. Each takes minutes to build, so they run only
// where -older names them, as in `make older`.
package older_test

import (
	"context"
	"flag"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/tools"
)

var (
	versions = flag.String("older", "",
		"the `versions` of the Pulumi CLI to try, each with = and its version of the journal, joined by commas")
	built []cli
)

type cli struct{ version, journal, path string }

func TestMain(m *testing.M) {
	if flag.Parse(); *versions == "" {
		return
	}
	for named := range strings.SplitSeq(*versions, ",") {
		version, journal, _ := strings.Cut(named, "=")
		path, err := tools.OlderPulumi(context.Background(), version)
		if err != nil {
			panic(err)
		}
		built = append(built, cli{version, journal, path})
	}
	pulumitest.Main(m)
}

// each gives test the same project twice: with an older CLI, and with the current one.
func each(t *testing.T, test func(t *testing.T, s *servertest.Server, older, current *pulumitest.Project)) {
	t.Helper()
	for _, c := range built {
		t.Run(c.version, func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, s *servertest.Server) {
				current := pulumitest.NewProject(t, s.URL)
				older := &pulumitest.Project{Program: *current.Beside(c.path), Cloud: current.Cloud}
				require.Equal(t, c.version+"\n", older.Run("version"))
				older.Run("org", "set-default", "organization")
				older.Run("stack", "init", "dev")
				test(t, s, older, current)
				require.Positive(t,
					s.Count(`updates WHERE NOT dry_run AND lease_hash IS NOT NULL AND journal_version = `+c.journal),
					"its own way to save")
			})
		})
	}
}

func TestEverydayCommands(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, p, _ *pulumitest.Project) {
		require.Equal(t, "admin\n", p.Run("whoami"))
		p.Run("config", "set", "--secret", "password", "hush")
		program := fakecloud.Chain(5)
		program.SecretConfig = "password"
		p.Declare(program)
		p.Run("preview")
		p.Up(program, "--message", "first")
		require.Equal(t, "hush\n", p.Run("stack", "output", "secret", "--show-secrets"))

		program.Resources[1].Value, program.Resources[2].Zone = "changed", "replaced"
		p.Up(program)
		p.Cloud.Remove("r4")
		p.Run("refresh", "--skip-preview")
		require.Equal(t, p.Cloud.IDs(), p.State().IDs())
		p.Cloud.FailCreate("r4")
		p.Fail("up", "--skip-preview")
		p.Cloud.FailCreate("")
		p.Up(program)

		p.Run("stack", "tag", "set", "team", "shop")
		p.Run("stack", "export", "--file", "state.json")
		p.Run("stack", "import", "--file", "state.json")
		p.Run("stack", "rename", "prod")
		require.Contains(t, p.Run("stack", "ls"), "prod")
		require.Contains(t, p.Run("stack", "history"), "first")
		p.Run("preview", "--expect-no-changes")
		require.Len(t, s.History("organization/shop/prod").Versions, 7)
		p.Run("destroy", "--skip-preview")
		require.Empty(t, p.Cloud.IDs())
		p.Run("stack", "rm")
	})
}

func TestAReferenceToATerraformStackIsRefusedWithTheReason(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, older, _ *pulumitest.Project) {
		const network = "organization/network/prod"
		s.WithPassword(servertest.Token).Post("/tf/"+network, `{"version":4,"serial":1,"lineage":"l"}`).Is(http.StatusOK)
		older.Declare(fakecloud.Program{Reference: network})
		require.Contains(t, older.Fail("up", "--skip-preview"), "newer than 3.259")
	})
}

func TestTakingTurnsWithTheCurrentCLI(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, older, current *pulumitest.Project) {
		turns := []*pulumitest.Project{older, current, older, current}
		older.Run("config", "set", "--secret", "password", "hush")
		for i, p := range turns {
			program, next := fakecloud.Chain(3*(i+1)), turns[(i+1)%2]
			program.SecretConfig, program.Resources[0].Secret, program.Resources[0].Value = "password", true, p.Path

			// It dies in mid-create, and the other cleans up.
			p.Declare(program)
			hold := p.Cloud.Hold(program.Resources[len(program.Resources)-1].Name)
			up := p.Start("up", "--skip-preview")
			up.Await(hold.Reached)
			up.Kill()
			require.Contains(t, next.Fail("up", "--skip-preview"), "in progress")
			next.Run("cancel")
			require.Len(t, next.State().Pending(), 1)
			next.Run("refresh", "--skip-preview", "--clear-pending-creates")
			next.Up(program)

			p.Run("preview", "--expect-no-changes")
			require.Equal(t, "hush\n", p.Run("stack", "output", "secret", "--show-secrets"))
			require.Equal(t, p.Cloud.IDs(), p.State().IDs())
			require.Equal(t, len(program.Resources), p.Cloud.Creates())
		}
		for _, version := range s.History("organization/shop/dev").Versions {
			require.Subset(t, []string{"pending-operations"}, version.Flags)
		}
	})
}
