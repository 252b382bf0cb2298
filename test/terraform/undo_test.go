package terraform_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

func TestARollbackFollowedByThreeApplies(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		m.declare(12)
		m.apply()
		good := parseState(t, m.Run("state", "pull"))
		m.Run("plan", "-out", "stale.plan", "-replace", "terraform_data.thing[0]")
		m.Run("state", "rm", "terraform_data.thing")
		history := s.History(name)
		require.Empty(t, history.Versions[0].Flags, "these live only in the state")
		require.Nil(t, history.Stack.Hold)

		s.Rollback(name, 1, false)
		back := parseState(t, m.Run("state", "pull"))
		require.Equal(t, good.Resources, back.Resources)
		require.Equal(t, good.Lineage, back.Lineage)
		require.Greater(t, uint64(back.Serial), history.Versions[0].Terraform.Serial) //nolint:gosec // it is small
		m.requireNoChanges()
		require.Contains(t, m.Fail("apply", "stale.plan"), "stale")

		for _, count := range []int{13, 14, 11} {
			m.declare(count)
			m.apply()
			newest := s.History(name).Versions[0]
			require.Equal(t, count, newest.Resources)
			require.Empty(t, newest.Flags)
		}
		m.requireNoChanges()
	})
}

func TestOnlyWhatIsMissingComesBack(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		const keyed = `resource "terraform_data" "keyed" {
  for_each = toset(["a \"b\"", "<c>"])
  input    = terraform_data.thing[0].id
}`
		m.Write("keyed.tf", keyed)
		m.apply()
		m.Run("state", "rm", "terraform_data.keyed", "terraform_data.thing[0]")
		m.Write("later.tf", `resource "terraform_data" "later" {}`)
		m.Run("apply", "-auto-approve", "-target", "terraform_data.later")

		require.Equal(t, 5, s.Rollback(name, 1, true).Version.Resources)
		m.requireNoChanges()
		found, err := s.API().Search(t.Context(), "keyed", "", nil)
		require.NoError(t, err)
		require.Len(t, found.Matches, 2)
		for _, match := range found.Matches {
			require.Contains(t, strings.Split(m.Run("state", "list"), "\n"), match.Address)
		}
	})
}

func TestADiffMasksWhatTheClientCallsSensitive(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		for _, word := range []string{"first", "second"} {
			m.Write("main.tf", strings.ReplaceAll(`
resource "terraform_data" "whole" { input = sensitive("WORD-hush") }
resource "terraform_data" "part" { input = { list = ["shown", sensitive("WORD-hush-too")] } }
resource "terraform_data" "number" { input = sensitive(length("WORD") * 1000003) }
resource "terraform_data" "plain" { input = "WORD-shown" }
output "hidden" {
  value     = "WORD-hush"
  sensitive = true
}`, "WORD", word))
			m.apply()
		}
		diff := s.Get(api+"/diff?from=1").
			Is(http.StatusOK, `"first-shown"`, `"second-shown"`, `"path":"hidden"`, "secret changed").Body
		require.NotRegexp(t, "hush|5000015|6000018", diff)
	})
}

func TestAFreezeShowsItsReasonAndLetsPlansAndARunningApplyGoOn(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		apply, finish := m.StartSlowApply()
		_, err := s.API().Freeze(t.Context(), name, "ask-the-platform-team")
		require.NoError(t, err)
		finish()
		apply.Succeeds()

		m.Run("plan")
		require.Contains(t, m.Fail("apply", "-auto-approve"), "ask-the-platform-team")
		m.Fail("apply", "-auto-approve", "-lock=false")
		history := s.History(name)
		require.NotEmpty(t, history.Refused, "what that run did is kept aside")

		_, err = s.API().Unfreeze(t.Context(), name)
		require.NoError(t, err)
		s.Post(api+"/state", s.Get(api+"/state?refused="+history.Refused[0].ID).Is(http.StatusOK).Body).
			Is(http.StatusOK)
		m.requireNoChanges()
	})
}

func TestADiffMasksWhatCameThroughARemoteState(t *testing.T) {
	each(t, func(t *testing.T, s *servertest.Server, m *module) {
		for serial, word := range []string{"first", "second"} {
			s.Post(api+"-shared/state", fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","outputs":{`+
				`"key":{"value":"%s-hush","type":"string","sensitive":true}}}`, serial, word)).Is(http.StatusOK)
			m.Write("main.tf", fmt.Sprintf(`data "terraform_remote_state" "shared" {
  backend = "http"
  config  = { address = %q, username = "admin" }
}
resource "terraform_data" "user" { input = "Bearer ${data.terraform_remote_state.shared.outputs.key}" }`,
				s.URL+address+"-shared"))
			m.apply()
		}
		require.NotContains(t, s.Get(api+"/diff?from=1").Is(http.StatusOK, "secret changed").Body, "hush")
	})
}
