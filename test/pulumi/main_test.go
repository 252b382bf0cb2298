// Package pulumi_test runs the real Pulumi CLI against Statekeep.
package pulumi_test

import (
	"slices"
	"testing"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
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

// A journey is a test that starts with a server and the stack dev.
type journey func(*testing.T, *servertest.Server, *pulumitest.Project)

func (m mode) on(t *testing.T, stores services.Stores, test journey) {
	t.Helper()
	t.Parallel()
	stores(t, func(t *testing.T, location store.Location) {
		s := servertest.New(t, location)
		test(t, s, m.project(t, s.URL))
	})
}

// each runs a journey with journaling, on each of [services.OnMainStore].
func each(t *testing.T, test journey) {
	t.Helper()
	modes[0].on(t, services.OnMainStore, test)
}

// eachMode is each, with and without journaling.
func eachMode(t *testing.T, test journey) {
	t.Helper()
	eachModeOn(t, services.OnMainStore, test)
}

func eachModeOn(t *testing.T, stores services.Stores, test journey) {
	t.Helper()
	t.Parallel()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) { m.on(t, stores, test) })
	}
}
