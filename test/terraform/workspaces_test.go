package terraform_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestAWorkspacesEverydayCommands(t *testing.T) {
	eachBackend(t, func(t *testing.T, at *site, m *module) {
		m.Write("outputs.tf", "output \"large\" {\n value = 9007199254740993\n sensitive = true\n}")
		require.JSONEq(t, "{}", m.Run("output", "-json"))
		m.Run("plan", "-out", "saved")
		m.Run("apply", "saved")
		require.Equal(t, "9007199254740993", m.Run("output", "-raw", "large"))

		earlier := m.Run("state", "pull")
		m.declare(3)
		m.Run("import", "terraform_data.thing[2]", "an-id")
		require.Equal(t, 3, at.History(name).Stack.Resources)
		m.Write("earlier.tfstate", earlier)
		m.Run("state", "push", "-force", "earlier.tfstate")
		m.declare(2)
		m.requireNoChanges()

		overHTTP := newModule(t, m.tool)
		overHTTP.UseBackend(at.URL+address, at.URL+address, "")
		overHTTP.Run("init")
		overHTTP.declare(4)
		overHTTP.apply()
		require.Contains(t, m.Run("destroy", "-auto-approve"), "4 destroyed")
		history := at.History(name)
		require.Equal(t, 5, history.Stack.Version)
		require.Nil(t, history.Stack.Lock)
	})
}

func TestMakingSelectingAndDeletingWorkspaces(t *testing.T) {
	t.Parallel()
	type block struct {
		backend   string
		selection []string
		// prefix is what a person types before a stack's name.
		prefix string
		tags   map[string]string
	}
	for title, b := range map[string]block{
		"prefix":  {remote, []string{byPrefix}, "", nil},
		"project": {cloud, []string{byTags, `project = "Net Team"`}, "network.", map[string]string{"network": "", "terraform:project": "Net Team"}},
		"values":  {cloud, []string{`tags = { layer = "network" }`}, "network.", map[string]string{"layer": "network"}},
	} {
		t.Run(title, func(t *testing.T) {
			eachSite(t, func(t *testing.T, at *site, m *module) {
				if title == "values" && m.tool == tools.Tofu {
					m.useWorkspaces(at, b.backend, b.selection...)
					m.Fail("init") // Only Terraform has tags with values.
					return
				}
				at.WithPassword(servertest.Token).Post("/tf/organization/other/prod", soundState).Is(http.StatusOK)
				m.useWorkspaces(at, b.backend, b.selection...)
				if b.backend == remote {
					m.Fail("init") // The client insists on a first workspace.
					m.Run("workspace", "new", "prod")
				}
				m.answering(b.prefix + "prod").Run("init")
				m.apply()
				require.Equal(t, b.tags, at.History(name).Stack.Tags)

				m.Run("workspace", "new", b.prefix+"qa")
				require.Equal(t, fmt.Sprintf("%sprod * %[1]sqa", b.prefix), oneLine(m.Run("workspace", "list")))
				m.declare(1)
				m.apply()
				m.Run("workspace", "new", b.prefix+"empty")
				m.Run("workspace", "select", b.prefix+"prod")
				m.declare(2)
				m.requireNoChanges()

				m.Run("workspace", "delete", b.prefix+"empty")
				m.Fail("workspace", "delete", b.prefix+"qa")
				m.Run("workspace", "delete", "-force", b.prefix+"qa")
				require.Equal(t, "* "+b.prefix+"prod", oneLine(m.Run("workspace", "list")))
				require.Contains(t, m.says("workspace", "new", b.prefix+"qa"), "statekeep undelete")
			})
		})
	}
}

func TestANewWorkspaceIsNeverAnotherConfigurationsState(t *testing.T) {
	eachSite(t, func(t *testing.T, at *site, m *module) {
		m.useWorkspaces(at, cloud, byName)
		m.Run("init")
		m.apply()

		tagged := newModule(t, m.tool).holding(at, servertest.Token)
		tagged.useWorkspaces(at, cloud, byTags)
		tagged.answering("network.qa").Run("init")
		require.Contains(t, tagged.says("workspace", "new", "network.prod"), "statekeep tag "+name+" network")
		statekeepFor(t, at.Server, servertest.Token).Run("tag", name, "network")
		tagged.Run("workspace", "select", "network.prod")
		tagged.requireNoChanges()
	})
}

// statekeepFor returns the statekeep command of someone who has only the server's URL and a token.
func statekeepFor(t *testing.T, s *servertest.Server, token string) *binarytest.Program {
	t.Helper()
	env := append([]string{"STATEKEEP_URL=" + s.URL, "STATEKEEP_TOKEN=" + token, "HOME=" + t.TempDir()}, storetest.CloudEnvironment...)
	return &binarytest.Program{T: t, Path: tools.RequireStatekeep(t), Env: env}
}

