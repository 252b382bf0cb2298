package soak_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/failpoint"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/server/servertest"
	"github.com/statekeep/statekeep/test/tools"
)

// A bug shows only when requests interleave in some way, so the soak goes on until they have.
// The time limit is for a bug that the soak cannot see at all.
func TestTheSoakCatchesABrokenServer(t *testing.T) {
	longtest.Only(t)
	const limit, kills, rejected = 10 * time.Minute, 5, "the checker says Illegal"
	binary, err := tools.StatekeepWithFailpoints(t.Context(), t.TempDir())
	require.NoError(t, err)
	for _, bug := range failpoint.All() {
		t.Run(string(bug), func(t *testing.T) {
			t.Parallel()
			needsFailover := bug == failpoint.NoHealing || bug == failpoint.AcknowledgeEarly
			newRig := embedded
			if needsFailover {
				newRig = production
			}
			on := newRig(t, binary, failpoint.Variable+"="+string(bug))
			on.pictures = t.TempDir()
			r := &round{rig: on, random: rand.New(rand.NewPCG(*seed, 0)), tally: tally{}, choresMayFail: true}
			play := func() []*stack { return r.playKills(kills) }
			if needsFailover {
				play = r.playFailovers
			}
			server := servertest.NewClient(t, on.witness.URL)
			began := time.Now()
			for i := 1; time.Since(began) < limit; i++ {
				r.name = fmt.Sprint("mutant", i)
				for _, s := range play() {
					_, violation := r.check(server, s)
					// A store that is not healed stops, before its history can be read.
					if strings.Contains(violation, rejected) || (violation != "" && bug == failpoint.NoHealing) {
						t.Logf("caught in round %d: %s", i, violation)
						return
					}
				}
			}
			t.Fatalf("not caught within %s: does the server still ask for this failpoint?", limit)
		})
	}
}
