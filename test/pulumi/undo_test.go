package pulumi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

const (
	rollbackLine = "`statekeep rollback " + devName + " --to 1`"
	acceptLine   = "`statekeep accept " + devName + "`"
)

func statekeep(p *pulumitest.Project) *binarytest.Program { return p.Beside(pulumitest.Statekeep) }

// printed runs a command that must succeed, and returns its warnings too.
func printed(p *pulumitest.Project, args ...string) string {
	p.T.Helper()
	return p.Beside("/bin/sh").Run(append([]string{"-c", `exec pulumi "$@" 2>&1`, "sh"}, args...)...)
}

func requireHeld(p *pulumitest.Project, args ...string) {
	p.T.Helper()
	output := p.Fail(args...)
	for _, phrase := range []string{"[412]", "is held", rollbackLine, acceptLine} {
		require.Contains(p.T, output, phrase)
	}
	require.NotContains(p.T, output, "https://", "the link that a 409 would bring")
}

// requireUnharmed checks that the state is the cloud's again, and that nothing was created twice, in either account.
func requireUnharmed(p, wrong *pulumitest.Project, things int) {
	p.T.Helper()
	p.Run("preview", "--expect-no-changes")
	p.Run("up", "--skip-preview", "--expect-no-changes")
	require.Equal(p.T, p.Cloud.IDs(), p.State().IDs())
	require.Equal(p.T, things, p.Cloud.Creates())
	require.Zero(p.T, wrong.Cloud.Creates())
}

func TestTheIncident(t *testing.T) {
	const things = 200
	each(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		program, wrong := fakecloud.Things(things), p.InAnotherAccount()
		program.Resources[0].Secret, program.Resources[0].Value = true, "hush"
		p.Up(program)

		require.Contains(t, printed(wrong, "refresh", "--skip-preview"), rollbackLine)
		require.Empty(t, p.State().IDs())
		requireHeld(p, "up", "--skip-preview")
		requireHeld(p, "destroy")
		requireHeld(p, "stack", "rm", "--force")
		require.Equal(t, 1, strings.Count(printed(p, "preview"), "is held"))
		require.Regexp(t, `\n2 +refresh .* 2 \(-200\) +guard +dropped 200 of 200\n1 +update .* 202 \(\+202\) +pinned`,
			statekeep(p).Run("history", "shop/dev"))

		require.Contains(t, statekeep(p).Run("rollback", devName, "--to", "1", "--yes"),
			"200 added, 0 removed, 0 changed")
		requireUnharmed(p, wrong, things)

		wrong.Run("refresh", "--skip-preview")
		require.NotNil(t, s.History(devName).Stack.Hold)
		p.Run("stack", "export", "--version", "4", "--file", "good.json")
		p.Run("stack", "import", "--file", "good.json")
		requireUnharmed(p, wrong, things)

		type entry struct{ Kind string }
		require.Equal(t, []entry{{"update"}, {"import"}, {"refresh"}, {"update"}, {"import"}, {"refresh"}, {"update"}},
			pulumitest.Decode[[]entry](t, p.Run("stack", "history", "--json")))
	})
}

func TestAnUpdateThatRefreshesFirstIsStoppedBeforeItChangesAnything(t *testing.T) {
	const things = 24
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		wrong := p.InAnotherAccount()
		p.Up(fakecloud.Things(things))
		require.Contains(t, wrong.Fail("up", "--refresh", "--skip-preview"),
			"This update was stopped. Stack "+devName+" is held")
		state, stack := p.State(), s.History(devName).Stack
		require.Empty(t, state.IDs(), "the refresh is saved")
		require.Empty(t, state.Pending())
		require.Nil(t, stack.Lock)
		requireHeld(p, "up", "--skip-preview")
		statekeep(p).Run("rollback", devName, "--to", "1", "--yes")
		requireUnharmed(p, wrong, things)

		require.Contains(t, wrong.Fail("destroy", "--refresh", "--skip-preview", "--remove"), "is held")
		statekeep(p).Run("rollback", devName, "--to", "3", "--yes")
		requireUnharmed(p, wrong, things)
	})
}

func TestOrdinaryWorkDoesNotTripTheGuard(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		program := fakecloud.Things(24)
		p.Up(program)
		p.Cloud.Remove("r1", "r2", "r3")
		p.Up(program, "--refresh")
		for i := range program.Resources {
			r := &program.Resources[i]
			r.Name, r.WasName = "new-"+r.Name, r.Name
		}
		program.Resources = append(program.Resources, fakecloud.Resource{Name: "one more"})
		p.Up(program)
		p.Run("destroy", "--refresh", "--skip-preview")
		for _, version := range s.History(devName).Versions {
			require.Empty(t, version.Flags, "version %d", version.Number)
		}
	})
}

func TestTheHoldOutlastsARefreshStateEditsAndARename(t *testing.T) {
	eachMode(t, func(t *testing.T, s *servertest.Server, p *pulumitest.Project) {
		program := fakecloud.Things(14)
		p.Up(program)
		gone := []string{"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10"}
		p.Cloud.Remove(gone...)
		p.Run("refresh", "--skip-preview")
		p.Run("refresh", "--skip-preview")
		p.Run("state", "protect", thing+"r11")
		p.Run("state", "delete", thing+"r12")
		requireHeld(p, "up", "--skip-preview")

		p.Run("stack", "rename", "live")
		require.Contains(t, p.Fail("up", "--skip-preview"), "`statekeep rollback organization/shop/live --to 1`")
		statekeep(p).Run("accept", "shop/live")
		p.Up(program)
		require.Equal(t, []int{1}, s.History("organization/shop/live").Stack.Pins)
	})
}

