package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// adopts returns the report, and each stack's without the default org in its name.
func (e environment) adopts(t *testing.T, args ...string) (export.Report, map[string]export.StackReport) {
	t.Helper()
	result := e.run(t, append([]string{"adopt", "--json"}, args...)...)
	var report export.Report
	require.NoError(t, json.Unmarshal([]byte(result.stdout), &report), result.stderr)
	require.Equal(t, report.Complete(), result.status == 0, result.stderr)
	byName := map[string]export.StackReport{}
	for _, s := range report.Stacks {
		byName[strings.TrimPrefix(s.Stack, "organization/")] = s
	}
	return report, byName
}

func TestNoStateInAFolderIsLeftOutInSilence(t *testing.T) {
	eachWayIn(t, storetest.OneOrEach, func(t *testing.T, env environment, _ *servertest.Server) {
		state := exporttest.TerraformState
		const oldModules = `"modules":[{"path":["root"],"resources":{"t.a":{"primary":{"id":"a"}}}}]`
		files := newFolder(t, map[string]string{
			"app.tfstate": state(1), "app.tfstateenv:qa": state(2), "billing/prod": state(3),
			"web/state.json":                         utf16(t, state(4)),
			"db/terraform.tfstate.1700000000.backup": state(5), "db/terraform.tfstate.backup": state(6), "db/terraform.tfstate": state(7),
			"lone/terraform.tfstate.backup": state(8),
			"old/backend.tfstate":           `{"version":3,"serial":1,"lineage":"l","backend":{"type":"s3"},` + oldModules + `}`,
			"old/v1":                        `{"version":1,"serial":1,` + oldModules + `}`,
			"new/bare.tfstate":              `{"version":4,"serial":1,"resources":[]}`,
			"new/unsound.tfstate":           `{"version":5,"serial":1,"lineage":"l"}`,
			"new/cut":                       state(9)[:60],
			"env:/a=b/odd.tfstate":          state(10),
			"hollow/prod":                   "", "hollow/prod.backup": state(11),
			"plan.json": `{"format_version":"1.0","terraform_version":"1.15.5"}`,
			"main.tf":   "terraform {}", "notes.backup": "no state",
			"team/.pulumi/stacks/a/b.json": checkpointOf("b", "x"),
		})
		require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(files.path, "linked")))
		report, stacks := env.adopts(t, files.path)

		got := map[string]string{}
		for name, s := range stacks {
			got[name] = fmt.Sprintf("%s, %d versions, %d problems", s.Outcome, s.Versions, len(s.Problems))
		}
		const copied, failed = "copied, 1 versions, 0 problems", "failed, 0 versions, 1 problems"
		require.Equal(t, map[string]string{
			"app/default": copied, "app/qa": copied, "billing/prod": copied, "web/state.json": copied,
			"old/backend": copied, "old/v1": copied, "new/bare": copied, "db/default": "copied, 3 versions, 0 problems",
			"new/unsound": "copied, 1 versions, 1 problems", "lone/default": failed, "new/cut": failed, "hollow/prod": failed,
			"odd/a-b": "skipped, 0 versions, 1 problems",
		}, got)
		require.Contains(t, stacks["app/qa"].Backend, `prefix = "app."`)
		require.Regexp(t, "linked.*team.*terraform.workspace", strings.Join(report.Notes, " "))
		_, stacks = env.adopts(t, files.path)
		require.Len(t, stacks["new/unsound"].Problems, 1, "on a repeat too")
	})
}

func TestAFileOfNames(t *testing.T) {
	t.Parallel()
	env, s := empty(t)
	state := exporttest.TerraformState
	files := newFolder(t, map[string]string{"a/b.tfstate": state(1), "a/b/terraform.tfstate": state(2), "env:/a=b/c": state(3)})
	names := newFolder(t, nil)
	with := func(text string) []string {
		names.write("names", text)
		return []string{files.path, "--names", filepath.Join(names.path, "names")}
	}
	for text, cause := range map[string]string{
		"": "names no stack", "a/b.tfstate net/b": "KEY: PROJECT/STACK", "a/b.tfstate: b": "not a stack name",
		"a/b.tfstate: {stack: n/b, worksapce: b}": "worksapce",
		"a/b.tfstate: n/a\na/b.tfstate: n/b":      "already defined",
	} {
		env.fails(t, exitUsage, cause, append([]string{"adopt"}, with(text)...)...)
	}
	env.fails(t, exitFailed, "a/typo.tfstate", append([]string{"adopt"}, with("a/typo.tfstate: net/b")...)...)
	require.Zero(t, s.Count("stacks"))

	text := "# by key, and by place\r\na/b.tfstate: {stack: acme/net/one, workspace: one}\r\n" + files.path + "/env:/a=b/c: net/odd\r\n"
	report, stacks := env.adopts(t, with(utf16(t, text))...)
	require.True(t, report.Complete())
	require.ElementsMatch(t, []string{"acme/net/one", "a/b", "net/odd"}, slices.Collect(maps.Keys(stacks)))
	require.Contains(t, stacks["acme/net/one"].Backend, `prefix = "net."`)
	require.Contains(t, stacks["net/odd"].Notes[0], "terraform.workspace")
	report, _ = env.adopts(t, with(text)...)
	require.Equal(t, 3, report.Count(export.Unchanged))
}

