package bench_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

// BenchmarkMemory gives the peak for a state of 200 MB beside its size, and for 20 at once beside the bound.
func BenchmarkMemory(b *testing.B) {
	eachStorage(b, func(b *testing.B, newStore storage) {
		for _, tool := range []string{"pulumi", "terraform"} {
			b.Run(tool, func(b *testing.B) { measureMemory(b, newStore, tool) })
		}
		b.Run("journal", func(b *testing.B) {
			process, client := serve(b, newStore(b))
			deployAndRead(b, client, 20*largeResources)()
			size, err := client.Drain(pulumiPath + "1/export")
			require.NoError(b, err)
			report(b, "one state of %d MB: %.2f times its size", size/1e6, float64(process.PeakMemory())/float64(size))
			b.Run("20 at once", func(b *testing.B) {
				foldAtOnce(b, client, 20)
				report(b, "20 folds at once: %.2f times the bound",
					float64(process.PeakMemory())/server.DefaultMaxStateMemory)
			})
		})
	})
}

func measureMemory(b *testing.B, newStore storage, tool string) {
	b.Helper()
	process, client := serve(b, newStore(b))
	state := formats[tool].state(20*largeResources, 0)
	// use writes a stack's state, or reads it.
	use := func(stack int, writes bool) error {
		to, from, as := fmt.Sprint(terraformPath, stack), fmt.Sprint(terraformPath, stack),
			client.WithPassword(servertest.Token)
		if tool == "pulumi" {
			client.Post("/api/stacks/organization/shop", fmt.Sprintf(`{"stackName":"dev%d"}`, stack))
			to, from, as = fmt.Sprint(pulumiPath, stack, "/import"), fmt.Sprint(pulumiPath, stack, "/export"), client
		}
		if !writes {
			if size, err := as.Drain(from); size != int64(len(state)) {
				return fmt.Errorf("the read got %d bytes: %w", size, err)
			}
		} else if written := as.Post(to, state); written.Status != http.StatusOK {
			return fmt.Errorf("the write got %d %s: %w", written.Status, written.Body, written.Err)
		}
		return nil
	}
	for _, change := range []string{"arn:y", "arn:z"} { // the second is a delta, which takes more to read
		state = strings.Replace(state, "arn:x", change, 1)
		require.NoError(b, cmp.Or(use(0, true), use(0, false)))
	}
	report(b, "one state of %d MB: %.2f times its size", len(state)/1e6,
		float64(process.PeakMemory())/float64(len(state)))
	b.Run("20 at once", func(b *testing.B) {
		var group errgroup.Group
		for stack := range 20 {
			group.Go(func() error { return use(stack+1, true) })
			group.Go(func() error { return use(0, false) })
		}
		require.NoError(b, group.Wait())
		for stack := 1; stack <= 20 && tool == "pulumi"; stack++ {
			group.Go(func() error { return checkpointAndFold(client, fmt.Sprint("dev", stack), state) })
		}
		require.NoError(b, group.Wait())
		report(b, "20 writes and 20 reads at once: %.2f times the bound",
			float64(process.PeakMemory())/server.DefaultMaxStateMemory)
	})
}

// checkpointAndFold runs an update as older CLIs do.
func checkpointAndFold(server servertest.Client, stack, state string) error {
	path := "/api/stacks/organization/shop/" + stack + "/update"
	var update struct{ UpdateID, Token string }
	if err := json.Unmarshal([]byte(server.Post(path, `{}`).Body), &update); err != nil {
		return err
	}
	path += "/" + update.UpdateID
	if err := json.Unmarshal([]byte(server.Post(path, `{}`).Body), &update); err != nil {
		return err
	}
	server = server.With("Authorization", "update-token "+update.Token)
	saved, ended := server.Do(http.MethodPatch, path+"/checkpoint", state),
		server.Post(path+"/complete", `{"status":"succeeded"}`)
	if saved.Status != http.StatusNoContent || ended.Status != http.StatusNoContent {
		return fmt.Errorf("the update failed: %s %s", saved.Body, ended.Body)
	}
	return nil
}

// foldAtOnce gives so many updates a journal of a 200 MB state each, and then ends them together.
func foldAtOnce(b *testing.B, server servertest.Client, count int) {
	b.Helper()
	var saves, folds errgroup.Group
	batches, updates := gzippedCreations(20*largeResources), make([]lease, count)
	for i := range updates {
		updates[i] = beginOnNew(server, fmt.Sprint("folded", i))
		saves.Go(func() error { return updates[i].save(batches...) })
	}
	require.NoError(b, saves.Wait())
	for _, update := range updates {
		folds.Go(update.complete)
	}
	require.NoError(b, folds.Wait())
}