func TestAWorkspacesLockFencesARunWithTheSameToken(t *testing.T) {
	eachBackend(t, func(t *testing.T, at *site, m *module) {
		m.apply()
		apply, finish := m.StartSlowApply()
		require.Contains(t, m.says("plan"), "already locked")
		at.WithPassword(servertest.Token).Do("LOCK", address, `{"ID":"1"}`).Is(http.StatusConflict)
		m.Run("force-unlock", "-force", lockName)
		finish()
		require.Contains(t, oneLine(apply.Fails()), "kept aside")

		history := at.History(name)
		require.Equal(t, 1, history.Stack.Version)
		require.NotEmpty(t, history.Refused)
		m.Run("state", "push", "errored.tfstate")
		require.Contains(t, m.Run("state", "list"), "terraform_data.slow")
		m.Run("apply", "-auto-approve", "-lock=false")
		require.Equal(t, 2, at.History(name).Stack.Resources)
	})
}

func TestARunOutlastsLostAnswersAndAnOutage(t *testing.T) {
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		s := servertest.New(t, storetest.SQLite(t))
		at := newSite(t, s)
		m := newModule(t, tool).holding(at, servertest.Token)
		m.useWorkspaces(at, cloud, byName)
		m.Run("init")

		var lost sync.Map
		s.Faults.SetAll(func(string, string) error { return fault.Transient.Errorf("an injected outage") })
		at.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, serve http.Handler) bool {
			call := path.Base(r.URL.Path)
			if call != "network.prod" && r.Method == http.MethodGet {
				return false
			}
			answer := httptest.NewRecorder()
			isInline := call == "state-versions" && r.ContentLength > 1000
			if _, wasLost := lost.LoadOrStore(fmt.Sprint(call, isInline), true); wasLost {
				return false
			}
			serve.ServeHTTP(answer, r)
			s.Faults.SetAll(nil)
			w.WriteHeader(http.StatusBadGateway)
			return true
		}))
		m.apply()
		history := s.History(name)
		require.Equal(t, []int{1, 2}, []int{history.Stack.Version, history.Stack.Resources})
		require.Nil(t, history.Stack.Lock)
	})
}

func TestAnApplySavesWhileItRuns(t *testing.T) {
	longtest.Only(t) // The clients wait 20 seconds of their own time before they save.
	eachBackend(t, func(t *testing.T, at *site, m *module) {
		m.Write("slow.tf", `resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "sleep 21" }
}
resource "terraform_data" "after" { input = terraform_data.slow.id }`)
		m.apply()
		versions := at.History(name).Versions
		require.Greater(t, len(versions), 1)
		require.Equal(t, 3, versions[len(versions)-1].Resources)
	})
}

func TestRolesAndAFreezeInAWorkspace(t *testing.T) {
	eachBackend(t, func(t *testing.T, at *site, m *module) {
		issuer := identitytest.New(t, at.Clock.Offset)
		at.Trust("deploy", issuer, auth.Writer, name)
		job := m.holding(at, issuer.Token(nil))
		apply, finish := job.StartSlowApply()
		at.Clock.Advance(time.Hour)
		finish()
		apply.Succeeds()
		require.Contains(t, job.says("plan"), "expired")
		m.apply()

		planner := m.holding(at, at.NewToken("planner", auth.Planner, name))
		require.Contains(t, planner.says("plan"), "plan -lock=false")
		planner.Run("plan", "-lock=false", "-detailed-exitcode")
		at.Do(http.MethodPut, api+"/freeze", `{"reason":"year end"}`).Is(http.StatusOK)
		require.Regexp(t, "year end.*plan -lock=false", m.says("apply", "-auto-approve"))

		token := at.NewToken("consumer", auth.Outputs, name)
		require.Equal(t, "2", m.holding(at, token).Run("output", "-raw", "things"))
		require.NotContains(t, m.holding(at, token).Fail("apply", "-auto-approve", "-lock=false"), "Creating")
		consumer := newModule(t, m.tool).holding(at, token)
		read := func(workspace string) {
			consumer.Write("main.tf", fmt.Sprintf(`data "terraform_remote_state" "net" {
  backend = "remote"
  config  = { hostname = %q, organization = "organization", workspaces = { name = %q } }
}
output "things" { value = data.terraform_remote_state.net.outputs.things }`, at.host, workspace))
		}
		read("network.prod")
		require.Contains(t, consumer.Run("apply", "-auto-approve"), "things = 2")
		read("network.qa")
		require.Contains(t, consumer.says("plan"), "may not")
		require.Equal(t, 1, at.Count("stacks"))
	})
}

