package backup_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/duty"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/memory"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server"
	"github.com/statekeep/statekeep/server/servertest"
)

// A scheduled store has a server whose turns at the schedule the test takes.
type scheduled struct {
	*servertest.Server
	t         *testing.T
	schedule  backup.Schedule
	scheduler *backup.Scheduler
	alerts    *servertest.Receiver
}

func newScheduled(t *testing.T, location store.Location, keep backup.Retention) *scheduled {
	t.Helper()
	s := &scheduled{Server: servertest.New(t, location), t: t}
	s.schedule = backup.Schedule{To: filepath.Join(t.TempDir(), "shelf"), Every: period.Day, DrillEvery: period.Day, Keep: keep}
	s.scheduler = s.schedulerOn(s.Server)
	exporttest.Apply(s.Client, net, 1).Is(http.StatusOK)
	s.alerts = s.NewReceiver(client.WebhookRequest{Name: "alerts"})
	return s
}

func (s *scheduled) schedulerOn(replica *servertest.Server) *backup.Scheduler {
	return backup.NewScheduler(s.schedule, replica.Store, server.DrillHandler)
}

// after lets time pass, and does the chores.
func (s *scheduled) after(wait time.Duration) {
	s.t.Helper()
	s.Clock.Advance(wait)
	require.NoError(s.t, s.scheduler.Tend(s.t.Context()))
	require.NoError(s.t, s.Store.Upkeep.ReportOverdueRuns(s.t.Context()))
}

func (s *scheduled) backups() []backup.Listed {
	s.t.Helper()
	listing, err := backup.List(s.t.Context(), s.schedule.To)
	require.NoError(s.t, err)
	return listing.Backups
}

func (s *scheduled) verdicts() (verdicts []backup.Verdict) {
	s.t.Helper()
	for _, listed := range s.backups() {
		verdicts = append(verdicts, listed.Verdict)
	}
	return verdicts
}

// heard returns the type and result of each event since the last call.
func (s *scheduled) heard() (events []string) {
	for _, event := range s.alerts.Events(s.Server) {
		events = append(events, string(event.Type)+" "+event.Data.Result)
	}
	return events
}

func (s *scheduled) statuses() outcome.Statuses {
	s.t.Helper()
	report, err := s.Store.Doctor.Glance(s.t.Context())
	require.NoError(s.t, err)
	return report.Runs
}

func TestReplicasMakeOneBackupADayAndDrillIt(t *testing.T) {
	t.Parallel()
	storetest.EachWithLedger(t, func(t *testing.T, location store.Location) {
		s := newScheduled(t, location, backup.Retention{Newest: 2})
		other := s.schedulerOn(s.Replica())
		for range 6 {
			var both errgroup.Group
			both.Go(func() error { return s.scheduler.Tend(t.Context()) })
			both.Go(func() error { return other.Tend(t.Context()) })
			require.NoError(t, both.Wait())
			s.Clock.Advance(12 * time.Hour)
		}
		require.Len(t, s.Audit(audit.BackUp), 3)
		require.Len(t, s.Audit(audit.Drill), 3)
		require.Equal(t, []backup.Verdict{backup.Passed, backup.Passed}, s.verdicts())
		require.Equal(t, s.backups()[1].File, s.statuses().Drill.Pass.File)
		require.Empty(t, s.heard())
	})
}

func TestAnotherReplicaTakesOverFromOneThatFellSilent(t *testing.T) {
	t.Parallel()
	storetest.EachWithLedger(t, func(t *testing.T, location store.Location) {
		s := newScheduled(t, location, backup.Retention{})
		dying := s.Replica()
		reached, dead := make(chan struct{}), make(chan struct{})
		var once sync.Once
		dying.Faults.Set(func(string, string) error {
			dying.Faults.SetAll(func(string, string) error { return fault.Unavailable.Errorf("it is dead") })
			once.Do(func() { close(reached) })
			<-dead
			return context.Canceled
		})
		var run sync.WaitGroup
		run.Go(func() { assert.Error(t, s.schedulerOn(dying).Tend(t.Context())) })
		<-reached

		s.after(duty.ClaimTime / 2)
		require.Empty(t, s.backups())
		s.after(duty.ClaimTime)
		require.Equal(t, []backup.Verdict{backup.Passed}, s.verdicts())
		close(dead)
		run.Wait()
		dying.Faults.SetAll(nil)
		require.Nil(t, s.statuses().Backup.Failure)
	})
}

func TestAFailedBackupIsReportedTriedAgainAndThenOverdue(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{Newest: 1})
	s.after(0)
	unmounted := s.schedule.To + "-away"
	require.NoError(t, os.Rename(s.schedule.To, unmounted))
	require.NoError(t, os.WriteFile(s.schedule.To, nil, 0o600))

	s.after(period.Day)
	require.Equal(t, []string{"backup.failed failed"}, s.heard())
	require.Contains(t, s.statuses().Backup.Failure.File, s.schedule.To)
	s.after(30 * time.Minute)
	require.Empty(t, s.heard())
	s.after(2 * time.Hour)
	require.ElementsMatch(t, []string{"backup.failed failed", "backup.failed overdue", "drill.failed overdue"}, s.heard())
	s.after(time.Hour)
	require.Equal(t, []string{"backup.failed failed"}, s.heard(), "a delay is reported once")

	require.NoError(t, os.Remove(s.schedule.To))
	require.NoError(t, os.Rename(unmounted, s.schedule.To))
	s.after(time.Hour)
	require.Empty(t, s.heard())
	for _, status := range s.statuses().All() {
		require.Nil(t, status.Failure)
		require.False(t, status.IsOverdue)
	}
}

