package bench_test

import (
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/oracle"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
)

var steps = []string{"create", "change one", "refresh", "destroy", "whole cycle", "CPU"}

// fastPace is what `serve` recommends. By default the CLI waits 50 ms before it sends a batch.
const fastPace = "PULUMI_JOURNALING_BATCH_PERIOD=5"

// program has about 3.5 KB of state for each resource.
func program(resources int) fakecloud.Program {
	p, source, noise := fakecloud.Things(resources), rand.NewChaCha8([32]byte{}), make([]byte, 700)
	for i := range p.Resources {
		_, _ = source.Read(noise)
		p.Resources[i].Value = hex.EncodeToString(noise)
	}
	return p
}

// A backend is where the CLI keeps its state.
type backend struct {
	url       string
	afterStep func()
	// finalCPU returns the seconds that its server has spent. It is nil without one.
	finalCPU func() float64
}

type contender struct {
	name, beside string
	start        func(*testing.B) backend
}

func statekeepOn(newStore storage) func(*testing.B) backend {
	return func(b *testing.B) backend {
		b.Helper()
		server, _ := serve(b, newStore(b))
		return backend{url: server.URL, finalCPU: func() float64 { server.Kill(); return server.CPUTime().Seconds() }}
	}
}

// null folds between the steps, with Pulumi's own replayer, and neither the time nor the CPU of that counts.
func null(b *testing.B) backend {
	b.Helper()
	address := servertest.FreeAddress(b)
	(&binarytest.Program{T: b, Path: nullBinary}).Start(address)
	client := servertest.NewClient(b, "http://"+address)
	require.Eventually(b, func() bool { return client.Get("/export").Err == nil }, time.Minute, 10*time.Millisecond)
	state, folding := []byte(client.Get("/export").Body), 0.0
	cpu := func() float64 { return servertest.Decode[float64](client.Get("/cpu")) }
	return backend{url: client.URL, finalCPU: func() float64 { return cpu() - folding }, afterStep: func() {
		before := cpu()
		folded, err := oracle.Replay(state, splitBatches(b, client.Get("/journal").Is(http.StatusOK).Body))
		require.NoError(b, err)
		state, err = json.Marshal(folded)
		require.NoError(b, err)
		client.Do(http.MethodPut, "/state", string(state)).Is(http.StatusOK)
		folding += cpu() - before
	}}
}

// splitBatches takes gzipped ones that follow each other.
func splitBatches(b *testing.B, sent string) (batches [][]byte) {
	b.Helper()
	text, err := gzip.NewReader(strings.NewReader(sent))
	require.NoError(b, err)
	for decoder := json.NewDecoder(text); decoder.More(); {
		var batch json.RawMessage
		require.NoError(b, decoder.Decode(&batch))
		batches = append(batches, batch)
	}
	return batches
}

var (
	ours = []contender{
		{"sqlite+disk", "null", statekeepOn(embedded)}, {"null", "", null},
		{"postgres+s3", "null", statekeepOn(production)}, {"null again", "null", null},
	}
	diy = []contender{
		{"DIY file", "sqlite+disk", func(b *testing.B) backend {
			b.Helper()
			folder, err := os.MkdirTemp("", "diy-") //nolint:usetesting // the name of b.TempDir has a # from the second round on, which the CLI cannot take
			require.NoError(b, err)
			b.Cleanup(func() { require.NoError(b, os.RemoveAll(folder)) })
			return backend{url: "file://" + folder}
		}},
		{"DIY Postgres", "postgres+s3", func(b *testing.B) backend {
			b.Helper()
			return backend{url: storetest.Postgres(b).Database}
		}},
		{"DIY S3", "postgres+s3", func(b *testing.B) backend {
			b.Helper()
			minio := services.StartMinIO(b, false)
			return backend{url: minio.URL(minio.Address, "diy") + "&region=us-east-1"}
		}},
	}
)

