// Package terraform_test runs the real Terraform and OpenTofu against Statekeep.
package terraform_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/terraformtest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestMain(m *testing.M) {
	if err := storetest.Setenv(storetest.CloudEnvironment); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	name    = "organization/network/prod"
	address = "/tf/" + name
	api     = "/api/statekeep/v1/stacks/" + name
)

type module struct {
	*terraformtest.Module
	tool tools.Tool
}

func newModule(t *testing.T, tool tools.Tool) *module {
	t.Helper()
	m := &module{terraformtest.New(t, tool), tool}
	m.declare(2)
	return m
}

func eachTool(t *testing.T, test func(*testing.T, tools.Tool)) {
	t.Helper()
	t.Parallel()
	for _, tool := range []tools.Tool{tools.Terraform, tools.Tofu} {
		t.Run(tool.Command, func(t *testing.T) { test(t, tool) })
	}
}

// A journey is a test that starts with a server and a module that is initialised.
type journey func(*testing.T, *servertest.Server, *module)

// each runs a journey with each program, on each of [services.OnMainStore].
func each(t *testing.T, test journey) {
	t.Helper()
	eachOn(t, services.OnMainStore, test)
}

func eachOn(t *testing.T, stores services.Stores, test journey) {
	t.Helper()
	eachTool(t, func(t *testing.T, tool tools.Tool) {
		withServer(t, stores, func(t *testing.T, s *servertest.Server) {
			m := newModule(t, tool)
			m.UseBackend(s.URL+address, s.URL+address, "")
			m.Run("init")
			test(t, s, m)
		})
	})
}

func withServer(t *testing.T, stores services.Stores, test func(*testing.T, *servertest.Server)) {
	t.Helper()
	t.Parallel()
	stores(t, func(t *testing.T, location store.Location) { test(t, servertest.New(t, location)) })
}

func (m *module) declare(count int) {
	m.Write("main.tf", fmt.Sprintf(`
resource "terraform_data" "thing" {
  count = %d
  input = "private-detail"
}
output "things" { value = length(terraform_data.thing) }
`, count))
}

// encrypt has OpenTofu encrypt the state by itself.
func (m *module) encrypt() {
	m.Write("encryption.tf", `terraform {
  encryption {
    key_provider "pbkdf2" "k" { passphrase = "a passphrase for this test" }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
  }
}`)
}

func (m *module) apply() { m.Run("apply", "-auto-approve") }

// requireNoChanges fails if a plan would change anything.
func (m *module) requireNoChanges() { m.Run("plan", "-detailed-exitcode") }

type state struct {
	Serial    int
	Lineage   string
	Resources []json.RawMessage
}

func parseState(t *testing.T, text string) (s state) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &s), text)
	return s
}
