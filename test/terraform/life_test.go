package terraform_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

func TestARenamedStackMovesWithItsDependentsInView(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		const renamed, app = "organization/core/prod", "organization/app/prod"
		m.apply()
		reader := newModule(t, m.tool)
		reader.UseBackend(s.URL+"/tf/"+app, s.URL+"/tf/"+app, "")
		reader.Write("main.tf", fmt.Sprintf(`data "terraform_remote_state" "network" {
  backend = "http"
  config  = { address = %q, username = "admin" }
}`, s.URL+address+"/outputs"))
		reader.Run("init")
		reader.apply()
		found, err := s.API().Dependents(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, []client.Dependent{
			{Stack: app, Tool: "terraform", Resources: []string{"data.terraform_remote_state.network"}},
		}, found.Dependents)

		_, err = s.API().RenameStack(t.Context(), name, client.RenameRequest{To: renamed})
		require.NoError(t, err)
		require.Contains(t, m.Fail("plan"), "410")
		require.Contains(t, reader.Fail("plan"), "410")
		m.UseBackend(s.URL+"/tf/"+renamed, s.URL+"/tf/"+renamed, "")
		m.Run("init", "-reconfigure")
		m.requireNoChanges()
	})
}

func TestUnderRequireCreateAMistypedAddressFailsInit(t *testing.T) {
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		withServer(t, services.OnMainStore, func(t *testing.T, s *servertest.Server) {
			_, err := s.API().SetRule(t.Context(), client.Rule{Kind: "require-create", On: "*"})
			require.NoError(t, err)
			m := newModule(t, tool)
			m.UseBackend(s.URL+address, s.URL+address, "")
			require.Contains(t, m.Fail("init"), "412")
			_, err = s.API().CreateStack(t.Context(), name, client.CreateStackParams{})
			require.NoError(t, err)
			m.Run("init")
			m.apply()
			m.requireNoChanges()
		})
	})
}