func TestNoBlockListsTheWorkspacesOfTwoConfigurations(t *testing.T) {
	t.Parallel()
	state := exporttest.TerraformState
	files := newFolder(t, map[string]string{
		"shop/qa/terraform.tfstate": state(1), "billing/prod/terraform.tfstate": state(2),
		"shop/qa/app.tfstate": state(3), "billing/prod/app.tfstate": state(4),
		"eu/shop/prod/tofu.tfstate": state(5),
	})
	_, stacks := at(storetest.SQLite(t)).adopts(t, files.path, "--workspace-prefix", "shop", "--workspace-prefix", "billing/")
	require.Contains(t, stacks["shop/qa"].Backend, `prefix = "shop."`)
	require.Contains(t, stacks["billing/prod"].Backend, `prefix = "billing."`)
	require.Equal(t, export.Skipped, stacks["app/qa"].Outcome)
	require.Equal(t, export.Skipped, stacks["app/prod"].Outcome)
	require.NotEmpty(t, stacks["eu-shop/prod"].Address)
}

func TestWhatIsOddAboutAPulumiStackIsReported(t *testing.T) {
	t.Parallel()
	_, stacks := at(storetest.SQLite(t)).adopts(t, newFolder(t, map[string]string{
		".pulumi/stacks/shop/unsound.json": strings.Replace(checkpointOf("unsound", "x"), `"custom"`,
			`"parent":"urn:pulumi:unsound::shop::t::absent","custom"`, 1),
		".pulumi/stacks/shared.json":                      checkpointOf("shared", "x"),
		".pulumi/history/shared/shared-1.checkpoint.json": strings.Replace(checkpointOf("shared", "y"), "::shop::", "::gcp::", 1),
	}).path)
	require.Equal(t, export.Copied, stacks["shop/unsound"].Outcome)
	require.Len(t, stacks["shop/unsound"].Problems, 1)
	require.Contains(t, stacks["shop/shared"].Notes[0], `"gcp"`)
}

func TestATokenAdoptsOnlyWhereItMayWrite(t *testing.T) {
	t.Parallel()
	s := servertest.New(t, storetest.SQLite(t))
	files := newFolder(t, map[string]string{"net/a.tfstate": exporttest.TerraformState(1), "web/a.tfstate": exporttest.TerraformState(2)})
	both(s).succeeds(t, "adopt", files.path, "--stack", "web/*")
	token := s.NewToken("net", auth.Writer, "net/*")
	_, stacks := environment{"STATEKEEP_URL": s.URL, "STATEKEEP_TOKEN": token}.adopts(t, files.path)
	require.Equal(t, s.URL+"/tf/organization/net/a", stacks["net/a"].Address)
	require.Equal(t, export.Failed, stacks["web/a"].Outcome)
	require.NotContains(t, s.As(token).Get(client.Root+"/adoptions").Is(http.StatusOK, "net/a").Body, "web")
}

func TestEveryLegalNameSurvivesEjectAndAdopt(t *testing.T) {
	t.Parallel()
	parts := []string{
		"terraform", "default", ".terraform", ".pulumi", "terraform.tfstate.d", "a.tfstate", "a.tfstate.history",
		"00000001", "a.backup", "a.json", "a.json.gz", "a.pulumi-tags", "orgs", "...", "-", strings.Repeat("n", 100),
	}
	env, s := empty(t)
	var terraform, pulumi []string
	for i, part := range parts {
		next := parts[(i+1)%len(parts)]
		terraform = append(terraform, "organization/"+part+"/"+next, "acme/"+next+"/"+part)
		pulumi = append(pulumi, "organization/"+part+"/"+part)
		s.Post("/api/stacks/organization/"+part, fmt.Sprintf(`{"stackName":%q}`, part)).Is(http.StatusOK)
		s.Post("/api/stacks/"+pulumi[i]+"/import", `{"version":3,"deployment":{}}`).Is(http.StatusOK)
	}
	for i, name := range terraform {
		exporttest.Apply(s.Client, name, 2*i+1).Is(http.StatusOK)
		exporttest.Apply(s.Client, name, 2*i+2).Is(http.StatusOK)
	}
	out := t.TempDir()
	env["PULUMI_CONFIG_PASSPHRASE"] = "p"
	env.succeeds(t, "eject", out)

	for _, c := range []struct {
		args, want []string
		versions   int
	}{
		{[]string{out}, pulumi, 1},
		{[]string{out, "--terraform"}, terraform, 2},
		{[]string{filepath.Join(out, "terraform")}, slices.DeleteFunc(slices.Clone(terraform), func(name string) bool { return name[0] == 'a' }), 2},
	} {
		report, _ := at(storetest.SQLite(t)).adopts(t, c.args...)
		var names []string
		for _, adopted := range report.Stacks {
			names = append(names, adopted.Stack)
			require.Equal(t, c.versions, adopted.Versions, adopted)
		}
		require.ElementsMatch(t, c.want, names)
	}
}
