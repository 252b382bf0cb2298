package terraform_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/standin"
	"github.com/statekeep/statekeep/test/tools"
)

// versionsOf returns a version for each serial, made by "ci<serial>" on that day of January.
func versionsOf(serials ...int) (versions []standin.Version) {
	for _, serial := range serials {
		versions = append(versions, standin.Version{
			Serial: serial, State: exporttest.TerraformState(serial), Author: fmt.Sprint("ci", serial),
			At: time.Date(2025, time.January, serial, 0, 0, 0, 0, time.UTC),
		})
	}
	return versions
}

// told returns the serial, author and day of each version, oldest first.
func told(s *servertest.Server, stack string) (versions []string) {
	for _, v := range slices.Backward(s.History(stack).Versions) {
		versions = append(versions, fmt.Sprintf("%d %s %s", v.Terraform.Serial, v.Author, v.EndedAt.UTC().Format("Jan 2")))
	}
	return versions
}

// An adopter is a writer with no key, who has the vendors' tokens.
type adopter struct{ *binarytest.Program }

func newAdopter(t *testing.T, s *servertest.Server) adopter {
	t.Helper()
	program := statekeepFor(t, s, s.NewToken("mover", auth.Writer, "*"))
	program.Env = append(program.Env, "TFE_TOKEN="+standin.Token, "GITLAB_TOKEN="+standin.Token)
	return adopter{program}
}

// adopt requires that the exit status agrees with the report.
func (a adopter) adopt(args ...string) (report export.Report) {
	a.T.Helper()
	process := a.Start(slices.Concat([]string{"adopt", "--json"}, args)...)
	err := process.Wait()
	require.NoError(a.T, json.Unmarshal([]byte(process.Stdout()), &report), err)
	require.Equal(a.T, report.Complete(), err == nil, err)
	return report
}

func outcomes(report export.Report) map[string]export.Outcome {
	byStack := map[string]export.Outcome{}
	for _, s := range report.Stacks {
		byStack[s.Stack] = s.Outcome
	}
	return byStack
}

func TestInFromHCPTerraform(t *testing.T) {
	withServer(t, services.OnMainStore, func(t *testing.T, s *servertest.Server) {
		prod := &standin.Workspace{
			Name: "net-prod", Project: "Net Team", Tags: []string{"net"}, Bindings: map[string]string{"env": "prod"},
			Versions: versionsOf(1, 2, 3, 4, 7), Statuses: map[int]string{3: "discarded"},
		}
		thinned := &standin.Workspace{
			Name: "thinned", Versions: versionsOf(1, 2, 3, 4),
			Statuses: map[int]string{1: "backing_data_permanently_deleted", 2: "backing_data_soft_deleted"},
		}
		thinned.Versions[2].Status = http.StatusNotFound
		hollow := &standin.Workspace{Name: "hollow", Versions: versionsOf(1, 2)}
		hollow.Versions[1].Status = http.StatusNoContent
		proxied := &standin.Workspace{Name: "proxied", Versions: versionsOf(1, 2)}
		proxied.Versions[0].State = "<html>Please sign in</html>"
		busy := &standin.Workspace{Name: "busy", Versions: versionsOf(1), Locked: true}
		hcp := standin.StartHCP(t, prod, thinned, hollow, proxied, busy,
			&standin.Workspace{Name: "closed", Versions: versionsOf(1), Closed: true}, &standin.Workspace{Name: "unused"})
		a := newAdopter(t, s)

		require.Equal(t, map[string]export.Outcome{
			"acme/default/net-prod": export.Copied, "acme/default/unused": export.Copied, "acme/default/busy": export.Skipped,
			"acme/default/thinned": export.Failed, "acme/default/hollow": export.Failed, "acme/default/closed": export.Failed,
			"acme/default/proxied": export.Failed,
		}, outcomes(a.adopt(hcp.URL, "--from", "tfe")))
		require.Equal(t, 2, s.Count("stacks"))
		require.Equal(t, []string{"1 ci1 Jan 1", "2 ci2 Jan 2", "4 ci4 Jan 4", "7 ci7 Jan 7"}, told(s, "acme/default/net-prod"))
		history := s.History("acme/default/net-prod")
		require.Equal(t, map[string]string{"net": "", "env": "prod", "terraform:project": "Net Team"}, history.Stack.Tags)
		require.Equal(t, "commit7", history.Versions[0].Commit)

		hcp.Downloads()
		busy.Locked = false
		prod.Versions = append(prod.Versions, versionsOf(8)...)
		hcp.Workspaces = []*standin.Workspace{prod, thinned, busy}
		report := a.adopt(hcp.URL+"/app/acme/workspaces", "--from", "tfe", "--accept-loss")
		require.Equal(t, 3, report.Count(export.Copied))
		require.Equal(t, 3, hcp.Downloads(), "only what is new")
		require.Len(t, report.Problems(), 3, "each version that was lost")
		require.Equal(t, []string{"4 ci4 Jan 4"}, told(s, "acme/default/thinned"))
		require.Equal(t, 3, a.adopt(hcp.URL, "--from", "tfe").Count(export.Unchanged))
		require.Zero(t, hcp.Downloads())

		a.Env = append(a.Env, "TFE_TOKEN=")
		require.Contains(t, a.Fail("adopt", hcp.URL, "--from", "tfe"), "TFE_TOKEN")
		home := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(home, ".terraform.d"), 0o700))
		credentials := fmt.Sprintf(`{"credentials":{%q:{"token":%q}}}`, strings.TrimPrefix(hcp.URL, "http://"), standin.Token)
		require.NoError(t, os.WriteFile(filepath.Join(home, ".terraform.d", "credentials.tfrc.json"), []byte(credentials), 0o600))
		a.Env = append(a.Env, "HOME="+home)
		require.True(t, a.adopt(hcp.URL, "--from", "tfe").Complete())
	})
}

