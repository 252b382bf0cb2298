package terraform_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/identity/identitytest"
	"github.com/statekeep/statekeep/server/servertest"
)

func (m *module) as(password string) *module { return m.withEnv("TF_HTTP_PASSWORD=" + password) }

func TestAPlannerPlansAndOutputsReadsOnlyOutputs(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		planner := m.as(s.NewToken("planner", auth.Planner, name))
		planner.Run("plan")
		require.Contains(t, planner.Fail("apply", "-auto-approve"), "invalid auth")
		m.as(s.NewToken("writer", auth.Writer, name)).apply()
		planner.requireNoChanges()

		consumer := newModule(t, m.tool).as(s.NewToken("consumer", auth.Outputs, name))
		read := func(from string) {
			consumer.Write("main.tf", fmt.Sprintf(`data "terraform_remote_state" "net" {
  backend = "http"
  config  = { address = %q, username = "any" }
}
output "things" { value = data.terraform_remote_state.net.outputs.things }`, from))
		}
		read(s.URL + address)
		require.Contains(t, consumer.Fail("apply", "-auto-approve"), "invalid auth")
		read(s.URL + address + "/outputs")
		require.Contains(t, consumer.Run("apply", "-auto-approve"), "things = 2")
	})
}

func TestCommandsThatOnlyReadWorkForAPlannerOnAFrozenStack(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.apply()
		s.Do(http.MethodPut, api+"/freeze", `{"reason":"moving out"}`).Is(http.StatusOK)
		planner := m.as(s.NewToken("planner", auth.Planner, name))
		require.Equal(t, "2\n", planner.answering("length(terraform_data.thing)").Run("console"))
		planner.Write("backend.tf", "terraform {\n backend \"local\" {}\n}")
		planner.Run("init", "-migrate-state", "-force-copy")
		planner.requireNoChanges()
	})
}

func TestAJWTIsAPasswordAndLastsUntilItsApplyEnds(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		issuer := identitytest.New(t, s.Clock.Offset)
		s.Trust("deploy", issuer, auth.Writer, name)
		require.Contains(t, m.as(issuer.Token(identitytest.Claims{"aud": "other"})).Fail("plan"), "requires auth")

		job := m.as(issuer.Token(nil))
		apply, finish := job.StartSlowApply()
		s.Clock.Advance(time.Hour)
		issuer.RollKeys(false)
		finish()
		apply.Succeeds()
		history := s.History(name)
		require.Nil(t, history.Stack.Lock)
		require.Equal(t, 3, history.Stack.Resources)
		require.Contains(t, job.Fail("plan"), "requires auth")
		m.as(issuer.Token(nil)).apply()
	})
}
