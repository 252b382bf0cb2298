// Package ship_test tries each way to install Statekeep, and gives each file in deploy to its validator. It builds the
// program anew several times, and so runs only in `make ship`.
package ship_test

import (
	"flag"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/terraformtest"
	"github.com/statekeep/statekeep/test/tools"
)

var (
	ship = flag.Bool("ship", false, "run these tests")
	// developer is the environment in which Go finds its caches and modules.
	developer   = os.Environ()
	checkout, _ = filepath.Abs("../..")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *ship {
		pulumitest.Main(m)
	}
}

// shell runs a script in the checkout, and returns its output.
func shell(t *testing.T, script string, env ...string) string {
	t.Helper()
	return (&binarytest.Program{T: t, Path: "/bin/sh", Dir: checkout, Env: slices.Concat(developer, env)}).
		Run("-ec", script)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755)) //nolint:gosec // other users run these
	require.NoError(t, os.WriteFile(path, []byte(text), mode))
}

func await(t *testing.T, url string) {
	t.Helper()
	client := servertest.NewClient(t, url).With("Authorization", "")
	require.Eventually(t, func() bool {
		return client.Get("").Status == http.StatusOK
	}, 2*time.Minute, 100*time.Millisecond, url)
}

// logInAndDeploy is the main job, with both tools and the token that a first start has printed.
func logInAndDeploy(t *testing.T, url, banner string) {
	t.Helper()
	login := regexp.MustCompile(`export PULUMI_ACCESS_TOKEN=(stk_\w+)\n *pulumi login \S+`).FindStringSubmatch(banner)
	require.NotNil(t, login, banner)

	p := pulumitest.NewProject(t, url, "PULUMI_BACKEND_URL=", "PULUMI_ACCESS_TOKEN=")
	p.Beside("/bin/sh").Run("-c", login[0])
	p.Run("stack", "init", "dev")
	p.Up(fakecloud.Things(3))
	p.Run("preview", "--expect-no-changes")

	m, address := terraformtest.New(t, tools.Terraform), url+"/tf/organization/network/prod"
	m.Env = append(m.Env, "TF_HTTP_PASSWORD="+login[1])
	m.UseBackend(address, address, "")
	m.Write("main.tf", `resource "terraform_data" "thing" {}`)
	m.Run("init")
	m.Run("apply", "-auto-approve")
	m.Run("plan", "-detailed-exitcode")
}

// tryOut runs a program as a new user does, away from the checkout, and returns what it says that it is.
func tryOut(t *testing.T, binary string) string {
	t.Helper()
	statekeep := &binarytest.Program{T: t, Path: binary, Dir: t.TempDir(), Env: []string{"HOME=" + t.TempDir()}}
	t.Chdir(statekeep.Dir)
	server := binarytest.Serve(t, binary, statekeep.Env...)
	logInAndDeploy(t, server.URL, server.Banner)
	servertest.NewClient(t, server.URL).Browser().Get("/sign-in").Is(http.StatusOK)
	require.Contains(t, statekeep.Run("drill"), "PASSED")
	return statekeep.Run("version")
}
