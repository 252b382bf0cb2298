package console_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/fakecloud"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

// flaws lists what sticks out of the window, and each control that has no name.
const flaws = `[
	...[...document.querySelectorAll("body *:not(.skip, .unseen)")].filter(e => e.getBoundingClientRect().right > innerWidth),
	...[...document.querySelectorAll("a, button, select, input:not([type=hidden])")].filter(e => !e.textContent.trim() && !e.ariaLabel && !e.labels?.length),
].map(e => e.outerHTML.slice(0, 200))`

func TestEveryPageFitsWideAndNarrow(t *testing.T) {
	s := newServer(t, withAna(t), func(s *servertest.Server) { s.Config.Backups.To = t.TempDir() })
	s.NewReceiver(client.WebhookRequest{Name: "on-call"})
	preview := stageAnIncident(t, s)
	stageOtherStacks(t, s)
	const network = "/stacks/organization/network/prod"

	b := newBrowser(t)
	look := func(name string) {
		for _, view := range []struct {
			name, scheme string
			width        int64
		}{{"wide", "light", 1280}, {"narrow", "dark", 360}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
			})
			require.NoError(t, err)
			run(b, chromedp.EmulateViewport(view.width, 900))
			require.Empty(t, run(b, chromedp.Evaluate[[]string](flaws)), "%s, %s", name, view.name)
			isDark := run(b, chromedp.Evaluate[bool](
				`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`))
			require.Equal(t, view.scheme == "dark", isDark)
			if *screenshots != "" {
				require.NoError(t, os.WriteFile(filepath.Join(*screenshots, name+"-"+view.name+".png"),
					run(b, chromedp.FullScreenshot(100)), 0o600))
			}
		}
	}
	b.open(s.URL)
	look("sign-in")
	b.click("Sign in with 127.0.0.1")
	for name, path := range map[string]string{
		"stacks": "/", "search": "/search?q=private", "deleted": "/deleted", "audit": "/audit", "backups": "/backups",
		"welcome":   "/welcome/cli",
		"cli-login": "/cli-login?cliSessionPort=41000&cliSessionNonce=0123456789abcdef", "absent": "/stacks/a/b/c",
		"stack": devPage, "resources": devPage + "/resources?version=2", "outputs": devPage + "/outputs",
		"diff":   devPage + "/diff?from=3&to=5",
		"update": devPage + "/updates/4", "refresh": devPage + "/updates/8",
		"preview":  strings.TrimPrefix(preview, s.URL),
		"resource": devPage + "/resource?address=" + url.QueryEscape("orders-db"),
		"rollback": devPage + "/rollback?to=7", "accept": devPage + "/accept",
		"freeze": devPage + "/freeze", "undelete": "/stacks/organization/search/trial/undelete",
		"terraform": network, "terraform-write": network + "/updates/3", "terraform-resources": network + "/resources",
		"unlock": network + "/unlock", "unfreeze": network + "/unfreeze", "unmanaged": network + "/rollback?to=1",
		"doctor": "/doctor", "rules": "/rules", "dependents": network + "/dependents",
		"wrong-account": "/stacks/organization/queues/prod", "to-the-bad": "/stacks/organization/queues/prod/rollback?to=2",
	} {
		b.open(s.URL + path)
		look(name)
	}
	b.open(s.URL + network)
	b.click("Show it")
	look("refused")
	b.click("Tokens")
	b.fill("note", "Terraform on my laptop, for the move of the network's stacks to the new account, until the end of March")
	b.click("Create token")
	look("tokens")
	secret := regexp.MustCompile(`stk_\w+`).FindString(b.text())
	b.click("Sign out")
	b.signIn(s.URL+"/user/settings/tokens", secret)
	b.click("Revoke personal-")
	look("revoke")

	restored := exporttest.Restored(t, s, s.Config.Backups.To)
	_, err := restored.API().AcceptNames(t.Context(), client.AcceptNamesParams{Pattern: "search/*"})
	require.NoError(t, err)
	b.signIn(restored.URL, servertest.Token)
	look("stacks-in-doubt")
	b.click("The way out")
	look("doubt")
	run(b, chromedp.Click(`input[value="shop-ci"]`))
	b.fill("reason", "The pipeline is in use.")
	b.click("Resume what is ticked")
	b.sees("network-ci")
	require.NotContains(t, b.text(), "shop-ci")
}

