package terraform_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/terraformtest"
	"github.com/statekeep/statekeep/test/tools"
)

const (
	rightAccount, wrongAccount = "111111111111", "222222222222"
	// cloudResources are those of testdata/estate.
	cloudResources = 6
)

// An estate is testdata/estate, applied with the real providers in the right account.
type estate struct {
	module
	server *servertest.Server
	// wrong is the argument that sends a run to the wrong account.
	wrong string
}

func eachEstate(t *testing.T, test func(*testing.T, *estate)) {
	t.Helper()
	t.Parallel()
	for _, tool := range longtest.Choose([]tools.Tool{tools.Terraform}, []tools.Tool{tools.Terraform, tools.Tofu}) {
		t.Run(tool.Command, func(t *testing.T) {
			services.OnMainStore(t, func(t *testing.T, location store.Location) { test(t, newEstate(t, tool, location)) })
		})
	}
}

func newEstate(t *testing.T, tool tools.Tool, location store.Location) *estate {
	t.Helper()
	e := &estate{
		module: module{terraformtest.New(t, tool), tool}, server: servertest.New(t, location),
		wrong: "-var=endpoint=" + services.StartMoto(t, "MOTO_ACCOUNT_ID="+wrongAccount),
	}
	e.Env = append(e.Env, "TF_VAR_endpoint="+services.StartMoto(t, "MOTO_ACCOUNT_ID="+rightAccount))
	e.UseBackend(e.server.URL+address, e.server.URL+address, "")
	// The backend and the module need an init, and providers that are overridden need none. A client would also read
	// all 1.3 GB of the AWS provider for its checksum, at each command.
	e.Run("init")
	e.Write("providers.rc", fmt.Sprintf(`provider_installation {
  dev_overrides {
    "hashicorp/aws"    = %q
    "hashicorp/random" = %q
  }
}`, tools.AWSProvider.RequireProvider(t, "aws"), tools.RandomProvider.RequireProvider(t, "random")))
	e.Env = append(e.Env, "TF_CLI_CONFIG_FILE="+filepath.Join(e.Dir, "providers.rc"))
	require.NoError(t, os.CopyFS(e.Dir, os.DirFS("testdata/estate")))
	e.callService("service", "")
	e.apply()
	return e
}

func (e *estate) callService(name, more string) {
	e.Write("service.tf", fmt.Sprintf("module %q {\n  source = \"./modules/service\"\n  vpc = aws_vpc.main.id\n}\n%s", name, more))
	e.Run("get")
}

func (e *estate) stack() client.Stack { return e.server.History(name).Stack }

func (e *estate) requireNoAlarm() {
	history := e.server.History(name)
	require.False(e.T, history.Stack.Held())
	require.Nil(e.T, history.Stack.Flagged)
	require.Empty(e.T, history.Versions[0].Flags)
}

// undo requires a hold, ends it with a rollback, and returns the hold with what nothing manages now.
func (e *estate) undo(good int) (*client.Alarm, []client.Unmanaged) {
	hold := e.stack().Hold
	require.NotNil(e.T, hold)
	require.Equal(e.T, good, hold.Good)
	refusal := strings.Join(strings.Fields(e.Fail("apply", "-auto-approve")), " ")
	require.Contains(e.T, refusal, fmt.Sprintf("statekeep rollback %s --to %d", name, good))
	plan := e.server.Plan(name, good, false)
	e.server.Rollback(name, good, false)
	e.requireNoAlarm()
	return hold, plan.Unmanaged
}

