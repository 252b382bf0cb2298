package backup_test

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

const dev, net = exporttest.Dev, exporttest.Net

func TestARestoreFinishesAfterAnyCrash(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, target store.Location) {
		s := exporttest.Populated(t, storetest.SQLite(t))
		file, faults := filepath.Join(t.TempDir(), "b"), &storetest.Faults{}
		want := exporttest.Picture(t, s.Client, dev, net)
		_, err := backup.Create(t.Context(), export.Options{}, s.Store, file, backup.Retention{})
		require.NoError(t, err)
		opened, err := backup.Open(t.Context(), file, s.Location.KeyURL())
		require.NoError(t, err)
		defer opened.Close()
		exporttest.CrashEverLater(t, faults, func() bool {
			report, err := opened.Restore(t.Context(), export.Options{}, exporttest.Destination(target, faults), false)
			return err == nil && report.Complete()
		}, func() { exporttest.RequireWholeOrClosed(t, target, want) })
		exporttest.RequireSound(t, target, want, dev, net)
	})
}

func TestAnInterruptedBackupLeavesNoFile(t *testing.T) {
	t.Parallel()
	s, folder := exporttest.Populated(t, storetest.SQLite(t)), t.TempDir()
	exporttest.CrashEverLater(t, &s.Faults, func() bool {
		_, err := backup.Create(t.Context(), export.Options{}, s.Store, folder, backup.Retention{Newest: 1})
		return err == nil
	}, func() {
		files, err := os.ReadDir(folder)
		require.NoError(t, err)
		for _, file := range files { // Only the audit entry was left to write.
			if !file.IsDir() {
				requireVerifies(t, filepath.Join(folder, file.Name()), s)
			}
		}
	})
	requireVerifies(t, folder, s)
}

func requireVerifies(t *testing.T, file string, s *servertest.Server) {
	t.Helper()
	opened, err := backup.Open(t.Context(), file, s.Location.KeyURL())
	require.NoError(t, err)
	defer opened.Close()
	report, err := opened.Verify(t.Context(), export.Options{})
	require.NoError(t, err)
	require.False(t, report.Damaged(), report)
	require.GreaterOrEqual(t, report.Versions, 3)
}

func TestABackupWhileTheStoreChanges(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		exporttest.Populate(s.Client)
		running, other, file := exporttest.Begin(s.Client, dev, "c"), s.Replica(), filepath.Join(t.TempDir(), "b")
		var once sync.Once
		s.Faults.Set(func(string, string) error {
			once.Do(func() {
				other.Post("/api/statekeep/v1/stacks/"+dev+"/unlock", "{}").Is(http.StatusOK)
				_, err := other.Store.Upkeep.RotateKeys(t.Context(), upkeep.Operator{})
				require.NoError(t, err)
				exporttest.Apply(other.Client, net, 4).Is(http.StatusOK)
				collection := upkeep.Collection{Retention: stack.Retention{Versions: 1}}
				_, err = other.Store.Upkeep.Collect(t.Context(), upkeep.Operator{}, collection)
				require.NoError(t, err)
			})
			return nil
		})
		report, err := backup.Create(t.Context(), export.Options{}, s.Store, file, backup.Retention{})
		require.NoError(t, err)
		require.True(t, report.Complete(), report)
		running.Complete().Is(http.StatusForbidden)
		requireVerifies(t, file, s)
	})
}

func TestLostAccountsAreReported(t *testing.T) {
	t.Parallel()
	fixture := t.TempDir() + "/" // A verify that fails leaves a note beside the backup.
	require.NoError(t, os.CopyFS(fixture, os.DirFS("../testdata/format-1")))
	opened, err := backup.Open(t.Context(), fixture+"store.backup", "age://"+fixture+"identity.txt")
	require.NoError(t, err)
	defer opened.Close()
	opened.Manifest.Team.ID, opened.Manifest.Audit[0].ID = uuid.New(), uuid.New()

	verified, err := opened.Verify(t.Context(), export.Options{})
	require.NoError(t, err)
	require.Len(t, verified.Problems, 2)
	to := exporttest.Destination(storetest.SQLite(t), &storetest.Faults{})
	to.AcceptLoss = true
	restored, err := opened.Restore(t.Context(), export.Options{}, to, false)
	require.NoError(t, err)
	require.Equal(t, verified.Problems, restored.Lost)
	require.Contains(t, restored.Lost[0], "tokens, grants")
}
