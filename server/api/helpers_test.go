package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	dev, net       = "organization/shop/dev", "organization/net/prod"
	devAPI, netAPI = client.Root + "/stacks/" + dev, client.Root + "/stacks/" + net
	devPulumi      = "/api/stacks/" + dev
	urn            = "urn:pulumi:dev::shop::t::"
)

func newServer(t *testing.T) *servertest.Server {
	t.Helper()
	t.Parallel()
	return withDev(servertest.New(t, storetest.SQLite(t)))
}

func withDev(s *servertest.Server) *servertest.Server {
	s.Post("/api/stacks/organization/shop", `{"stackName":"dev"}`).Is(http.StatusOK)
	return s
}

// thing is a Pulumi resource. Each of more is one more member.
func thing(name, id string, more ...string) string {
	return "{" + strings.Join(append(more, fmt.Sprintf(`"urn":"%s%s","type":"t","custom":true,"id":%q`,
		urn, name, id)), ",") + "}"
}

func resources(all ...string) string { return `"resources":[` + strings.Join(all, ",") + `]` }

func pulumiState(members ...string) string {
	return `{"version":3,"deployment":{` + strings.Join(members, ",") + `}}`
}

// write adds a version to dev, as the Pulumi CLI would.
func write(s *servertest.Server, members ...string) {
	s.Post(devPulumi+"/import", pulumiState(members...)).Is(http.StatusOK)
}

func service(url string) string {
	return `"secrets_providers":{"type":"service","state":{"url":"` + url +
		`","owner":"organization","project":"shop","stack":"dev"}}`
}

const passphrase = `"secrets_providers":{"type":"passphrase","state":{"salt":"v1:x"}}`

// holding is the inputs of a resource with one secret, given that secret's member.
func holding(member string) string {
	return `"inputs":{"p":{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270",` + member + `}}`
}

func encrypted(s *servertest.Server) string {
	return strings.Trim(s.Post(devPulumi+"/encrypt", `{"plaintext":"Imh1c2gi"}`).Is(http.StatusOK).Body, "{}")
}

// terraformState has an instance for each ID, which is also its key.
func terraformState(lineage string, serial int, ids ...string) string {
	instances := make([]string, len(ids))
	for i, id := range ids {
		instances[i] = fmt.Sprintf(`{"index_key":%q,"attributes":{"id":%[1]q,"big":9223372036854775807}}`, id)
	}
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":%q,"resources":[{"mode":"managed","type":"net_subnet",`+
		`"name":"private","provider":"provider.p","instances":[%s]}]}`,
		serial, lineage, strings.Join(instances, ","))
}

func apply(s *servertest.Server, state string) {
	s.WithPassword(servertest.Token).Post("/tf/"+net, state).Is(http.StatusOK)
}

func lock(s *servertest.Server) {
	s.WithPassword(servertest.Token).
		Do("LOCK", "/tf/"+net, `{"ID":"1","Who":"ci@runner","Operation":"OperationTypeApply"}`).Is(http.StatusOK)
}

const sealedByTofu = `{"serial":9,"lineage":"l","encrypted_data":"AAAA"}`

func damage(t *testing.T, s *servertest.Server, version int) {
	t.Helper()
	storetest.Damage(t, s.Store.Blobs, s.StateKey(version), func(stored []byte) []byte { return stored[1:] })
}
