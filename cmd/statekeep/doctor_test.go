package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/client"
	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/server/servertest"
)

// findings returns the checks that have found something, and holds the exit status to them.
func (e environment) findings(t *testing.T) (checks []string) {
	t.Helper()
	result := e.run(t, "doctor", "--json")
	wantStatus := 0
	for _, finding := range decode[client.Diagnosis](t, result.stdout).Findings {
		require.NotEmpty(t, finding.Remedy)
		checks = append(checks, finding.Check)
		if finding.Danger {
			wantStatus = exitFailed
		}
	}
	require.Equal(t, wantStatus, result.status, result.stderr)
	return checks
}

func (e environment) drills(t *testing.T, args ...string) backup.DrillReport {
	t.Helper()
	result := e.run(t, append([]string{"drill", "--json"}, args...)...)
	report := decode[backup.DrillReport](t, result.stdout)
	require.Equal(t, report.Passed, result.status == 0, result.stderr)
	return report
}

func TestFollowingTheDoctorsRemediesEndsItsFindings(t *testing.T) {
	t.Parallel()
	env, s := empty(t)
	shelf, inData := t.TempDir(), filepath.Join(s.Location.Data, "backups")+"/"
	require.Equal(t, []string{"only-key"}, env.findings(t))
	exporttest.Apply(s.Client, network, 1).Is(http.StatusOK)
	require.Equal(t, []string{"only-key", "backup", "drill"}, env.findings(t))

	env.succeeds(t, "backup", "create", inData)
	require.EqualValues(t, backup.Unproven, env.drills(t, inData).Verdict)
	require.Equal(t, []string{"only-key", "backup-place", "drill"}, env.findings(t))

	spare := storetest.NewKey(t)
	env.succeeds(t, "keys", "add", spare)
	require.EqualValues(t, backup.Unproven, env.drills(t, inData).Verdict, "that backup lacks the new slot")
	env.succeeds(t, "backup", "create", shelf)
	require.EqualValues(t, backup.Passed, env.drills(t, shelf).Verdict)
	require.Empty(t, env.findings(t))

	require.NoError(t, os.Remove(store.FilePath(spare)))
	require.Equal(t, []string{"only-key", "key-slot"}, env.findings(t))
	require.EqualValues(t, backup.Unproven, env.drills(t, shelf).Verdict)
}

func TestAServersDoctorSeesWhatIsLateLockedOrInDoubt(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLiteWithLedger(t))
	file, admin := env.backUp(t), as(s, servertest.Token)
	env.drills(t, file)
	terraformAt(s).Do("LOCK", "/tf/"+network, `{"ID":"1"}`).Is(http.StatusOK)
	require.Empty(t, admin.findings(t))
	as(s, s.NewToken("lead", auth.Admin, "acme/*/*")).fails(t, exitFailed, "role admin", "doctor")

	env.succeeds(t, "backup", "restore", file, "--stack", dev, "--as-new-version")
	s.Clock.Advance(2 * time.Hour)
	require.Equal(t, []string{"old-lock", "doubt"}, admin.findings(t))
	admin.succeeds(t, "unlock", network)
	admin.succeeds(t, "accept", dev)
	s.Clock.Advance(25 * time.Hour)
	require.Equal(t, []string{"backup"}, admin.findings(t))
	s.Clock.Advance(7 * period.Day)
	require.Equal(t, []string{"backup", "drill"}, admin.findings(t))
}

func TestOnlyAsNewABackupMakesUpForAFailedDrill(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLiteWithLedger(t))
	shelf := t.TempDir()
	receiver := s.NewReceiver(client.WebhookRequest{Name: "alerts", On: "*"})
	create := func() string {
		return decode[backup.CreateReport](t, env.succeeds(t, "backup", "create", shelf, "--json")).File
	}
	older, newer := create(), create()
	env.drills(t, shelf)
	require.Empty(t, env.findings(t))

	copied := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(copied, os.DirFS(shelf)))
	storetest.FlipAByte(t, newer)
	require.EqualValues(t, "damaged", env.drills(t, shelf).Cause)
	events := receiver.Events(s)
	require.Len(t, events, 1)
	require.Equal(t, []string{"drill.failed", "damaged", newer}, []string{string(events[0].Type), events[0].Data.Cause, events[0].Data.File})
	for _, noProof := range [][]string{nil, {copied}, {older}, {older, "--stack", dev}} {
		require.True(t, env.drills(t, noProof...).Passed)
		require.Equal(t, []string{"drill"}, env.findings(t), noProof)
		require.Contains(t, s.SignIn(servertest.Token).Get("/backups").Body, filepath.Base(newer))
	}

	create()
	require.Equal(t, []string{"drill"}, env.findings(t))
	require.Equal(t, []backup.Verdict{backup.Passed, backup.Failed, backup.NotDrilled}, verdictsIn(t, shelf))
	env.drills(t, shelf)
	require.Empty(t, env.findings(t))
	env.drills(t, filepath.Join(shelf, "nothing")+"/")
	require.Equal(t, []string{"drill"}, env.findings(t))
}