// cycle returns the seconds of each of [steps].
func cycle(b *testing.B, on backend, resources int, env ...string) (seconds []float64) {
	b.Helper()
	// for the CLI's other addresses, which a DIY backend's URL does not fit
	nowhere := "http://" + servertest.FreeAddress(b)
	p, declared := pulumitest.NewProject(b, nowhere, storetest.CloudEnvironment...), program(resources)
	p.Env = append(p.Env, "PULUMI_BACKEND_URL="+on.url, "PULUMI_CONFIG_PASSPHRASE=")
	p.Env = append(p.Env, env...)
	p.Run("stack", "init", "dev")
	for i, command := range []string{"up", "up", "refresh", "destroy"} {
		declared.Resources[0].Value = steps[min(i, 1)]
		p.Declare(declared)
		seconds = append(seconds, timed(func() { p.Run(command, "--skip-preview") })())
		if on.afterStep != nil {
			on.afterStep()
		}
	}
	seconds = append(seconds, seconds[0]+seconds[1]+seconds[2]+seconds[3])
	require.Equal(b, resources, p.Cloud.Creates())
	require.Empty(b, p.Cloud.IDs())
	if on.finalCPU == nil {
		return seconds
	}
	return append(seconds, on.finalCPU())
}

// BenchmarkCLI times the real CLI on each backend, beside the null one. Each runs once a round, in an order that
// alternates.
func BenchmarkCLI(b *testing.B) {
	for _, resources := range []int{300, 3000} {
		order := slices.Clone(ours)
		if resources == 300 { // beyond that they take an hour
			order = append(order, diy...)
		}
		b.Run(fmt.Sprint(resources), func(b *testing.B) {
			b.Run("fast", func(b *testing.B) { race(b, order, resources, fastPace) })
			b.Run("default", func(b *testing.B) { race(b, order, resources) })
		})
	}
}

func race(b *testing.B, order []contender, resources int, env ...string) {
	b.Helper()
	seconds := map[string][][]float64{}
	for range *rounds {
		for _, c := range order {
			// A benchmark of its own, so that its servers end with it.
			b.Run(c.name, func(b *testing.B) {
				seconds[c.name] = append(seconds[c.name], cycle(b, c.start(b), resources, env...))
			})
		}
		slices.Reverse(order)
	}
	report(b, "seconds of the null backend for %q: %.2f", steps, seconds["null"])
	for _, c := range order {
		reportSteps(b, c.name+" beside "+c.beside, seconds[c.name], seconds[c.beside])
	}
}

// reportSteps says nothing of a backend that -bench left out.
func reportSteps(b *testing.B, name string, rounds, baseline [][]float64) {
	b.Helper()
	for step := 0; len(rounds) > 0 && len(baseline) > 0 && step < len(rounds[0]); step++ {
		var ratios []float64
		for round := range min(len(rounds), len(baseline)) {
			ratios = append(ratios, rounds[round][step]/baseline[round][step])
		}
		report(b, "%s, %s: %s", name, steps[step], spread(ratios))
	}
}

// BenchmarkRefreshMode times a refresh that saves checkpoints, beside one that keeps a journal.
func BenchmarkRefreshMode(b *testing.B) {
	server, _ := serve(b, embedded(b))
	p := pulumitest.NewProject(b, server.URL)
	p.Run("stack", "init", "dev")
	p.Up(program(600), "--parallel", "64")
	checkpoints := p.Beside(p.Path)
	checkpoints.Env = append(slices.Clone(p.Env), "PULUMI_DISABLE_JOURNALING=true")
	// By default the CLI runs four steps for each core that it has.
	for _, parallel := range []string{"8", "64"} {
		refresh := []string{"refresh", "--skip-preview", "--parallel", parallel}
		compare(b, parallel+" steps at once", timed(func() {
			checkpoints.Run(refresh...)
		}), timed(func() { p.Run(refresh...) }), *rounds)
	}
}
