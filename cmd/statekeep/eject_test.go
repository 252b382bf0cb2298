package main

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestEjectAndExtractWriteTheSame(t *testing.T) {
	t.Parallel()
	storetest.OneOrEach(t, func(t *testing.T, location store.Location) {
		env, s := populated(t, location)
		key, out, extracted := env.withOfflineKey(t), newFolder(t, nil), newFolder(t, nil)
		require.Contains(t, env.reportsFailure(t, "eject", out.path, "--stack", dev, "--freeze"),
			"set PULUMI_CONFIG_PASSPHRASE")
		require.Nil(t, s.History(dev).Stack.Freeze)
		env["PULUMI_CONFIG_PASSPHRASE"] = "correct horse"
		env.succeeds(t, "eject", out.path, "--dry-run", "--freeze")
		require.NoDirExists(t, out.path+"/.pulumi")
		require.Contains(t, env.succeeds(t, "eject", out.path), "--config-dir does that")
		require.Contains(t, env.succeeds(t, "eject", out.path), "2 stacks unchanged")
		require.Equal(t, exporttest.TerraformState(3), out.read("orgs/acme/terraform/net/prod.tfstate"))

		running := exporttest.Begin(s.Client, dev, "c")
		require.Contains(t, env.reportsFailure(t, "eject", out.path), dev+" is locked")
		running.Complete().Is(http.StatusNoContent)
		require.Contains(t, env.succeeds(t, "eject", out.path, "--freeze"), "Copied 1 version of 1 stack")
		exporttest.Apply(s.Client, network, 4).Is(http.StatusPreconditionFailed, "ejected")

		infra := newFolder(t, map[string]string{
			"Pulumi.yaml": "name: shop", "Pulumi.dev.yaml": "# mine\nconfig:\n  a:b:\n    secure: " +
				exporttest.Encrypt(s.Client, dev, "hush") + "\n",
		})
		offline := environment{"PULUMI_CONFIG_PASSPHRASE": "correct horse", "STATEKEEP_KEY": key}
		offline.succeeds(t, "backup", "extract", env.backUp(t), extracted.path, "--config-dir", infra.path)
		require.Equal(t, storetest.ReadFolder(t, out.path), storetest.ReadFolder(t, extracted.path))
		config := regexp.MustCompile(`^# mine\nencryptionsalt: "(.*)"\nconfig:\n  a:b:\n    secure: (.*)\n$`).
			FindStringSubmatch(infra.read("Pulumi.dev.yaml"))
		require.Contains(t, out.read(".pulumi/stacks/shop/dev.json"), config[1])
		require.Equal(t, "hush", exporttest.DecryptWithPassphrase(t, "correct horse", config[1], config[2]))

		env["PULUMI_CONFIG_PASSPHRASE"] = "another"
		require.Contains(t, env.reportsFailure(t, "eject", t.TempDir(), "--config-dir", infra.path),
			"under another passphrase than the state")

		env.succeeds(t, "unfreeze", network)
		out.write("orgs/acme/terraform/net/prod.tfstate", exporttest.TerraformState(8))
		out.write(".pulumi/stacks/shop/first.json", "{}")
		require.Regexp(t, "(?s)also has organization/shop/first.*it is not replaced",
			env.reportsFailure(t, "eject", out.path, "--stack", network, "--freeze"))
		require.Nil(t, s.History(network).Stack.Freeze)
		back, server := empty(t)
		back.succeeds(t, "adopt", out.path+"/orgs/acme/terraform", "--org", "acme")
		require.Equal(t, []string{"write  id-1 []", "write  id-2 []", "write  id-3 []", "write  id-8 []"},
			summaryOf(server, network))
	})
}

func TestAHistoryGoesToAnotherServer(t *testing.T) {
	t.Parallel()
	storetest.OneOrEach(t, func(t *testing.T, location store.Location) {
		from, source := populated(t, storetest.SQLite(t))
		to, target := emptyAt(t, location)
		from.fails(t, exitFailed, "set STATEKEEP_PASSPHRASE", "export", dev, "--history")
		imports := func(stack, file string, args ...string) outcome {
			return to.runWith(t, input{text: file}, append([]string{"import", stack, "-", "--history"}, args...)...)
		}
		terraform := from.succeeds(t, "export", network, "--history")
		require.Contains(t, imports(network, terraform, "--dry-run").stdout, "would import 3 versions")
		require.Contains(t, imports(network, terraform).stdout, "Imported 3 versions")
		for _, saved := range []string{servertest.Gzip(terraform),
			utf16(t, strings.ReplaceAll(terraform, "\n", "\r\n"))} {
			require.Contains(t, imports(network, saved).stdout, "has all of this history already")
		}

		from["STATEKEEP_PASSPHRASE"] = "pässword 100%\n"
		file := from.succeeds(t, "export", dev, "--history")
		require.Contains(t, imports(dev, file).stderr, "set STATEKEEP_PASSPHRASE")
		to["STATEKEEP_PASSPHRASE"] = "another"
		require.Contains(t, imports(dev, file).stderr, "the passphrase is wrong")
		to["STATEKEEP_PASSPHRASE"] = from["STATEKEEP_PASSPHRASE"]
		lines, objects := strings.SplitAfter(file, "\n"), target.Count("objects")
		for bad, want := range map[string]string{
			strings.Join(lines[:len(lines)-2], ""): "cut short", file[:len(file)-9]: "cut short",
			exporttest.TerraformState(1): "not a file from", "": "is empty",
			lines[0] + strings.Join(lines[2:], ""):                "damaged, at entry 1",
			strings.ReplaceAll(file, `"digest":"`, `"digest":"0`): "damaged",
		} {
			require.Contains(t, imports(dev, bad).stderr, want)
		}
		require.Equal(t, objects, target.Count("objects"), "a refused file leaves nothing")
		require.Contains(t, imports(network, file).stderr, "belongs to one tool")

		require.Contains(t, imports(dev, file).stdout, "pulumi config refresh")
		require.Equal(t, exporttest.Picture(t, source.Client, dev, network),
			exporttest.Picture(t, target.Client, dev, network))
		target.Get("/api/stacks/"+dev+"/update/1/events").Is(http.StatusOK, "summaryEvent")
		require.Zero(t, imports("shop/copy", file).status)
		target.Get("/api/stacks/organization/shop/copy/export/1").
			Is(http.StatusOK, "urn:pulumi:copy::shop", `"stack":"copy"`)
		require.Contains(t, from.runWith(t, input{text: file}, "import", dev, "-", "--history").stderr,
			"a history of its own")

		require.Contains(t, to.runWith(t, input{text: file}, "import", dev, "-").stderr, "import it with --history")
		exporttest.Apply(source.Client, network, 4).Is(http.StatusOK)
		require.Contains(t, imports(network, from.succeeds(t, "export", network, "--history")).stdout,
			"Imported 1 version")
		require.Contains(t, imports(network, terraform).stdout, "has all of this history already")

		from.succeeds(t, "gc", "--keep-versions", "1")
		require.Zero(t, imports("shop/short", from.succeeds(t, "export", dev, "--history")).status)
		require.Equal(t, 3, target.History("organization/shop/short").Stack.Version)
		to.succeeds(t, "verify")
	})
}