func TestTheDrillIsOfTheKeptFileAndADamagedOneIsReplaced(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{Newest: 1})
	s.schedule.DrillEvery = 6 * time.Hour
	s.scheduler = s.schedulerOn(s.Server)
	s.after(0)
	kept := s.backups()[0]
	storetest.FlipAByte(t, kept.File)

	s.after(6 * time.Hour)
	require.Equal(t, []string{"drill.failed failed"}, s.heard())
	failure := s.statuses().Drill.Failure
	require.Equal(t, kept.File, failure.File)
	require.Equal(t, outcome.Damaged, failure.Cause)

	s.after(time.Hour)
	require.Equal(t, []backup.Verdict{backup.Passed}, s.verdicts())
	require.NoFileExists(t, kept.File)
	require.Nil(t, s.statuses().Drill.Failure)
}

func TestRetentionSparesTheLastBackupThatPassed(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{Newest: 1})
	s.after(0)
	proven := s.backups()[0]
	s.WithPassword(servertest.Token).Post("/tf/acme/net/unsound",
		`{"version":4,"serial":1,"lineage":"l","resources":[{"mode":"nonsense"}]}`).Is(http.StatusOK)
	for range 4 {
		s.after(period.Day)
	}
	require.Equal(t, []backup.Verdict{backup.Passed, backup.Failed}, s.verdicts())
	require.Equal(t, proven, s.backups()[0])
}

func TestAStoreWithOnlyItsOwnKeyIsNeverProven(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLite(t), backup.Retention{})
	s.after(0)
	s.after(27 * time.Hour)
	require.Equal(t, []backup.Verdict{backup.Unproven, backup.Unproven}, s.verdicts())
	require.Nil(t, s.statuses().Drill.Pass)
	require.Equal(t, []string{"drill.failed overdue"}, s.heard())
}

func TestADrillWaitsForTheServersMemory(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{})
	large := fmt.Sprintf(`{"serial":1,"lineage":"l","encrypted_data":%q}`, strings.Repeat("A", 2<<20))
	s.WithPassword(servertest.Token).Post("/tf/acme/net/large", large).Is(http.StatusOK)
	s.schedule.DrillEvery = 0
	require.NoError(t, s.schedulerOn(s.Server).Tend(t.Context()))

	var lent, largeLoans atomic.Int64
	lend := func(_ context.Context, size int64) (func(), error) {
		lent.Add(size)
		if size >= int64(len(large)) {
			largeLoans.Add(1)
		}
		return func() { lent.Add(-size) }, nil
	}
	s.Clock.Advance(time.Minute)
	require.NoError(t, s.scheduler.Tend(memory.WithLender(t.Context(), lend)))
	require.Equal(t, []backup.Verdict{backup.Passed}, s.verdicts())
	require.GreaterOrEqual(t, largeLoans.Load(), int64(2), "to verify the state, and to read it as a client")
	require.Zero(t, lent.Load())
}

func TestANewestBackupThatGoesOrIsCutIsNoticedAndReplaced(t *testing.T) {
	t.Parallel()
	for cause, lose := range map[outcome.Cause]func(string) error{
		outcome.Missing: func(file string) error { return os.RemoveAll(filepath.Dir(file)) },
		outcome.Damaged: func(file string) error { return os.Truncate(file, 100) },
	} {
		s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{Newest: 1})
		s.after(0)
		lost := s.backups()[0].File
		require.NoError(t, lose(lost))
		s.after(time.Minute)
		s.after(time.Minute)
		require.Equal(t, []string{"backup.failed failed"}, s.heard())
		require.Equal(t, lost, s.statuses().Backup.Failure.File)
		require.Equal(t, cause, s.statuses().Backup.Failure.Cause)

		s.after(time.Hour)
		require.Nil(t, s.statuses().Backup.Failure)
		require.Equal(t, []backup.Verdict{backup.Passed}, s.verdicts())
		require.Equal(t, s.backups()[0].File, s.statuses().Drill.Pass.File)
		require.Empty(t, s.heard())
	}
}

func TestDrillsOfAnOldBackupDoNotStandInForThoseOfTheNewest(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{})
	s.schedule.Every = 6 * time.Hour
	s.scheduler = s.schedulerOn(s.Server)
	s.after(0)
	first := *s.statuses().Drill.Pass
	for range 5 {
		s.after(6 * time.Hour)
		require.NoError(t, s.Store.Upkeep.SaveOutcome(t.Context(), upkeep.Operator{}, first, true))
	}
	require.Contains(t, s.verdicts()[1:], backup.Passed)
	require.NotEqual(t, first.File, s.statuses().Drill.Pass.File)
}

func TestADamagedStoreGetsNoMoreBackupsThanASoundOne(t *testing.T) {
	t.Parallel()
	s := newScheduled(t, storetest.SQLiteWithLedger(t), backup.Retention{Newest: 1})
	s.schedule.DrillEvery = 0
	s.scheduler = s.schedulerOn(s.Server)
	require.NoError(t, s.Store.Blobs.Delete(t.Context(), s.StateKey(1)))
	for range 3 {
		s.after(2 * time.Hour)
	}
	require.Equal(t, []backup.Verdict{backup.Incomplete}, s.verdicts())
}
