package export_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/export/exporttest"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

const dev, net = exporttest.Dev, exporttest.Net

func populated(t *testing.T, location store.Location) *servertest.Server {
	t.Helper()
	s := servertest.New(t, location)
	exporttest.Populate(s.Client)
	return s
}

func destination(location store.Location, faults *storetest.Faults) export.Destination {
	return export.Destination{Open: func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.Catalog, options.WrapBlobs = catalog.Options{Intercept: faults.Intercept}, faults.Wrap
		return store.Open(ctx, location, options)
	}}
}

// crashEverLater runs attempt until it succeeds, each time with every call failing from a later one on, as after
// kill -9. It calls check after each crash.
func crashEverLater(t *testing.T, faults *storetest.Faults, attempt func() bool, check func()) {
	t.Helper()
	for crash := int32(1); ; crash += 2 {
		var calls atomic.Int32
		faults.SetAll(func(string, string) error {
			if calls.Add(1) >= crash {
				return fault.Unavailable.Errorf("an injected crash")
			}
			return nil
		})
		finished := attempt()
		if faults.SetAll(nil); finished {
			require.Greater(t, crash, int32(20), "the hook saw the calls")
			return
		}
		require.GreaterOrEqual(t, calls.Load(), crash, "it failed by itself")
		check()
	}
}

func requireSound(t *testing.T, location store.Location, want []string, stacks ...string) {
	t.Helper()
	s := servertest.New(t, location)
	defer s.Stop()
	require.Equal(t, want, exporttest.Picture(t, s.Client, stacks...))
	report, err := s.Store.Upkeep.Verify(t.Context(), upkeep.Operator{})
	require.NoError(t, err)
	require.False(t, report.Damaged(), report)
}

// requireWholeOrClosed fails for a target that would serve without having everything.
func requireWholeOrClosed(t *testing.T, location store.Location, want []string) (serves bool) {
	t.Helper()
	opened, err := store.Open(t.Context(), location, store.Options{})
	if err != nil {
		require.Regexp(t, "no store here|serves nothing until", err)
		return false
	}
	require.NoError(t, opened.Close())
	requireSound(t, location, want, dev, net)
	return true
}

func TestARestoreResumesAfterAnyCrash(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, target store.Location) {
		s, file, faults := populated(t, storetest.SQLite(t)), filepath.Join(t.TempDir(), "b"), &storetest.Faults{}
		want := exporttest.Picture(t, s.Client, dev, net)
		_, err := export.BackUp(t.Context(), export.Run{}, s.Store, file, 0)
		require.NoError(t, err)
		backup, err := export.OpenBackup(t.Context(), file, s.Location.KeyURL())
		require.NoError(t, err)
		defer backup.Close()
		crashEverLater(t, faults, func() bool {
			report, err := backup.Restore(t.Context(), export.Run{}, destination(target, faults), false)
			return err == nil && report.Complete()
		}, func() { requireWholeOrClosed(t, target, want) })
		requireSound(t, target, want, dev, net)
	})
}

func TestAMigrationResumesAfterAnyCrash(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		s, target := populated(t, location), storetest.SQLite(t)
		want := exporttest.Picture(t, s.Client, dev, net)
		crashEverLater(t, &s.Faults, func() bool {
			report, err := export.Migrate(t.Context(), export.Run{}, s.Store, export.Migration{Destination: destination(target, &s.Faults)})
			return err == nil && report.Moved
		}, func() {
			if requireWholeOrClosed(t, target, want) {
				require.Equal(t, 1, s.Count("moves"), "two stores take writes")
			}
		})
		requireSound(t, target, want, dev, net)
	})
}

func TestAnAdoptionResumesAfterAnyCrash(t *testing.T) {
	t.Parallel()
	source, target, faults := populated(t, storetest.SQLite(t)), storetest.SQLite(t), &storetest.Faults{}
	want, watcher := exporttest.Picture(t, source.Client, dev), servertest.New(t, target)
	from := export.Adoption{Source: source.URL, URL: watcher.URL, Token: func(string) (string, error) { return servertest.Token, nil }}
	crashEverLater(t, faults, func() bool {
		report, err := export.Adopt(t.Context(), export.Run{}, destination(target, faults).Open, from)
		return err == nil && report.Complete()
	}, func() { require.Contains(t, []int{0, 4}, watcher.Count("versions")) })
	requireSound(t, target, want, dev)
}