// stageAnIncident grows a stack with the real CLI, and ends with a refresh in the wrong account. It returns a preview's
// link.
func stageAnIncident(t *testing.T, s *servertest.Server) string {
	t.Helper()
	s.Grant("group:platform", auth.Admin, "*")
	p := newProject(t, s)
	p.Env = append(p.Env, "PULUMI_ACCESS_TOKEN="+s.NewToken("shop-ci", auth.Writer, "shop/*"))
	p.Run("config", "set", "region", "eu-west-1")
	p.Run("config", "set", "--secret", "password", "hush")
	program := func(workers int, size string) fakecloud.Program {
		resources := []fakecloud.Resource{
			{Name: "orders", ComponentType: "shop:index:Service"}, {Name: "orders-db", Parent: "orders", Value: size},
			{Name: "orders-key", Parent: "orders", Value: size, Secret: true},
			{Name: "fleet", Parent: "orders", ComponentType: "shop:index:Fleet"},
		}
		for i := range workers {
			resources = append(resources, fakecloud.Resource{Name: fmt.Sprint("worker-", i), Parent: "fleet"})
		}
		return fakecloud.Program{Resources: resources, SecretConfig: "password"}
	}
	p.Declare(program(4, "small"))
	preview := permalinkIn(t, p.Run("preview"))
	p.Up(program(4, "small"), "-m", "Add the orders service")
	p.Up(program(12, "small"), "-m", "Add a fleet of workers")
	p.Up(program(30, "small"), "-m", "Scale for the launch")
	p.Cloud.FailCreate("worker-33")
	p.Declare(program(34, "large"))
	p.Fail("up", "--skip-preview", "-m", "Move to a larger database")
	p.Cloud.FailCreate("")
	p.Up(program(34, "large"), "-m", "Move to a larger database")
	p.Up(program(46, "large"), "-m", "Scale for the holidays")
	p.Up(program(48, "large"), "-m", "Add two spare workers")
	p.InAnotherAccount().Run("refresh", "--skip-preview", "-m", "Nightly drift check")
	return preview
}

func stageOtherStacks(t *testing.T, s *servertest.Server) {
	t.Helper()
	terraform := s.WithPassword(s.NewToken("network-ci", auth.Writer, "*"))
	write := func(stack string, serial, subnets int) servertest.Response {
		instances := make([]string, subnets)
		for i := range instances {
			instances[i] = fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"subnet-0%016x","cidr":"10.%d.%[1]d.0/24"}}`,
				i, 0x9e3779b97f4a7*(i+1), min(serial, 3))
		}
		return terraform.Post("/tf/organization/"+stack, fmt.Sprintf(
			`{"version":4,"terraform_version":"1.15.5","serial":%d,"lineage":"5f0c7b0e-8d6a-4c43-a0d2-3f1f6e0b9a11",`+
				`"resources":[{"module":"module.vpc","mode":"managed","type":"aws_subnet","name":"private",`+
				`"provider":"provider.t",`+
				`"instances":[%s]}]}`, serial, strings.Join(instances, ",")))
	}
	for serial := 1; serial <= 70; serial++ {
		write("network/prod", serial, 2+serial/6).Is(http.StatusOK)
	}
	write("network/staging", 1, 3).Is(http.StatusOK)
	write("a-project-with-a-rather-long-name/"+strings.Repeat("and-a-long-stack-", 5), 1, 1).Is(http.StatusOK)
	terraform.Do("LOCK", "/tf/organization/network/prod",
		`{"ID":"1","Who":"runner@ci-14","Operation":"OperationTypeApply"}`).Is(http.StatusOK)
	write("network/prod", 71, 14).Is(http.StatusConflict)
	s.Do(http.MethodPut, client.Root+"/stacks/organization/network/prod/freeze",
		`{"reason":"Moving to the new account; ask in #platform"}`).Is(http.StatusOK)
	s.Post("/api/stacks/organization/search", `{"stackName":"trial"}`).Is(http.StatusOK)
	s.Do(http.MethodDelete, "/api/stacks/organization/search/trial", "").Is(http.StatusNoContent)
	s.Post("/api/stacks/organization/search", `{"stackName":"prod"}`).Is(http.StatusOK)
	stageAWrongAccount(terraform, s.URL)
	for _, rule := range []string{`"kind":"protect","on":"*/prod"`, `"kind":"retain","on":"*","keep":{"versions":100}`} {
		s.Do(http.MethodPut, client.Root+"/rules", "{"+rule+"}").Is(http.StatusOK)
	}
	s.Do(http.MethodPatch, client.Root+"/stacks/organization/network/prod/tags", `{"set":{"team":"platform"}}`).
		Is(http.StatusOK)
	for range 2 {
		_, err := backup.Create(t.Context(), export.Options{}, s.Store, s.Config.Backups.To, backup.Retention{})
		require.NoError(t, err)
	}
	failed := outcome.Outcome{
		Action: audit.Drill, Verdict: outcome.Failed, Cause: outcome.Damaged, Detail: "the backup is damaged",
		File: "s3://acme-backups/statekeep-20260301T020000.000Z-0b5c1e77.backup",
	}
	require.NoError(t, s.Store.Upkeep.SaveOutcome(t.Context(), upkeep.Operator{}, failed, true))
	s.Clock.Advance(3 * time.Hour)
}

// stageAWrongAccount holds a Terraform stack that reads the network's outputs.
func stageAWrongAccount(terraform servertest.Client, server string) {
	for serial, account := range []string{"111111111111", "222222222222"} {
		instances := make([]string, 3)
		for i := range instances {
			instances[i] = fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"q%[1]d-%s","arn":"arn:aws:sqs:eu-west-1:%[2]s:q%[1]d"}}`,
				i, account)
		}
		terraform.Post("/tf/organization/queues/prod", fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","resources":[`+
			`{"mode":"managed","type":"aws_sqs_queue","name":"orders","provider":"provider.aws","instances":[%s]},`+
			`{"mode":"data","type":"terraform_remote_state","name":"network","provider":"provider.terraform","instances":[{"attributes":`+
			`{"backend":"http","config":{"value":{"address":"%s/tf/organization/network/prod"}}}}]}]}`,
			serial+1, strings.Join(instances, ","), server)).Is(http.StatusOK)
	}
}
