package soak_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

// usage is what the witness holds.
type usage struct{ goroutines, files, heapTarget float64 }

func (u usage) String() string {
	const format = "%.0f goroutines, %.0f open files, next collection at %.0f MB"
	return fmt.Sprintf(format, u.goroutines, u.files, u.heapTarget/1e6)
}

// usage is for a witness whose clients have hung up. It takes the least of some samples, since chores come and go.
func (r *rig) usage() usage {
	samples := make([]usage, 20)
	ticks := time.Tick(10 * time.Millisecond)
	for i := range samples {
		if r.bucket != nil {
			r.bucket.hangUp()
		}
		<-ticks
		samples[i] = r.sample()
	}
	return floorOf(samples)
}

func (r *rig) sample() usage {
	scraped := r.metrics.Get("/metrics").Is(http.StatusOK).Body
	gauge := func(name string) float64 {
		line := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(scraped)
		require.NotNil(r.t, line, name)
		value, err := strconv.ParseFloat(line[1], 64)
		require.NoError(r.t, err)
		return value
	}
	return usage{gauge("go_goroutines"), gauge("process_open_fds"), gauge("go_memstats_next_gc_bytes")}
}

// leaks compares the least that the witness held once it was warm, and at the end. It names what has grown.
func leaks(t *testing.T, usages []usage) (grown []string) {
	t.Helper()
	third := max(1, len(usages)/3)
	early, late := floorOf(usages[third/2:third]), floorOf(usages[len(usages)-third:])
	t.Logf("the witness had %v, and then %v", early, late)
	// A scrape itself starts a few goroutines.
	allowed := usage{goroutines: 5, files: 7, heapTarget: 3.2e6}
	if third < 10 { // the catalog's pool and the caches may still be filling
		allowed.files, allowed.heapTarget = 15, 20e6
	}
	if late.goroutines > early.goroutines+allowed.goroutines {
		grown = append(grown, "goroutines")
	}
	if late.files > early.files+allowed.files {
		grown = append(grown, "files")
	}
	if late.heapTarget > early.heapTarget+allowed.heapTarget {
		grown = append(grown, "heap")
	}
	return grown
}

func floorOf(usages []usage) usage {
	floor := usages[0]
	for _, u := range usages {
		floor.goroutines = min(floor.goroutines, u.goroutines)
		floor.files = min(floor.files, u.files)
		floor.heapTarget = min(floor.heapTarget, u.heapTarget)
	}
	return floor
}

// A connection that stays open holds a goroutine and a file, just as a leaked one would.
func TestTheLeakCheckSeesALeak(t *testing.T) {
	t.Parallel()
	on := embedded(t, tools.RequireStatekeep(t))
	before := on.usage()
	leak := func(connections int) []string {
		for range connections {
			servertest.NewClient(t, on.witness.URL).Get("/healthz").Is(http.StatusOK)
		}
		return leaks(t, []usage{before, on.usage()})
	}
	require.Empty(t, leak(0))
	require.Equal(t, []string{"goroutines"}, leak(10))
	require.Equal(t, []string{"goroutines", "files"}, leak(10))
}
