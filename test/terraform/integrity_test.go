package terraform_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/checkpoint/tfstate"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/test/mutate"
	"github.com/statekeep/statekeep/test/terraformtest"
	"github.com/statekeep/statekeep/test/tools"
)

const soundState = `{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"l",
"outputs":{"o":{"value":{"n":[1]},"type":["object",{"n":["list","number"]}],"sensitive":true}},
"resources":[{"module":"module.m[\"k\"]","mode":"managed","type":"t_t","name":"n",
 "provider":"provider[\"registry.terraform.io/hashicorp/t\"].west","instances":[
  {"index_key":0,"schema_version":1,"status":"tainted","attributes":{"id":"a"},"private":"bnVsbA==",
   "sensitive_attributes":[[{"type":"get_attr","value":"id"},{"type":"index","value":{"value":0,"type":"number"}}]],
   "dependencies":["module.m.data.t_t.d"],"create_before_destroy":true},
  {"index_key":0,"deposed":"00000001","attributes_flat":{"id":"b"}}]}],
"check_results":[{"object_kind":"resource","config_addr":"t_t.n","status":"pass",
 "objects":[{"object_addr":"t_t.n","status":"pass"}]}]}`

// stricter has the places where Statekeep refuses more than `state list`, which reads them only with a provider.
var stricter = regexp.MustCompile(`/(attributes|private)$`)

func TestTheIntegrityCheckAgreesWithTheClients(t *testing.T) {
	t.Parallel()
	clients := []*terraformtest.Module{terraformtest.New(t, tools.Terraform), terraformtest.New(t, tools.Tofu)}
	loadedBy := func(text []byte) (count int) {
		for _, client := range clients {
			client.Write("terraform.tfstate", string(text))
			if client.Start("state", "list").Wait() == nil {
				count++
			}
		}
		return count
	}
	require.Len(t, clients, loadedBy([]byte(soundState)))
	mutants, err := mutate.All(soundState)
	require.NoError(t, err)
	order := rand.New(rand.NewPCG(1, 1)).Perm(len(mutants))
	for _, i := range order[:longtest.Choose(80, len(order))] {
		mutant := mutants[i]
		state, ours := tfstate.Parse(mutant.Text)
		if ours == nil {
			ours = state.Integrity()
		}
		// Where the two clients differ, either verdict is right.
		switch loadedBy(mutant.Text) {
		case 0:
			assert.Error(t, ours, "%s", mutant)
		case len(clients):
			assert.True(t, ours == nil || stricter.MatchString(mutant.Path), "%s: %v", mutant, ours)
		}
	}
}