func TestNoFaultLeadsToAWorkspaceThatIsEmpty(t *testing.T) {
	eachBackend(t, func(t *testing.T, at *site, m *module) {
		m.apply()
		refuses := func(m *module, reason string) {
			t.Helper()
			for _, command := range []string{"init", "plan", "output", "state pull"} {
				require.Contains(t, m.says(strings.Fields(command)...), reason, command)
			}
			require.Equal(t, 1, at.Count("stacks"))
		}
		refuses(m.holding(at, at.NewToken("guest", auth.Maintainer, "other/*")), "may not")
		at.WithPassword(servertest.Token).Do(http.MethodDelete, address+"?force=true", "").Is(http.StatusOK)
		refuses(m, "has been deleted")
		at.Post(api+"/undelete", `{"as":"network/live"}`).Is(http.StatusOK)
		refuses(m, "is now called")

		at.WithPassword(servertest.Token).Do(http.MethodDelete, "/tf/organization/network/live?force=true", "").Is(http.StatusOK)
		at.Post("/api/statekeep/v1/stacks/organization/network/live/undelete", `{"as":"network/prod"}`).Is(http.StatusOK)
		require.NoError(t, at.Store.Blobs.Delete(t.Context(), at.StateKey(1)))
		at.Exec(`UPDATE versions SET record = $1`, []byte("damage"))
		refuses(m, "unprocessable")
	})
}

func TestWhatOpenTofuLeaksBesideAnEncryptedStateIsDiscarded(t *testing.T) {
	t.Parallel()
	at := newSite(t, servertest.New(t, storetest.SQLite(t)))
	m := newModule(t, tools.Tofu).holding(at, servertest.Token)
	m.useWorkspaces(at, cloud, byName)
	m.encrypt()
	m.Write("outputs.tf", `output "detail" { value = terraform_data.thing[0].input }`)
	m.Run("init")
	m.apply()
	require.Equal(t, "private-detail", m.Run("output", "-raw", "detail"))

	run := at.Workspace(servertest.Token, name)
	for _, served := range []servertest.Response{run.Download(), run.Get(run.Path + "/current-state-version-outputs")} {
		require.NotContains(t, served.Is(http.StatusOK).Body, "detail")
	}
	require.Len(t, storetest.BlobKeys(t, at.Store.Blobs, "objects/"), 1, "only the state is stored")
	require.NotContains(t, at.Log(), "private-detail")
}

func TestWorkspacesMoveInAndOut(t *testing.T) {
	t.Parallel()
	withStates := func(m *module) {
		m.Run("init")
		for i, workspace := range []string{"qa", "prod"} {
			m.Run("workspace", "new", workspace)
			m.declare(i + 1)
			m.apply()
		}
	}
	requireMovedIn := func(t *testing.T, at *site, m *module) {
		t.Helper()
		m.requireNoChanges()
		require.Equal(t, 1, at.History("organization/network/qa").Stack.Resources)
		require.Equal(t, 2, at.History(name).Stack.Resources)
	}
	t.Run("from files to cloud", func(t *testing.T) {
		eachSite(t, func(t *testing.T, at *site, m *module) {
			withStates(m)
			m.useWorkspaces(at, cloud, byTags)
			asked := m.withEnv("TF_INPUT=1").StartOnTerminal("init")
			for _, answer := range []string{"1", "network.*"} {
				asked.Expect("Enter a value")
				asked.Type(answer + "\n")
			}
			asked.Expect("successfully initialized")
			asked.Succeeds()
			requireMovedIn(t, at, m)
		})
	})
	t.Run("from S3 to remote, and out again", func(t *testing.T) {
		eachSite(t, func(t *testing.T, at *site, m *module) {
			_, endpoint := versionedBucket(t)
			m.useS3(endpoint, "network", "")
			withStates(m)
			m.useWorkspaces(at, remote, byPrefix)
			statekeepFor(t, at.Server, servertest.Token).Run("create", name)
			m.Run("init", "-migrate-state", "-force-copy")
			requireMovedIn(t, at, m)

			m.Write("backend.tf", "terraform {\n backend \"local\" {}\n}")
			require.Contains(t, m.holding(at, "mistyped").says("init", "-migrate-state", "-force-copy"), "not valid")
			guest := m.holding(at, at.NewToken("guest", auth.Maintainer, "other/*"))
			require.Contains(t, guest.says("init", "-migrate-state", "-force-copy"), "token:guest may")
			m.Run("init", "-migrate-state", "-force-copy")
			m.Run("workspace", "select", "prod")
			m.requireNoChanges()
		})
	})
}
