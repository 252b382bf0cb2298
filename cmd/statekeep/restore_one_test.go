package main

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// secretsOf returns the plain text of the service secrets in a stack's current state.
func secretsOf(t *testing.T, s *servertest.Server, name string) (plain []string) {
	t.Helper()
	state := s.Get("/api/stacks/" + name + "/export").Is(http.StatusOK).Body
	for _, found := range regexp.MustCompile(`"ciphertext": ?"([^"]+)"`).FindAllStringSubmatch(state, -1) {
		answer := s.Post("/api/stacks/"+name+"/decrypt", `{"ciphertext":"`+found[1]+`"}`)
		plain = append(plain, string(servertest.Decode[struct{ Plaintext []byte }](answer).Plaintext))
	}
	return plain
}

func TestOneStackComesBackBesideItself(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		env, s := populated(t, location)
		file, secrets := env.backUp(t), secretsOf(t, s, dev)
		require.NotEmpty(t, secrets)
		exporttest.Begin(s.Client, dev, "later").Complete().Is(http.StatusNoContent)
		exporttest.Apply(s.Client, network, 4).Is(http.StatusOK)
		before := exporttest.Picture(t, s.Client, dev, network)

		for _, name := range []string{dev, network} {
			restore := []string{"backup", "restore", file, "--stack", name}
			require.Contains(t, env.reportsFailure(t, restore...), "--as")
			env.succeeds(t, append(restore, "--as", name+"-before", "--dry-run")...)
			require.Empty(t, env.namesOf(t, name+"-before"))
			env.succeeds(t, append(restore, "--as", name+"-before")...)
			require.Equal(t, []int{3, 2, 1}, versionsOf(s, name+"-before"))
			require.Equal(t, exitFailed, env.run(t, append(restore, "--as", name)...).status)
		}
		require.Equal(t, before, exporttest.Picture(t, s.Client, dev, network))
		require.Equal(t, []string{network + "-before", dev + "-before"}, env.namesOf(t, "--status", "held"))
		require.Equal(t, exporttest.TerraformState(3), terraformAt(s).Get("/tf/"+network+"-before").Body)
		require.NotContains(t, s.Get("/api/stacks/"+dev+"-before/export").Body, "urn:pulumi:dev::")

		env.succeeds(t, "rm", dev, "--force")
		env.succeeds(t, "purge", dev, "--yes")
		require.Equal(t, secrets, secretsOf(t, s, dev+"-before"))
		env.succeeds(t, "verify")
	})
}

func TestOneStackComesBackAsANewVersionOfItself(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		const renamed = "organization/shop/renamed"
		env, s := populated(t, location)
		file, secrets := env.backUp(t), secretsOf(t, s, dev)
		restore := func(name string) outcome {
			return env.run(t, "backup", "restore", file, "--stack", name, "--as-new-version")
		}
		exporttest.Begin(s.Client, dev, "later").Complete().Is(http.StatusNoContent)
		env.succeeds(t, "rename", dev, renamed)
		env.succeeds(t, "keys", "rotate")
		require.Zero(t, restore(renamed).status)
		require.Equal(t, secrets, secretsOf(t, s, renamed))
		require.NotRegexp(t, "urn:pulumi:dev::|later", s.Get("/api/stacks/"+renamed+"/export").Body)
		require.Len(t, versionsOf(s, renamed), 6)

		exporttest.Apply(s.Client, network, 20).Is(http.StatusOK)
		terraformAt(s).Do("LOCK", "/tf/"+network, `{"ID":"1"}`).Is(http.StatusOK)
		require.Equal(t, exitFailed, restore(network).status)
		env.reportsFailure(t, "backup", "restore", file, "--stack", network, "--as-new-version", "--dry-run")
		env.succeeds(t, "unlock", network)
		require.Zero(t, restore(network).status)
		require.Contains(t, terraformAt(s).Get("/tf/"+network).Body, `"id-3"`)
		require.Greater(t, s.History(network).Versions[0].Terraform.Serial, uint64(20))
		require.Equal(t, []string{network, renamed}, env.namesOf(t, "--status", "held"))

		require.Equal(t, exitFailed, restore("acme/net/typo").status)
		require.Equal(t, exitUsage, restore("acme/*/*").status)
		env.succeeds(t, "verify")
	})
}

func TestAStackThatWasMadeAnewGetsItsPredecessorsSecrets(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLite(t))
	file, secrets := env.backUp(t), secretsOf(t, s, dev)
	env.succeeds(t, "rm", dev, "--force")
	env.succeeds(t, "purge", dev, "--yes")
	restore := []string{"backup", "restore", file, "--stack", dev, "--as-new-version"}
	require.Equal(t, exitFailed, env.run(t, restore...).status)
	env.succeeds(t, "create", dev, "--tool", "pulumi")
	env.succeeds(t, restore...)
	require.Equal(t, secrets, secretsOf(t, s, dev))
}
