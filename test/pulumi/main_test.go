// Package pulumi_test runs the real Pulumi CLI against Statekeep.
package pulumi_test

import (
	"slices"
	"testing"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/pulumitest"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

const (
	devName = "organization/shop/dev"
	devPath = "/api/stacks/" + devName
	thing   = "urn:pulumi:dev::shop::fake:index:Thing::"
)

// A mode is a way for the CLI to start an update and save its state.
type mode struct {
	name string
	env  []string
}

var modes = []mode{
	{"journal", nil},
	{"checkpoints", []string{"PULUMI_DISABLE_JOURNALING=true", "PULUMI_DISABLE_BEGIN_UPDATE=true"}}, // as older CLIs do
}

func (m mode) project(t *testing.T, url string) *pulumitest.Project {
	t.Helper()
	p := pulumitest.NewProject(t, url, slices.Clone(m.env)...)
	p.Run("stack", "init", "dev")
	return p
}

// each runs test on each kind of catalog, with the stack dev.
func each(t *testing.T, test func(*testing.T, *servertest.Server, *pulumitest.Project)) {
	t.Helper()
	modes[0].each(t, test)
}

func (m mode) each(t *testing.T, test func(*testing.T, *servertest.Server, *pulumitest.Project)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, s *servertest.Server) { test(t, s, m.project(t, s.URL)) })
}

// eachMode is each, with and without journaling.
func eachMode(t *testing.T, test func(*testing.T, *servertest.Server, *pulumitest.Project)) {
	t.Helper()
	t.Parallel()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) { m.each(t, test) })
	}
}
