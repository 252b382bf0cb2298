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

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

func TestThePrintedBlockWorks(t *testing.T) {
	binary := tools.RequireStatekeep(t)
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		server := binarytest.Serve(t, binary, "HOME="+t.TempDir())
		printed := regexp.MustCompile(`(?s)export (TF_HTTP_PASSWORD=\S+)\s+(terraform \{.*)`).
			FindStringSubmatch(server.Banner)
		require.NotNil(t, printed, server.Banner)

		m := newModule(t, tool)
		m.Env = append(m.Env, printed[1])
		m.Write("backend.tf", printed[2])
		m.Run("init")
		m.apply()
		m.requireNoChanges()
	})
}

func TestPlanApplyAndDestroy(t *testing.T) {
	eachOn(t, services.OnEveryStore, func(t *testing.T, s *servertest.Server, m *module) {
		require.Zero(t, s.Count("stacks"), "reading creates nothing")
		require.Contains(t, m.Run("plan"), "2 to add")
		require.Empty(t, s.History(name).Versions)

		m.apply()
		m.requireNoChanges()
		pulled := parseState(t, m.Run("state", "pull"))
		m.Run("destroy", "-auto-approve")

		history := s.History(name)
		require.Nil(t, history.Stack.Lock)
		destroyed, applied := history.Versions[0], history.Versions[len(history.Versions)-1]
		require.Equal(t, []int{2, 0}, []int{applied.Resources, destroyed.Resources})
		require.EqualValues(t, pulled.Serial, applied.Terraform.Serial)
		require.Equal(t, pulled.Lineage, destroyed.Terraform.Lineage)
		require.Equal(t, "OperationTypeApply", applied.Terraform.Operation)
		require.Contains(t, applied.Terraform.Who, "@")
		require.Contains(t, m.Run("version"), "v"+applied.Terraform.Program)
		require.Empty(t, destroyed.Flags)
		require.Nil(t, history.Stack.Hold)
	})
}

func TestPushingAnOldOrForeignState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.apply()
		first := m.Run("state", "pull")
		for count := 3; count <= 4; count++ {
			m.declare(count)
			m.apply()
		}
		m.Write("old.tfstate", first)
		m.Fail("state", "push", "old.tfstate")
		m.Run("state", "push", "-force", "old.tfstate")
		require.Equal(t, []string{"serial-lowered"}, s.History(name).Versions[0].Flags)
		require.Contains(t, m.Run("plan"), "2 to add")

		later := regexp.MustCompile(`"serial": ?\d+`).
			ReplaceAllString(strings.ReplaceAll(first, "private-detail", "edited"), `"serial": 50`)
		m.Write("later.tfstate", later)
		m.Run("state", "push", "later.tfstate")
		pushed := s.History(name).Versions[0]
		require.Empty(t, pushed.Flags)
		require.Equal(t, "state-push", pushed.Terraform.Operation)

		m.Write("foreign.tfstate",
			strings.ReplaceAll(strings.Replace(later, "50", "90", 1), parseState(t, first).Lineage, "another"))
		m.Run("state", "push", "-force", "foreign.tfstate")
		require.Contains(t, s.History(name).Versions[0].Flags, "lineage-changed")
	})
}

func TestMigratingInAndOut(t *testing.T) {
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		withServer(t, services.OnMainStore, func(t *testing.T, s *servertest.Server) {
			m := newModule(t, tool)
			m.Run("init")
			m.apply()

			m.UseBackend(s.URL+address, s.URL+address+"/lock", "lock_method = \"POST\"\nunlock_method = \"DELETE\"")
			m.Run("init", "-migrate-state", "-force-copy")
			m.requireNoChanges()
			require.Equal(t, 2, s.History(name).Versions[0].Resources)
			m.declare(3)
			m.apply()

			require.NoError(t, os.Remove(filepath.Join(m.Dir, "backend.tf")))
			m.Run("init", "-migrate-state", "-force-copy")
			require.Nil(t, s.History(name).Stack.Lock)
			s.Stop()
			m.requireNoChanges()
		})
	})
}

func TestRemoteState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.apply()
		for path, want := range map[string]bool{address: true, address + "/outputs": false} {
			require.Equal(t, want, strings.Contains(s.WithPassword(servertest.Token).Get(path).Body, "private-detail"))
			reader := newModule(t, m.tool)
			reader.Write("main.tf", fmt.Sprintf(`data "terraform_remote_state" "network" {
  backend = "http"
  config  = { address = %q, username = "admin" }
}
output "seen" { value = data.terraform_remote_state.network.outputs.things }`, s.URL+path))
			reader.Run("init")
			reader.apply()
			require.Equal(t, "2", reader.Run("output", "-raw", "seen"))
		}

		mistaken := newModule(t, m.tool)
		mistaken.UseAddressAlone(s.URL + address + "/outputs")
		mistaken.Run("init")
		refusal := mistaken.Fail("apply", "-auto-approve")
		require.Contains(t, refusal, "only_for_terraform_remote_state")
		require.NotContains(t, refusal, "Creating...")
	})
}

func TestOpenTofusOwnEncryption(t *testing.T) {
	withServer(t, services.OnMainStore, func(t *testing.T, s *servertest.Server) {
		m := newModule(t, tools.Tofu)
		m.UseBackend(s.URL+address, s.URL+address, "")
		m.encrypt()
		m.Run("init")
		m.apply()
		m.requireNoChanges()
		require.True(t, s.History(name).Versions[0].Terraform.Encrypted)
		require.NotContains(t, s.Get(api+"/state").Is(http.StatusOK, "encrypted_data").Body, "private-detail")

		m.declare(3)
		m.apply()
		s.Get(api+"/diff?from=1").Is(http.StatusOK, "cannot see inside")
		s.Rollback(name, 1, false)
		require.Equal(t, s.Get(api+"/state?version=1").Body, s.Get(api+"/state").Body)
		m.declare(2)
		m.requireNoChanges()
		m.declare(4)
		m.apply()
	})
}

func TestNoFaultLeadsToAPlanThatCreatesEverything(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.apply()
		refuses := func(args ...string) {
			t.Helper()
			require.NotContains(t, m.Fail(args...), "to add")
		}
		s.WithPassword(servertest.Token).Do(http.MethodDelete, address+"?force=true", "").Is(http.StatusOK)
		refuses("plan", "-lock=false")
		s.Post(api+"/undelete", `{}`).Is(http.StatusOK)
		m.requireNoChanges()

		storetest.Damage(t, s.Store.Blobs, s.StateKey(s.History(name).Stack.Version), func([]byte) []byte {
			return nil
		})
		refuses("plan")

		s.Post("/api/stacks/organization/network", `{"stackName":"pulumis"}`).Is(http.StatusOK)
		for _, wrong := range []string{address + "/", "/tf/network/prod", "/" + name,
			"/tf/organization/network/pulumis"} {
			m.UseBackend(s.URL+wrong, s.URL+wrong, "")
			refuses("init", "-reconfigure")
		}
	})
}
