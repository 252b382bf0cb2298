// Package soak_test holds servers to a model of a stack while they are killed and their storage fails.
package soak_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the requests and the faults, though not how they interleave")
	kills = flag.Int("kills", longtest.Choose(8, 60), "the least number of times that the soak kills a server")
)

var killsPerRound = longtest.Choose(4, 20)

const roundsPerFailover = 2

// spareRounds is how much longer the soak may go on, until chance has brought each kind of event.
const spareRounds = 30

func TestSoak(t *testing.T) {
	t.Parallel()
	binary := tools.RequireStatekeep(t)
	t.Run("sqlite+disk", func(t *testing.T) {
		t.Parallel()
		soak(t, embedded(t, binary))
	})
	t.Run("postgres+s3", func(t *testing.T) {
		t.Parallel()
		soak(t, production(t, binary))
	})
}

func soak(t *testing.T, on *rig) {
	t.Helper()
	r := &round{rig: on, random: rand.New(rand.NewPCG(*seed, 0)), tally: tally{}}
	server, checked, usages := servertest.NewClient(t, on.witness.URL), map[*stack]string{}, []usage{}
	check := func(played []*stack) {
		for _, s := range played {
			versions, violation := r.check(server, s)
			require.Empty(t, violation, "with -seed %d", *seed)
			s.history = nil
			if s.token == "" {
				checked[s] = versions
			}
		}
	}
	rounds := max(2, (*kills+killsPerRound-1)/killsPerRound)
	for i := 0; i < rounds || len(r.missingEvents()) > 0; i++ {
		require.Less(t, i, rounds+spareRounds, "these never happened: %q", r.missingEvents())
		r.name = fmt.Sprint("round", i)
		// A kill before the check could take a server that has yet to vouch for its batches, which ends in a hold.
		if r.postgres != nil && i%roundsPerFailover == 0 {
			check(r.playFailovers())
			r.name += "b"
		}
		check(r.playKills(killsPerRound))
		server.HangUp()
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
	require.Zero(t, r.tally["takeovers that failed"])
	require.Empty(t, leaks(t, usages))
	require.Less(t, r.tally["unknown"], r.tally["done"]/2, "outages do not explain so many")
}

// missingEvents returns what must still happen for the soak to have shown something.
func (r *round) missingEvents() []string {
	events := []string{
		"write done", "save done", "replace done", "save refused", "write refused", "roll back done", "cancel done",
		"release done", "revoke done", "unknown", "keys rotate", "gc --grace 0s",
	}
	if r.bucket != nil {
		events = append(events, "Postgres crashes", "bucket stalls", "spells of dropped replies",
			"promotions", "promotions beside a live primary")
	}
	return slices.DeleteFunc(events, func(event string) bool { return r.tally[event] > 0 })
}
