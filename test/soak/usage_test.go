package soak_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// usage is what the witness holds.
type usage struct{ goroutines, files, heapTarget float64 }

func (u usage) String() string {
	return fmt.Sprintf("%.0f goroutines, %.0f open files, next collection at %.0f MB", u.goroutines, u.files, u.heapTarget/1e6)
}

func (r *rig) usage() usage {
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

// requireFlat compares the least that the witness held once it was warm, and at the end.
// Idle connections come and go, and a leak raises that floor.
func requireFlat(t *testing.T, usages []usage) {
	t.Helper()
	third := max(1, len(usages)/3)
	early, late := floorOf(usages[third/2:third]), floorOf(usages[len(usages)-third:])
	t.Logf("the witness had %v, and then %v", early, late)
	slack := 8.0
	if third < 10 { // too few to find the floor
		slack = 50
	}
	require.Less(t, late.goroutines, early.goroutines+2*slack)
	require.Less(t, late.files, early.files+slack)
	require.Less(t, late.heapTarget, early.heapTarget+slack*400e3)
}

func floorOf(usages []usage) usage {
	floor := usages[0]
	for _, u := range usages {
		floor = usage{min(floor.goroutines, u.goroutines), min(floor.files, u.files), min(floor.heapTarget, u.heapTarget)}
	}
	return floor
}
