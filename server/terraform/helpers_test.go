package terraform_test

import (
	"fmt"
	"testing"

	"github.com/statekeep/statekeep/server/servertest"
)

const (
	name    = "acme/network/prod"
	address = "/tf/" + name
	api     = "/api/statekeep/v1/stacks/" + name
)

// each gives test a server, and a client that authenticates as Terraform does.
func each(t *testing.T, test func(t *testing.T, s *servertest.Server, tf servertest.Client)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, s *servertest.Server) { test(t, s, s.WithPassword(servertest.Token)) })
}

func stateWith(serial int, lineage, value string) string {
	return fmt.Sprintf(`{
  "version": 4, "terraform_version": "1.15.5", "serial": %d, "lineage": %q,
  "outputs": {"out": {"value": %q, "type": "string"}},
  "resources": [
    {"mode": "managed", "type": "t", "name": "n", "provider": "provider.t",
     "instances": [{"attributes": {"password": "private", "n": 9223372036854775807}}, {"index_key": 1}]},
    {"mode": "data", "type": "t", "name": "n", "provider": "provider.t", "instances": [{}]}
  ]
}
`, serial, lineage, value)
}

func state(serial int) string { return stateWith(serial, "first", "v") }

func lock(id string) string {
	return `{"ID":"` + id + `","Operation":"OperationTypeApply","Info":"","Who":"ci@runner","Version":"1.15.5",` +
		`"Created":"2026-01-02T03:04:05.678Z","Path":""}`
}
