package services

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/test/tools"
)

// A Cluster is a Postgres and its asynchronous streaming standby.
type Cluster struct {
	Primary, Standby *Postgres
	t                testing.TB
	replication      *Link
}

// StartCluster starts an empty cluster for one test.
func StartCluster(t testing.TB, options PostgresOptions) *Cluster {
	t.Helper()
	tools.Postgres.Require(t)
	keep := func(p *Postgres, err error) *Postgres {
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, p.Stop(context.Background())) })
		return p
	}
	c := &Cluster{t: t}
	c.Primary = keep(StartPostgres(t.Context(), options))
	c.Standby = keep(preparePostgres(t.Context(), options))
	c.RenewStandby()
	return c
}

// PostgresURL returns the --database URL with these hosts.
func PostgresURL(first, second string) string {
	return "postgres://postgres@" + first + "," + second + "/postgres?sslmode=disable"
}

// URL has both hosts, with the primary first.
func (c *Cluster) URL() string { return PostgresURL(c.Primary.Address, c.Standby.Address) }

// RenewStandby makes the standby anew. After a promotion, that ends the old primary.
func (c *Cluster) RenewStandby() {
	c.t.Helper()
	require.NoError(c.t, c.Standby.kill(c.t.Context()))
	c.replication = NewLink(c.t, c.Primary.Address)
	require.NoError(c.t, c.Standby.follow(c.t.Context(), c.replication.Address))
}

// Pause lets the standby have all that is committed now, and nothing later.
func (c *Cluster) Pause() {
	c.t.Helper()
	ctx := c.t.Context()
	primary, err := pgx.Connect(ctx, c.Primary.URL)
	require.NoError(c.t, err)
	defer primary.Close(ctx)
	var written string
	require.NoError(c.t, primary.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn()::text`).Scan(&written))
	hasCaughtUp := func() bool {
		var caughtUp bool
		const query = `SELECT TRUE FROM pg_stat_replication WHERE replay_lsn >= $1::text::pg_lsn`
		return primary.QueryRow(ctx, query, written).Scan(&caughtUp) == nil
	}
	require.Eventually(c.t, hasCaughtUp, time.Minute, 10*time.Millisecond)
	c.replication.Cut()
}

// Promote makes the standby the primary. The old primary goes on, as Standby, and takes writes.
func (c *Cluster) Promote() {
	c.t.Helper()
	require.NoError(c.t, c.Standby.run(c.t.Context(), "pg_ctl", "promote", "--wait", "-D", "data"))
	c.Primary, c.Standby = c.Standby, c.Primary
}

// FailOver kills the primary and promotes the standby.
func (c *Cluster) FailOver() {
	c.t.Helper()
	require.NoError(c.t, c.Primary.kill(c.t.Context()))
	c.Promote()
}
