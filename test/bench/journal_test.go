package bench_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/checkpoint/pulumistate"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/oracle"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

// batch is compressed, as the CLI sends it.
var batch = servertest.Gzip(`{"entries":[` + creation(0) + `]}`)

// bareInsert returns what commits the batch's bytes to a database of the same kind, with no request and no check.
func bareInsert(b *testing.B, location store.Location) func() error {
	b.Helper()
	driver, address, rows := "pgx", location.Database, 0
	if address == "" {
		driver, address = "sqlite",
			"file:"+filepath.Join(b.TempDir(), "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	}
	db, err := sql.Open(driver, address)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	_, err = db.ExecContext(b.Context(), `CREATE TABLE bare (number BIGINT PRIMARY KEY, content BYTEA)`)
	require.NoError(b, err)
	return func() error {
		rows++
		_, err := db.ExecContext(b.Context(), `INSERT INTO bare VALUES ($1, $2)`, rows, []byte(batch))
		return err
	}
}

// slowSyncs runs a program whose every sync takes 5 ms longer, as on a network disk.
var slowSyncs = []string{"strace", "-D", "-f", "--seccomp-bpf", "-o", os.DevNull, "-e", "trace=fsync,fdatasync", "-e",
	"inject=fsync,fdatasync:delay_exit=5000"}

// eachDisk gives measure a server on each storage, and then on each with slow syncs.
func eachDisk(b *testing.B, measure func(*testing.B, store.Location, servertest.Client)) {
	b.Helper()
	eachStorage(b, func(b *testing.B, newStore storage) {
		b.Run("own syncs", func(b *testing.B) {
			location := newStore(b)
			_, server := serve(b, location)
			measure(b, location, server)
		})
		b.Run("slow syncs", func(b *testing.B) {
			if _, err := exec.LookPath(slowSyncs[0]); err != nil {
				b.Skip(err)
			}
			location, binary := newStore(b), filepath.Join(b.TempDir(), "statekeep")
			script := fmt.Sprintf("#!/bin/sh\nexec %s %q \"$@\"\n", strings.Join(slowSyncs, " "), pulumitest.Statekeep)
			require.NoError(b, os.WriteFile(binary, []byte(script), 0o700)) //nolint:gosec // a program
			if location.Database != "" {
				postgres, err := services.StartPostgres(b.Context(), services.PostgresOptions{Wrapper: slowSyncs})
				require.NoError(b, err)
				b.Cleanup(func() { require.NoError(b, postgres.Stop(context.Background())) })
				location.Database = postgres.URL
			}
			measure(b, location,
				servertest.NewClient(b, binarytest.NewServer(b, binary, location, "PATH="+os.Getenv("PATH")).URL))
		})
	})
}

func BenchmarkAcknowledging(b *testing.B) {
	eachDisk(b, func(b *testing.B, location store.Location, server servertest.Client) {
		if location.Database == "" && strings.HasSuffix(b.Name(), "slow_syncs") {
			b.Skip("the bare insert is this process's own, whose syncs are not slowed")
		}
		update, insert := beginOnNew(server, "dev"), bareInsert(b, location)
		bare := typical(100, timed(func() { require.NoError(b, insert()) }))
		compare(b, "a batch, beside a bare insert", typical(100, timed(func() {
			require.NoError(b, update.save(batch))
		})), bare, quickPairs())
		compare(b, "a request that does nothing, beside a bare insert", typical(100, timed(func() {
			server.Get("/healthz").Is(http.StatusOK)
		})), bare, quickPairs())
	})
}

// BenchmarkManyUpdates gives the batches a second of 200 updates at once, beside those of one.
func BenchmarkManyUpdates(b *testing.B) {
	const updates, batchesEach = 200, 5
	eachDisk(b, func(b *testing.B, _ store.Location, server servertest.Client) {
		leases := make([]lease, updates)
		for i := range leases {
			leases[i] = beginOnNew(server, fmt.Sprint("s", i))
		}
		rate := func(leases []lease, each int) work {
			return func() float64 {
				var group errgroup.Group
				return float64(len(leases)*each) / timed(func() {
					for _, l := range leases {
						group.Go(func() (err error) {
							for i := 0; i < each && err == nil; i++ {
								err = l.save(batch)
							}
							return err
						})
					}
					require.NoError(b, group.Wait())
				})()
			}
		}
		compare(b, "batches a second", rate(leases, batchesEach), rate(leases[:1], 100), quickPairs())
	})
}

// BenchmarkFolding gives how many times as long Pulumi's replayer takes, from the batches' text to the state's.
func BenchmarkFolding(b *testing.B) {
	const resources = 10_000
	batches := creations(resources, 8)
	compare(b, "Pulumi's, beside ours", timed(func() {
		state, err := oracle.Replay(pulumistate.Empty().Text(), batches)
		require.NoError(b, err)
		_, err = json.Marshal(state)
		require.NoError(b, err)
	}), timed(func() {
		replayed, err := pulumistate.Replay(pulumistate.Empty(), batches, pulumistate.Stamp{})
		require.NoError(b, err)
		require.Equal(b, resources, replayed.State.Summary(pulumistate.Home{Project: "shop", Stack: "dev"}).Resources)
	}), quickPairs())
}
