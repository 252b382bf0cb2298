package tfe_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/go-tfe"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

const (
	name    = "acme/network/prod"
	address = "/tf/" + name
	api     = "/api/statekeep/v1/stacks/" + name
	org     = "/api/v2/organizations/acme"
	byName  = org + "/workspaces/network.prod"
)

// each gives test a server whose stack has its first state.
func each(t *testing.T, test func(*testing.T, *servertest.Server)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.WithPassword(servertest.Token).Post(address, state(1, 1)).Is(http.StatusOK)
		test(t, s)
	})
}

func emptyServer(t *testing.T, options ...func(*servertest.Server)) *servertest.Server {
	t.Helper()
	t.Parallel()
	return servertest.New(t, storetest.SQLite(t), options...)
}

// newRun looks the stack up as the admin.
func newRun(s *servertest.Server) servertest.Workspace { return s.Workspace(servertest.Token, name) }

// vendorsClient is HashiCorp's, as a script uses it.
func vendorsClient(t *testing.T, s *servertest.Server) *tfe.Client {
	t.Helper()
	client, err := tfe.NewClient(&tfe.Config{Address: s.URL, Token: servertest.Token})
	require.NoError(t, err)
	return client
}

func state(serial, resources int) string { return stateIn("111111111111", serial, resources) }

func stateIn(account string, serial, resources int) string {
	instances := make([]string, resources)
	for i := range instances {
		instances[i] = fmt.Sprintf(`{"index_key":%d,"attributes":{"id":"%s-%[1]d","arn":"arn:aws:sqs:eu-west-1:%[2]s:q%[1]d"}}`, i, account)
	}
	return fmt.Sprintf(`{"version":4,"serial":%d,"lineage":"l","outputs":{
		"plain":{"value":"shown","type":"string"},"secret":{"value":"hush","type":"string","sensitive":true}},
		"resources":[{"mode":"managed","type":"aws_sqs_queue","name":"q","provider":"provider.aws","instances":[%s]}]}`,
		serial, strings.Join(instances, ","))
}
