// Package storage_test runs Statekeep on real Postgres, PgBouncer, Vault and an identity provider, and on stand-ins for
// the clouds.
package storage_test

import (
	"testing"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

const (
	address = "/tf/acme/net/prod"
	state   = `{"version":4,"serial":1,"lineage":"l"}`
)

// statekeep is the binary, set up for the commands that work on a store.
func statekeep(t *testing.T, location store.Location, env ...string) *binarytest.Program {
	t.Helper()
	return &binarytest.Program{T: t, Path: pulumitest.Statekeep, Env: append(binarytest.Settings(location), env...)}
}