func TestACloudBlockFromHCPTerraformNeedsOnlyTheNewHost(t *testing.T) {
	t.Parallel()
	at := newSite(t, servertest.New(t, storetest.SQLite(t)))
	m := newModule(t, tools.Terraform).holding(at, servertest.Token)
	m.Write("main.tf", namedAfterWorkspace)
	var workspaces []*standin.Workspace
	for _, name := range []string{"net-qa", "net-prod"} {
		m.Run("workspace", "new", name)
		m.apply()
		versions := []standin.Version{{Serial: 1, State: m.Run("state", "pull")}}
		workspaces = append(workspaces, &standin.Workspace{Name: name, Project: "Net Team", Tags: []string{"network"}, Versions: versions})
	}
	newAdopter(t, at.Server).adopt(standin.StartHCP(t, workspaces...).URL, "--from", "tfe", "--org", "organization")

	require.NoError(t, os.RemoveAll(filepath.Join(m.Dir, "terraform.tfstate.d")))
	m.useWorkspaces(at, cloud, byTags, `project = "Net Team"`)
	m.Run("init")
	for _, workspace := range workspaces {
		m.Run("workspace", "select", workspace.Name)
		m.requireNoChanges()
	}
}

func TestInFromGitLab(t *testing.T) {
	t.Parallel()
	for age, want := range map[string][]string{
		"new": {"1 ci1 Jan 1", "2 ci2 Jan 2", "5 ci5 Jan 5"},
		"old": {"1  Jan 5", "2  Jan 5", "5 ci5 Jan 5"},
	} {
		t.Run(age, func(t *testing.T) {
			withServer(t, services.OnMainStore, func(t *testing.T, s *servertest.Server) {
				const prodName = "organization/acme-infra-net/prod.eu"
				prod := &standin.State{Name: "prod.eu", Versions: versionsOf(1, 2, 5)}
				lost := &standin.State{Name: "lost", Versions: versionsOf(1, 2)}
				lost.Versions[1].Status = http.StatusNotFound
				gitlab := standin.StartGitLab(t,
					&standin.Project{Path: "acme/infra/net", States: []*standin.State{
						{Name: "busy", Versions: versionsOf(1), Locked: true}, {Name: "gone", Deleted: true}, lost, prod,
					}},
					&standin.Project{Path: "acme/website"},
					&standin.Project{Path: "acme/closed", States: []*standin.State{{Name: "a", Versions: versionsOf(1)}}, Closed: true},
					&standin.Project{Path: "other/app", States: []*standin.State{{Name: "my state", Versions: versionsOf(1)}}})
				gitlab.IsOld = age == "old"
				a := newAdopter(t, s)

				report := a.adopt(gitlab.URL+"/acme", "--from", "gitlab")
				require.Equal(t, map[string]export.Outcome{
					prodName: export.Copied, "organization/acme-infra-net/busy": export.Skipped,
					"organization/acme-infra-net/lost": export.Failed,
				}, outcomes(report))
				require.Len(t, report.Gaps, 1)
				require.Contains(t, report.Gaps[0], "acme/closed")
				require.Contains(t, strings.Join(report.Notes, " "), "acme/infra/net/gone")
				require.Equal(t, want, told(s, prodName))

				gitlab.Downloads()
				prod.Versions = append(prod.Versions, versionsOf(7)...)
				require.True(t, a.adopt(gitlab.URL+"/acme/infra/net/-/terraform", "--from", "gitlab", "--stack", prodName).Complete())
				require.Equal(t, 1, gitlab.Downloads(), "only what is new")
				report = a.adopt(gitlab.URL, "--from", "gitlab", "--stack", "other-app/*", "--accept-loss")
				require.True(t, report.Complete())
				require.Equal(t, s.URL+"/tf/organization/other-app/my-state", report.Stacks[0].Address)
				require.Contains(t, a.Fail("adopt", gitlab.URL+"/acme/closed", "--from", "gitlab"), "Developer")
			})
		})
	}
}
