// Package soak_test holds servers to a model of a stack while they are killed and their storage fails.
package soak_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the requests and the faults, though not how they interleave")
	length = flag.Duration("length", time.Minute, "the least time that the soak runs")
	kills  = flag.Int("kills", 0, "the least number of times that it kills a server")
)

const killsPerRound = 20

func build(t *testing.T, flags ...string) string {
	t.Helper()
	binary, err := tools.Statekeep(t.Context(), t.TempDir(), flags...)
	require.NoError(t, err)
	return binary
}

func TestSoak(t *testing.T) {
	binary := build(t)
	for name, newRig := range map[string]func(*testing.T, string) *rig{"sqlite+disk": embedded, "postgres+s3": production} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			soak(t, newRig(t, binary))
		})
	}
}

func soak(t *testing.T, on *rig) {
	t.Helper()
	r := &round{rig: on, random: rand.New(rand.NewPCG(*seed, 0)), tally: tally{}}
	server, checked, usages := servertest.NewClient(t, on.witness.URL), map[*stack]string{}, []usage{}
	for began := time.Now(); time.Since(began) < *length || r.tally["kills"] < max(*kills, 2*killsPerRound); {
		r.name = fmt.Sprint("round", len(usages))
		for _, s := range r.play(killsPerRound) {
			versions, violation := r.check(server, s)
			require.Empty(t, violation, "with -seed %d", *seed)
			checked[s], s.history = versions, nil
		}
		usages = append(usages, on.usage())
	}

	// Later faults and chores have not harmed what was checked.
	for s, versions := range checked {
		require.Equal(t, versions, versionsOf(server, s), s.name)
		r.tally["versions"] += strings.Count(versions, ";")
	}
	on.operator.Run("gc", "--grace", "0s")
	on.operator.Run("verify")

	t.Logf("%d stacks: %v", len(checked), r.tally)
	requireFlat(t, usages)
	require.Less(t, r.tally["unknown"], r.tally["done"]/2, "outages do not explain so many")
	events := []string{"write done", "save done", "replace done", "save refused", "write refused", "roll back done", "cancel done", "unknown", "keys rotate", "gc --grace 0s"}
	if on.bucket != nil && *seed == 1 {
		events = append(events, "Postgres crashes", "bucket stalls", "spells of dropped replies")
	}
	for _, event := range events {
		require.Positive(t, r.tally[event], event)
	}
}
