// Package bench_test times Statekeep, always as a ratio to something that does less.
package bench_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/binarytest"
	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/services"
	"github.com/statekeep/statekeep/test/tools"
)

var nullBinary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "statekeep-null-")
	if nullBinary = filepath.Join(folder, "null"); err == nil {
		defer os.RemoveAll(folder)
		_, err = tools.Output(context.Background(), "", "go", "build", "-o", nullBinary, "../cmd/null")
	}
	if err != nil {
		panic(err)
	}
	pulumitest.Main(m)
}

var rounds = flag.Int("rounds", 3, "how often to run what takes minutes; what is quick runs five times as often")

// A work returns the seconds that count of it, which need not be all.
type work func() float64

func timed(run func()) work {
	return func() float64 {
		began := time.Now()
		run()
		return time.Since(began).Seconds()
	}
}

// typical is the median of many runs of something short.
func typical(times int, run work) work {
	return func() float64 {
		seconds := make([]float64, times)
		for i := range seconds {
			seconds[i] = run()
		}
		return median(seconds)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func spread(ratios []float64) string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

// compare runs ours beside a baseline in pairs of alternating order, and then the baseline beside itself.
func compare(b *testing.B, name string, ours, baseline work, pairs int) {
	b.Helper()
	var ratios, noise, seconds []float64
	for i := range pairs {
		var mine, theirs, again float64
		if i%2 == 0 {
			mine, theirs, again = ours(), baseline(), baseline()
		} else {
			again, theirs, mine = baseline(), baseline(), ours()
		}
		ratios, noise, seconds = append(ratios, mine/theirs), append(noise, again/theirs), append(seconds, theirs)
	}
	report(b, "%s: %s; baseline %.3g, and against itself %s", name, spread(ratios), median(seconds), spread(noise))
}

func quickPairs() int { return 5 * *rounds }

// report prints a figure at once. A benchmark's own log is cut after ten lines.
func report(b *testing.B, format string, args ...any) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	fmt.Printf("\n= %s: %s\n", b.Name(), fmt.Sprintf(format, args...))
}

// A storage makes places for new stores.
type storage func(*testing.B) store.Location

func embedded(b *testing.B) store.Location { b.Helper(); return storetest.SQLite(b) }

func production(b *testing.B) store.Location {
	b.Helper()
	location, minio := storetest.Postgres(b), services.StartMinIO(b, false)
	location.Blobs = minio.URL(minio.Address, "statekeep")
	return location
}

func eachStorage(b *testing.B, measure func(*testing.B, storage)) {
	b.Helper()
	b.Run("sqlite+disk", func(b *testing.B) { measure(b, embedded) })
	b.Run("postgres+s3", func(b *testing.B) { measure(b, production) })
}

func serve(b *testing.B, location store.Location, env ...string) (*binarytest.Server, servertest.Client) {
	b.Helper()
	server := binarytest.NewServer(b, pulumitest.Statekeep, location, env...)
	return server, servertest.NewClient(b, server.URL)
}
