// Package bench_test times Statekeep, always as a ratio to something that does less.
package bench_test

import (
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/fakecloud"
	"github.com/statekeep/statekeep/test/pulumitest"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

const resources = 600

var steps = []string{"create", "change-one", "refresh", "destroy"}

// program has about 3.5 KB of state for each resource.
func program() fakecloud.Program {
	p, source, noise := fakecloud.Things(resources), rand.NewChaCha8([32]byte{}), make([]byte, 700)
	for i := range p.Resources {
		_, _ = source.Read(noise)
		p.Resources[i].Value = hex.EncodeToString(noise)
	}
	return p
}

// cycle returns the seconds of each step.
func cycle(b *testing.B, url string, afterStep func()) (seconds []float64) {
	b.Helper()
	p, declared := pulumitest.NewProject(b, url), program()
	p.Run("stack", "init", "dev")
	for i, command := range []string{"up", "up", "refresh", "destroy"} {
		declared.Resources[0].Value = steps[min(i, 1)]
		p.Declare(declared)
		began := time.Now()
		p.Run(command, "--skip-preview")
		seconds = append(seconds, time.Since(began).Seconds())
		afterStep()
	}
	require.Equal(b, resources, p.Cloud.Creates())
	require.Empty(b, p.Cloud.IDs())
	return seconds
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func BenchmarkCLI(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { compare(b, storetest.SQLite) })
	b.Run("postgres", func(b *testing.B) { compare(b, storetest.Postgres) })
}

// compare reports the median ratio of paired runs in alternating order, and logs every pair.
func compare(b *testing.B, newStore func(testing.TB) store.Location) {
	b.Helper()
	ratios, cpu := make([][]float64, len(steps)), []float64{}
	for b.Loop() {
		var ours, theirs []float64
		pair := []func(){
			func() {
				server := binarytest.NewServer(b, pulumitest.Statekeep, newStore(b))
				ours = cycle(b, server.URL, func() {})
				server.Signal(syscall.SIGTERM)
				cpu = append(cpu, server.CPUTime().Seconds())
			},
			func() {
				null := newNullBackend(b)
				theirs = cycle(b, null.url, func() { null.fold(b) })
			},
		}
		first := len(cpu) % 2
		pair[first]()
		pair[1-first]()
		b.Logf("seconds for %v: statekeep %.1f, null %.1f", steps, ours, theirs)
		for i := range steps {
			ratios[i] = append(ratios[i], ours[i]/theirs[i])
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(cpu), "server-cpu-s")
	for i, step := range steps {
		b.ReportMetric(median(ratios[i]), step+"/null")
	}
}