func TestRunsInTheWrongAccountAreHeldAndUndone(t *testing.T) {
	eachEstate(t, func(t *testing.T, e *estate) {
		for _, refresh := range [][]string{{"apply", "-refresh-only", "-auto-approve"}, {"refresh"}} {
			good := e.stack().Version
			e.Run(append(refresh, e.wrong)...)
			hold, unmanaged := e.undo(good)
			require.Equal(t, cloudResources, hold.Dropped)
			require.Equal(t, "account "+rightAccount, hold.From)
			require.Empty(t, unmanaged)
		}

		good := e.stack().Version
		e.Run("apply", "-auto-approve", e.wrong)
		hold, unmanaged := e.undo(good)
		require.Equal(t, []string{"account " + rightAccount, "account " + wrongAccount}, []string{hold.From, hold.To})
		require.Len(t, unmanaged, cloudResources)
		e.requireNoChanges()

		// Before version 6, the provider kept no region with a resource, and so looked in whichever it was given.
		withoutRegions := regexp.MustCompile(`"region": ?"us-east-1"`).ReplaceAllString(e.server.Get(api+"/state").Body, `"region":null`)
		e.server.Post(api+"/state", withoutRegions).Is(http.StatusOK)
		good = e.stack().Version
		e.Run("apply", "-auto-approve", "-var=region=eu-west-1")
		hold, _ = e.undo(good)
		require.Equal(t, []string{"region us-east-1", "region eu-west-1"}, []string{hold.From, hold.To})
	})
}

func TestOrdinaryWorkOnAnEstateRaisesNoAlarm(t *testing.T) {
	eachEstate(t, func(t *testing.T, e *estate) {
		e.requireRotationShowsNoSecret()

		e.callService("api", "moved {\n  from = module.service\n  to = module.api\n}")
		require.Equal(t, map[string]int{"moved": 2}, e.actionsOf("apply", "-auto-approve"))
		blame, err := e.server.API().Blame(t.Context(), name, "module.api.aws_iam_user.this", nil)
		require.NoError(t, err)
		require.Equal(t, 1, blame.Entries[len(blame.Entries)-1].Version.Number)

		replace := []string{"apply", "-auto-approve"}
		for _, address := range regexp.MustCompile(`\S*aws_\S+`).FindAllString(e.Run("state", "list"), -1) {
			replace = append(replace, "-replace="+address)
		}
		require.Equal(t, 3, e.actionsOf(replace...)["replaced"], "the others have names for IDs")

		e.Write("stuck.tf", `resource "terraform_data" "stuck" {
  provisioner "local-exec" {
    when    = destroy
    command = "test -e unstuck"
  }
}`)
		e.apply()
		e.Fail("destroy", "-auto-approve")
		require.False(t, e.stack().Held())
		e.Write("unstuck", "")
		e.Run("destroy", "-auto-approve")
		e.requireNoAlarm()
		e.apply()
		pins := e.stack().Pins
		e.Run("destroy", "-auto-approve")
		e.requireNoAlarm()
		require.Equal(t, pins, e.stack().Pins)
	})
}

// actionsOf runs a command that must raise no alarm, and counts what its diff shows.
func (e *estate) actionsOf(args ...string) map[string]int {
	before := e.stack().Version
	e.Run(args...)
	e.requireNoAlarm()
	diff, err := e.server.API().Diff(e.T.Context(), name, before, 0)
	require.NoError(e.T, err)
	actions := map[string]int{}
	for _, change := range diff.Resources {
		actions[change.Action]++
	}
	return actions
}

func (e *estate) requireRotationShowsNoSecret() {
	before := e.stack().Version
	e.Env = append(e.Env, "TF_VAR_rev=2")
	e.apply()
	diff := e.server.Get(fmt.Sprint(api, "/diff?from=", before)).
		Is(http.StatusOK, `"payments-2"`, "09LSUU9[secret]").Body
	require.NotRegexp(e.T, `"before":null,"after":(\{\}|\[\])`, diff)
	spellings := regexp.MustCompile(`"(?:result|hex|b64_std|b64_url|dec|user_data)": ?"([^"]+)"`)
	secrets := spellings.FindAllStringSubmatch(e.server.Get(api+"/state").Body, -1)
	require.NotEmpty(e.T, secrets)
	for _, secret := range secrets {
		require.NotContains(e.T, diff, secret[1])
	}
}
