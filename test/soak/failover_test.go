package soak_test

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// playFailovers kills no server. One that dies with the primary may take batches with it, which ends in a hold, and the
// model has none.
func (r *round) playFailovers() []*stack {
	r.awaitOnlyLiveServers()
	return r.play(func() {
		for _, failOver := range []func(){r.killPrimary, r.leavePrimaryAlive} {
			r.letPass(40)
			r.outages.Add(1)
			r.postgres.Pause()
			r.letPass(80)
			failOver()
			r.letPass(80)
			r.postgres.RenewStandby()
			r.outages.Add(1)
		}
		r.letPass(40)
	})
}

// killPrimary stalls the bucket first, so that commits are waiting for their segment.
func (r *round) killPrimary() {
	r.bucket.stall(r.t.Context(), time.Second)
	<-time.After(300 * time.Millisecond) // No request ends during the stall, so none can mark the time.
	r.postgres.FailOver()
	r.takeOver()
	r.tally["promotions"]++
}

func (r *round) leavePrimaryAlive() {
	r.postgres.Promote()
	r.takeOver()
	r.tally["promotions beside a live primary"]++
}

// takeOver returns once the new primary has been healed. Any command does that, unless a server has.
func (r *round) takeOver() {
	operator := r.operator
	operator.Env = append(slices.Clone(operator.Env), "STATEKEEP_DATABASE="+r.postgres.Primary.URL)
	if err := operator.Start("keys", "list").Wait(); err != nil {
		r.tally["takeovers that failed"]++
	}
}

// awaitOnlyLiveServers waits until the servers that were killed have been dropped from the roster.
func (r *round) awaitOnlyLiveServers() {
	ctx := r.t.Context()
	database, err := pgx.Connect(ctx, r.postgres.Primary.URL)
	require.NoError(r.t, err)
	defer database.Close(ctx)
	require.Eventually(r.t, func() bool {
		var listed int
		err := database.QueryRow(ctx, `SELECT COUNT(*) FROM servers`).Scan(&listed)
		return err == nil && listed == len(r.victims)+1
	}, time.Minute, 100*time.Millisecond)
}