func TestOnlyWhatIsMissingComesBackAcrossARename(t *testing.T) {
	t.Parallel()
	p := modes[0].project(t, servertest.New(t, services.MainStore(t)).URL)
	program := fakecloud.Chain(4)
	program.Resources = slices.Insert(program.Resources, 0,
		fakecloud.Resource{Name: "group", ComponentType: "shop:index:Group"})
	program.Resources[2].Parent, program.Resources[3].Secret, program.Resources[3].Value = "group", true, "hush"
	p.Up(program)
	all := p.Cloud.IDs()
	p.Run("state", "delete", thing+"r0", "--target-dependents")
	p.Run("stack", "rename", "live")
	later := fakecloud.Resource{Name: "later"}
	p.Up(fakecloud.Program{Resources: []fakecloud.Resource{later}})

	whole := pulumitest.Decode[struct{ Plan client.RollbackPlan }](t,
		statekeep(p).Run("rollback", "shop/live", "--to", "1", "--dry-run", "--json")).Plan
	require.Len(t, whole.Unmanaged, 1)
	require.Equal(t, "later-5", whole.Unmanaged[0].ID)

	statekeep(p).Run("rollback", "shop/live", "--to", "1", "--only-missing", "--yes")
	require.Subset(t, p.State().IDs(), all)
	program.Resources = append(program.Resources, later)
	p.Up(program)
	require.Equal(t, 5, p.Cloud.Creates())
	require.Equal(t, p.Cloud.IDs(), p.State().IDs())
}

func TestFreezeAndProtectAsTheCLIShowsThem(t *testing.T) {
	eachMode(t, func(t *testing.T, _ *servertest.Server, p *pulumitest.Project) {
		const reason = "100% sure: ask Zoë in #platform"
		p.Up(fakecloud.Things(1))
		statekeep(p).Run("freeze", "shop/dev", "--reason", reason)
		for _, refused := range [][]string{{"up"}, {"refresh"}, {"state", "protect", thing + "r0"},
			{"stack", "rename", "x"}, {"stack", "rm", "--force"}} {
			require.Regexp(t, `\[412\].*`+reason, p.Fail(refused...))
		}
		require.Equal(t, 1, strings.Count(printed(p, "preview"), reason))
		statekeep(p).Run("unfreeze", "shop/dev")

		statekeep(p).Run("protect", "shop/dev")
		p.Up(fakecloud.Things(2))
		require.Contains(t, p.Fail("stack", "rm", "--force"), "`statekeep unprotect "+devName+"`")
		statekeep(p).Run("unprotect", "shop/dev")
		p.Run("stack", "rm", "--force")
	})
}

func TestDiffAndImportOnWhatTheCLIWrites(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, services.MainStore(t))
	p := modes[0].project(t, s.URL)
	program := fakecloud.Chain(3)
	program.SecretConfig, program.Resources[0].Secret, program.Resources[0].Value = "password", true, "first-hush"
	p.Run("config", "set", "--secret", "password", "output-hush")
	p.Up(program)

	p.WriteFile("plain.json", p.Run("stack", "export", "--show-secrets"))
	statekeep(p).Run("import", "shop/dev", "plain.json")
	require.NotContains(t, statekeep(p).Run("export", "shop/dev"), "hush")
	require.Equal(t, "output-hush\n", p.Run("stack", "output", "secret", "--show-secrets"))
	p.Run("stack", "import", "--file", "plain.json")
	p.Run("up", "--skip-preview", "--expect-no-changes")
	require.Contains(t, statekeep(p).Run("diff", "shop/dev", "1"), "No resource or output differs.",
		"although every secret was encrypted again")

	program.Resources[0].Value, program.Resources[1].Value = "second-hush", "visible"
	p.Up(program)
	diff := statekeep(p).Run("diff", "shop/dev", "1")
	require.Contains(t, diff, "~ inputs.value: secret changed\n")
	require.Contains(t, diff, `~ inputs.value: "" => "visible"`)
	require.Contains(t, diff, "0 added, 0 removed, 2 changed")
	require.NotContains(t, diff+statekeep(p).Run("diff", "shop/dev", "1", "--json"), "hush")

	p.Env = append(p.Env, "PULUMI_CONFIG_PASSPHRASE=a passphrase")
	p.Stdin = "a passphrase\n"
	p.Run("stack", "change-secrets-provider", "passphrase")
	require.Equal(t, []string{"secrets-provider-changed"}, s.History(devName).Versions[0].Flags)
	require.Contains(t, statekeep(p).Run("diff", "shop/dev", "5"), "~ secret: ciphertext differs")
	require.Contains(t, statekeep(p).Fail("import", "shop/dev", "plain.json"), "use `pulumi stack import`")
	p.Run("up", "--skip-preview", "--expect-no-changes")
	require.Empty(t, s.History(devName).Versions[0].Flags)
}
