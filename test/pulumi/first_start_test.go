package pulumi_test

import (
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

func TestThePrintedLinesLogInAndTheLoginOutlivesARestart(t *testing.T) {
	t.Parallel()
	server := binarytest.Serve(t, pulumitest.Statekeep, "HOME="+t.TempDir())
	lines := regexp.MustCompile(`export PULUMI_ACCESS_TOKEN=(\S+)\n *pulumi login \S+`).
		FindStringSubmatch(server.Banner)
	require.NotNil(t, lines, server.Banner)

	p := pulumitest.NewProject(t, server.URL, "PULUMI_BACKEND_URL=", "PULUMI_ACCESS_TOKEN=")
	shell := p.Program
	shell.Path = "/bin/sh"
	require.Contains(t, shell.Fail("-c", "PULUMI_ACCESS_TOKEN=wrong pulumi login "+server.URL), "Unauthorized")
	require.Contains(t, shell.Run("-c", lines[0]), "as admin")
	require.Equal(t, "admin\n", p.Run("whoami"))
	p.Run("stack", "init", "dev")
	p.Up(fakecloud.Things(1))

	server.Signal(syscall.SIGTERM)
	server.Succeeds()
	server.Start()
	require.NotContains(t, server.Banner, "stk_")
	p.Run("preview", "--expect-no-changes")

	statekeep := p.Program
	statekeep.Path = pulumitest.Statekeep
	require.Regexp(t, `1 +update +succeeded +admin`, statekeep.Run("history", "shop/dev"), "it finds Pulumi's login")
}
