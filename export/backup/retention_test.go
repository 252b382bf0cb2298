package backup

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// twiceADay returns backups at 02:00 and 14:00 on each day up to 2026-03-11, a Wednesday, the newest first.
func twiceADay(days int) (all []shelved) {
	for i := range 2 * days {
		asOf := time.Date(2026, time.March, 11, 14-12*i, 0, 0, 0, time.UTC)
		all = append(all, shelved{dated: dated{name: asOf.Format("01-02T15"), asOf: asOf}})
	}
	return all
}

func keptOf(r Retention, all []shelved) (names []string) {
	expired := r.expired(all)
	for _, c := range all {
		if !slices.ContainsFunc(expired, func(e shelved) bool { return e.name == c.name }) {
			names = append(names, c.name)
		}
	}
	return names
}

func TestRetentionKeepsTheLastOfEachPeriod(t *testing.T) {
	for keep, want := range map[Retention][]string{
		{Newest: 3}:  {"03-11T14", "03-11T02", "03-10T14"},
		{Daily: 3}:   {"03-11T14", "03-10T14", "03-09T14"},
		{Weekly: 3}:  {"03-11T14", "03-08T14", "03-01T14"},
		{Monthly: 3}: {"03-11T14", "02-28T14", "01-31T14"},
		{Newest: 2, Daily: 2, Weekly: 2, Monthly: 2}: {"03-11T14", "03-11T02", "03-10T14", "03-08T14", "02-28T14"},
	} {
		require.Equal(t, want, keptOf(keep, twiceADay(70)), keep)
	}
}

// Backups come one at a time and are pruned after each, as they are in a store.
func TestRetentionNeverLosesTheNewestOrTheLastPass(t *testing.T) {
	verdicts := []Verdict{NotDrilled, Incomplete, Passed, Unproven, Failed, Failed}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		keep := Retention{Newest: random.IntN(3), Daily: 1 + random.IntN(3), Weekly: random.IntN(3)}
		var shelf []shelved
		var lastPass string
		for _, next := range slices.Backward(twiceADay(30)) {
			shelf = slices.Insert(shelf, 0, next)
			kept := keptOf(keep, shelf)
			require.Contains(t, kept, next.name, "seed %d", seed)
			require.Contains(t, append(kept, ""), lastPass, "seed %d", seed)
			require.LessOrEqual(t, len(kept), 2*(keep.Newest+keep.Daily+keep.Weekly)+3, "seed %d", seed)
			shelf = slices.DeleteFunc(shelf, func(c shelved) bool { return !slices.Contains(kept, c.name) })

			shelf[0].last.verdict = verdicts[random.IntN(len(verdicts))]
			if shelf[0].last.verdict == Passed {
				lastPass = next.name
			}
		}
	}
}

func TestABadBackupPushesOutNoOther(t *testing.T) {
	all := twiceADay(2)
	all[1].last.verdict = Failed
	require.Equal(t, []string{"03-11T14", "03-11T02", "03-10T14"}, keptOf(Retention{Newest: 2}, all))
}