func TestTheDefaultStoreHearsOfADrillOfItsOwnBackup(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	env, _ := populated(t, store.Location{Data: filepath.Join(home, "statekeep")})
	other, otherServer := populated(t, storetest.SQLite(t))
	unnamed, file := environment{"XDG_DATA_HOME": home}, env.backUp(t)
	require.False(t, unnamed.drills(t, other.backUp(t), "--key", otherServer.Location.KeyURL()).Recorded)
	storetest.FlipAByte(t, file)
	require.True(t, unnamed.drills(t, file).Recorded)
	require.Equal(t, file, decode[client.Diagnosis](t, env.run(t, "doctor", "--json").stdout).Drill.Failure.File)
}

func TestOneUnsoundStackDoesNotHideWhatWasProven(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLiteWithLedger(t))
	terraformAt(s).Post("/tf/acme/net/unsound", tfState(1, cloudResource, cloudResource)).Is(http.StatusOK)
	report := env.drills(t, env.backUp(t))
	require.Equal(t, []string{"acme/net/unsound"}, report.FailedStacks)
	require.Equal(t, 3, report.ProvenStacks)
	require.True(t, report.Intact)
	failure := decode[client.Diagnosis](t, env.run(t, "doctor", "--json").stdout).Drill.Failure
	require.Equal(t, "stacks", failure.Cause)
	require.Regexp(t, `acme/net/unsound.*: 3,`, failure.Detail)
}

func TestBackupListNeedsNoKeyAndNoticesAFileThatWasCut(t *testing.T) {
	t.Parallel()
	env, _ := populated(t, storetest.SQLiteWithLedger(t))
	shelf := t.TempDir()
	require.Empty(t, backupsIn(t, shelf))
	created := decode[backup.CreateReport](t, env.succeeds(t, "backup", "create", shelf, "--json"))
	drilled := env.drills(t, shelf)
	require.Equal(t, []backup.Listed{{
		File: created.File, AsOf: created.AsOf.Truncate(time.Millisecond), Size: created.Size, Stacks: new(2),
		Verdict: backup.Passed, VerdictAt: drilled.At,
	}}, backupsIn(t, shelf))

	require.NoError(t, os.Truncate(created.File, created.Size-1))
	require.Equal(t, []backup.Verdict{backup.Failed}, verdictsIn(t, shelf))
}

func TestRetentionDoesNotTakeACutBackupForTheProvenOne(t *testing.T) {
	t.Parallel()
	env, _ := populated(t, storetest.SQLiteWithLedger(t))
	shelf := t.TempDir()
	for range 2 {
		env.succeeds(t, "backup", "create", shelf)
		env.drills(t, shelf)
	}
	before := backupsIn(t, shelf)
	require.NoError(t, os.Truncate(before[1].File, 3000))
	env.succeeds(t, "backup", "create", shelf, "--keep", "1")
	require.Equal(t, []backup.Verdict{backup.Passed, backup.NotDrilled}, verdictsIn(t, shelf))
	require.FileExists(t, before[0].File)
}

func TestAnOperatorsSlipIsNoVerdictOnABackup(t *testing.T) {
	t.Parallel()
	env, _ := populated(t, storetest.SQLiteWithLedger(t))
	shelf := t.TempDir()
	env.succeeds(t, "backup", "create", shelf)
	env.drills(t, shelf)
	env.fails(t, exitFailed, "no stack matches", "drill", shelf, "--stack", "shpo/*")
	env.fails(t, exitFailed, "no stack matches", "backup", "create", shelf, "--stack", "shpo/*")
	require.False(t, environment{}.drills(t, shelf, "--key", storetest.NewKey(t)).Passed)
	require.Equal(t, []backup.Verdict{backup.Passed}, verdictsIn(t, shelf))
	require.Empty(t, env.findings(t))
}

func TestARestoredStoreHasNoBackupOfItsOwn(t *testing.T) {
	t.Parallel()
	env, s := populated(t, storetest.SQLiteWithLedger(t))
	env.drills(t, env.backUp(t))
	restored := at(store.Location{Data: t.TempDir(), Key: s.Location.Key})
	restored.succeeds(t, "backup", "restore", env.backUp(t))
	require.Subset(t, restored.findings(t), []string{"backup", "drill"})
}
