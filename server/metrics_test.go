package server_test

import (
	"fmt"
	"math"
	stdnet "net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func withMetrics(t *testing.T) func(*servertest.Server) {
	t.Helper()
	return func(s *servertest.Server) {
		var err error
		s.Config.Metrics, err = new(stdnet.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
	}
}

func scrape(t *testing.T, s *servertest.Server) string {
	t.Helper()
	return servertest.NewClient(t, "http://"+s.Config.Metrics.Addr().String()).Get("/metrics").Is(http.StatusOK).Body
}

// metric returns NaN for a series that is absent.
func metric(t *testing.T, s *servertest.Server, series string) float64 {
	t.Helper()
	_, rest, _ := strings.Cut(scrape(t, s), "\n"+series+" ")
	value, err := strconv.ParseFloat(strings.SplitN(rest, "\n", 2)[0], 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func awaitMetric(t *testing.T, s *servertest.Server, series string, want float64) {
	t.Helper()
	require.Eventually(t, func() bool {
		return metric(t, s, series) == want
	}, 20*time.Second, 10*time.Millisecond, series)
}

func TestMetricsFollowTheStoreAndNameNoStack(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		s := servertest.New(t, location, withMetrics(t))
		s.Get("/metrics").Is(http.StatusNotFound)
		s.Do("ACME", "/tf/acme", "").Is(http.StatusBadRequest)
		createStack(s.Client, dev)
		s.WithPassword(servertest.Token).Do("LOCK", netTF, applyLock).Is(http.StatusOK)
		s.Exec(`UPDATE stacks SET restrictions = '{"hold":{}}' WHERE name = 'dev'`)
		backUp := func(pattern string) {
			selected, _ := stack.ParsePattern(pattern)
			_, err := backup.Create(t.Context(), export.Options{Pattern: selected}, s.Store, t.TempDir(), backup.Retention{})
			require.NoError(t, err)
		}
		backUp(dev)
		require.True(t, math.IsInf(metric(t, s, "statekeep_last_good_backup_age_seconds"), 1),
			"a part is no good backup")
		backUp("*")
		failure := outcome.Outcome{Action: audit.Drill, Verdict: outcome.Failed, File: "s3://acme/a", Detail: dev}
		require.NoError(t, s.Store.Upkeep.SaveOutcome(t.Context(), upkeep.Operator{}, failure, true))
		s.Clock.Advance(time.Hour)

		require.InDelta(t, 3600, metric(t, s, "statekeep_last_good_backup_age_seconds"), 100)
		require.InDelta(t, 3600, metric(t, s, "statekeep_oldest_lock_age_seconds"), 100)
		require.Positive(t, metric(t, s, "statekeep_commit_duration_seconds_count"))
		awaitMetric(t, s, "statekeep_held_stacks", 1)
		awaitMetric(t, s, `statekeep_requests_total{code="200",method="LOCK",route="/tf/{org}/{project}/{stack}"}`, 1)
		scraped := scrape(t, s)
		require.NotRegexp(t, `(?i)acme|shop`, scraped)

		rules, err := os.ReadFile("../deploy/prometheus/alerts.yml")
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`statekeep_\w+`).FindAllString(string(rules), -1) {
			require.Regexp(t, "\n"+name+"[ {]", scraped)
		}

		require.NoError(t, s.Store.Catalog.Close())
		awaitMetric(t, s, "statekeep_catalog_up", 0)
		require.True(t, math.IsNaN(metric(t, s, "statekeep_held_stacks")), "unknown is not 0")
	})
}

func TestAServerBacksUpByItselfAndItsMetricsSayWhatFailed(t *testing.T) {
	t.Parallel()
	shelf := t.TempDir()
	s := servertest.New(t, storetest.SQLiteWithLedger(t), withMetrics(t), func(s *servertest.Server) {
		s.Config.TendEvery = 10 * time.Millisecond
		s.Config.Backups = backup.Schedule{To: shelf, Every: 7 * period.Day, DrillEvery: period.Day}
	})
	const drillFindings = `statekeep_doctor_findings{check="drill",danger="true"}`
	createStack(s.Client, dev)
	awaitMetric(t, s, drillFindings, 0)
	require.Less(t, metric(t, s, "statekeep_last_good_drill_age_seconds"), 60.0)

	listing, err := backup.List(t.Context(), shelf)
	require.NoError(t, err)
	file := listing.Backups[0].File
	require.NoError(t, os.Truncate(file, 200))
	s.Clock.Advance(time.Minute)
	awaitMetric(t, s, fmt.Sprintf(`statekeep_run_failed{cause="damaged",file=%q,run="backup"}`, filepath.Base(file)), 1)

	// With the store damaged too, no new backup makes up for that one.
	require.NoError(t, s.Store.Blobs.Delete(t.Context(), s.StateKey(0)))
	s.Clock.Advance(27 * time.Hour)
	awaitMetric(t, s, `statekeep_run_overdue{run="drill"}`, 1)
	awaitMetric(t, s, drillFindings, 1)
	require.Zero(t, metric(t, s, `statekeep_run_overdue{run="backup"}`))
}
