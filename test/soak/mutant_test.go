package soak_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
)

// A mutation breaks a file of the server's source. Each key of changes is replaced by its value.
type mutation struct {
	file    string
	changes map[string]string
}

var mutations = map[string]mutation{
	"without Terraform's fence": {"internal/updates/terraform_write.go", map[string]string{
		"w.refusal = terraformFence(tx, w.stack, held, w.facts.LockID);": "",
	}},
	"without a journal's fence": {"internal/updates/lease.go", map[string]string{
		"return lease, refusal":             "return lease, nil",
		"if err == nil && !update.DryRun {": "if err = nil; false {",
	}},
	"without a journal's commit": {"internal/updates/save.go", map[string]string{
		"return journal.AddEntries(ctx, tx, update, sealed)": "_ = sealed; return nil",
	}},
	"with journals that do not outlive a kill": {"server/server.go", map[string]string{
		`"github.com/rs/zerolog"`: `"github.com/rs/zerolog"; "github.com/statekeep/statekeep/internal/catalog"`,
		"tending, stopTending :=": `_ = store.Catalog.Write(ctx, func(tx *catalog.Tx) error {
			return errors.Join(tx.Exec(ctx, "DELETE FROM journal_batches"), tx.Exec(ctx, "UPDATE updates SET journal_batches = 0"))
		}); tending, stopTending :=`,
	}},
}

func TestTheSoakCatchesABrokenServer(t *testing.T) {
	const mostRounds, kills, rejected = 20, 5, "the checker says Illegal"
	for name, m := range mutations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			on := embedded(t, m.build(t))
			on.pictures = t.TempDir()
			r := &round{rig: on, random: rand.New(rand.NewPCG(*seed, 0)), tally: tally{}}
			var violations string
			for i := 0; i < mostRounds && !strings.Contains(violations, rejected); i++ {
				r.name = fmt.Sprint("mutant", i)
				for _, s := range r.play(kills) {
					_, violation := r.check(servertest.NewClient(t, on.witness.URL), s)
					violations += violation
				}
			}
			require.Contains(t, violations, rejected)
		})
	}
}

func (m mutation) build(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("../../" + m.file)
	require.NoError(t, err)
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	broken := string(source)
	for from, to := range m.changes {
		require.Equal(t, 1, strings.Count(broken, from), "the mutation no longer fits %s", m.file)
		broken = strings.Replace(broken, from, to, 1)
	}

	folder := t.TempDir()
	mutant, overlay := filepath.Join(folder, "mutant.go"), filepath.Join(folder, "overlay.json")
	replacement, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutant}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(mutant, []byte(broken), 0o600)) //nolint:gosec // a temporary file
	require.NoError(t, os.WriteFile(overlay, replacement, 0o600))
	return build(t, "-overlay", overlay)
}