func TestAnInterruptedBackupLeavesNoFile(t *testing.T) {
	t.Parallel()
	s, shelf := populated(t, storetest.SQLite(t)), t.TempDir()
	crashEverLater(t, &s.Faults, func() bool {
		_, err := export.BackUp(t.Context(), export.Run{}, s.Store, shelf, 1)
		return err == nil
	}, func() {
		files, err := os.ReadDir(shelf)
		require.NoError(t, err)
		for _, file := range files { // only the audit entry was left to write
			requireVerifies(t, filepath.Join(shelf, file.Name()), s)
		}
	})
	requireVerifies(t, shelf, s)
}

func requireVerifies(t *testing.T, file string, s *servertest.Server) {
	t.Helper()
	backup, err := export.OpenBackup(t.Context(), file, s.Location.KeyURL())
	require.NoError(t, err)
	defer backup.Close()
	report, err := backup.Verify(t.Context(), export.Run{})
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
				_, err = other.Store.Upkeep.Collect(t.Context(), upkeep.Operator{}, upkeep.Collection{Retention: history.Retention{Versions: 1}})
				require.NoError(t, err)
			})
			return nil
		})
		report, err := export.BackUp(t.Context(), export.Run{}, s.Store, file, 0)
		require.NoError(t, err)
		require.True(t, report.Complete(), report)
		running.Complete().Is(http.StatusForbidden)
		requireVerifies(t, file, s)
	})
}

func TestAMigrationWaitsAndLosesNoAcknowledgedWrite(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		exporttest.Populate(s.Client)
		running, target := exporttest.Begin(s.Client, dev, "c"), storetest.SQLite(t)
		var writers sync.WaitGroup
		acknowledged := map[string]*int{net: new(3), "acme/net/new": new(0), "acme/net/newer": new(0)}
		for stack, count := range acknowledged {
			exporttest.Apply(s.Client, stack, 50).Is(http.StatusOK)
			*count++
			writers.Go(func() {
				for exporttest.Apply(s.Client, stack, 100+*count).Status == http.StatusOK {
					*count++
				}
			})
		}
		finish := sync.OnceFunc(func() { running.Complete().Is(http.StatusNoContent) })
		run := export.Run{Operator: upkeep.Operator{Progress: func(step string, _, _ int) {
			if step == "waiting for running updates" {
				finish()
			}
		}}}
		report, err := export.Migrate(t.Context(), run, s.Store, export.Migration{Destination: destination(target, &storetest.Faults{}), Wait: time.Hour})
		require.NoError(t, err)
		require.True(t, report.Moved)
		writers.Wait()
		there := servertest.New(t, target)
		require.Equal(t, 4, there.History(dev).Stack.Version)
		for stack, count := range acknowledged {
			require.Equal(t, *count, there.History(stack).Stack.Version, stack)
		}
	})
}

func TestATargetThatChangesAnObjectIsCaught(t *testing.T) {
	t.Parallel()
	s, target, faults := populated(t, storetest.SQLite(t)), storetest.SQLite(t), &storetest.Faults{}
	var spoiled atomic.Bool
	faults.SetAll(func(method, key string) error {
		if _, _, isObject := history.ParseObjectKey(key); isObject && method == "Did Put" && spoiled.CompareAndSwap(false, true) {
			return os.WriteFile(filepath.Join(target.Data, "blobs", key), []byte("other"), 0o600)
		}
		return nil
	})
	migration := export.Migration{Destination: destination(target, faults)}
	_, err := export.Migrate(t.Context(), export.Run{}, s.Store, migration)
	require.ErrorContains(t, err, "did not give back")
	require.Zero(t, s.Count("moves"))
	_, err = export.Migrate(t.Context(), export.Run{}, s.Store, migration)
	require.NoError(t, err)
	requireSound(t, target, exporttest.Picture(t, s.Client, dev, net), dev, net)
}

func TestARunningServerServesNothingWhileItIsFilled(t *testing.T) {
	t.Parallel()
	s, early, faults := populated(t, storetest.SQLite(t)), servertest.New(t, storetest.SQLite(t)), &storetest.Faults{}
	faults.Set(func(string, string) error { return fault.Unavailable.Errorf("an injected crash") })
	_, err := export.Migrate(t.Context(), export.Run{}, s.Store, export.Migration{Destination: destination(early.Location, faults)})
	require.Error(t, err)
	early.Get("/readyz").Is(http.StatusServiceUnavailable, "serves nothing")
	early.WithPassword(servertest.Token).Get("/tf/" + net).Is(http.StatusServiceUnavailable)
}
