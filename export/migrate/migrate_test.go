package migrate_test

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
	"github.com/statekeep/statekeep/export/migrate"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

const dev, net = exporttest.Dev, exporttest.Net

// withOwnKey returns a place for a store whose key is not the source's.
func withOwnKey(t *testing.T) store.Location {
	t.Helper()
	location := storetest.SQLite(t)
	location.Key, _ = storetest.NewAgeKey(t)
	return location
}

func targetAt(location store.Location, faults *storetest.Faults) migrate.Target {
	open := func(ctx context.Context, at store.Location, options store.Options) (*store.Store, error) {
		return exporttest.Destination(at, faults).Open(ctx, options)
	}
	return migrate.Target{Location: location, Open: open}
}

func TestAMigrationFinishesAfterAnyCrash(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location store.Location) {
		s, target := exporttest.Populated(t, location), withOwnKey(t)
		want := exporttest.Picture(t, s.Client, dev, net)
		exporttest.CrashEverLater(t, &s.Faults, func() bool {
			settings := migrate.Settings{Target: targetAt(target, &s.Faults)}
			report, err := migrate.Run(t.Context(), export.Options{}, s.Store, settings)
			return err == nil && report.Moved
		}, func() {
			if exporttest.RequireWholeOrClosed(t, target, want) {
				require.Equal(t, 1, s.Count("moves"), "two stores take writes")
			}
		})
		exporttest.RequireSound(t, target, want, dev, net)
	})
}

func TestAMigrationWaitsAndLosesNoAcknowledgedWrite(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		exporttest.Populate(s.Client)
		running, target := exporttest.Begin(s.Client, dev, "c"), withOwnKey(t)
		var writers sync.WaitGroup
		acknowledged := map[string]*int{net: new(3), "acme/net/new": new(0), "acme/net/newer": new(0)}
		for name, count := range acknowledged {
			exporttest.Apply(s.Client, name, 50).Is(http.StatusOK)
			*count++
			writers.Go(func() {
				for exporttest.Apply(s.Client, name, 100+*count).Status == http.StatusOK {
					*count++
				}
			})
		}
		finish := sync.OnceFunc(func() { running.Complete().Is(http.StatusNoContent) })
		options := export.Options{Operator: upkeep.Operator{Progress: func(step string, _, _ int) {
			if step == "waiting for running updates" {
				finish()
			}
		}}}
		settings := migrate.Settings{Target: targetAt(target, &storetest.Faults{}), Wait: time.Hour}
		report, err := migrate.Run(t.Context(), options, s.Store, settings)
		require.NoError(t, err)
		require.True(t, report.Moved)
		writers.Wait()
		there := servertest.New(t, target)
		require.Equal(t, 4, there.History(dev).Stack.Version)
		for name, count := range acknowledged {
			require.Equal(t, *count, there.History(name).Stack.Version, name)
		}
	})
}

func TestATargetThatChangesAnObjectIsCaught(t *testing.T) {
	t.Parallel()
	s, target, faults := exporttest.Populated(t, storetest.SQLite(t)), withOwnKey(t), &storetest.Faults{}
	var spoiled atomic.Bool
	faults.SetAll(func(method, key string) error {
		_, _, isObject := history.ParseObjectKey(key)
		if isObject && method == "Did Put" && spoiled.CompareAndSwap(false, true) {
			return os.WriteFile(filepath.Join(target.Data, "blobs", key), []byte("other"), 0o600)
		}
		return nil
	})
	migration := migrate.Settings{Target: targetAt(target, faults)}
	_, err := migrate.Run(t.Context(), export.Options{}, s.Store, migration)
	require.ErrorContains(t, err, "did not give back")
	require.Zero(t, s.Count("moves"))
	_, err = migrate.Run(t.Context(), export.Options{}, s.Store, migration)
	require.NoError(t, err)
	exporttest.RequireSound(t, target, exporttest.Picture(t, s.Client, dev, net), dev, net)
}

func TestARunningServerServesNothingWhileItIsFilled(t *testing.T) {
	t.Parallel()
	s := exporttest.Populated(t, storetest.SQLite(t))
	early, faults := servertest.New(t, withOwnKey(t)), &storetest.Faults{}
	faults.Set(func(string, string) error { return fault.Unavailable.Errorf("an injected crash") })
	settings := migrate.Settings{Target: targetAt(early.Location, faults)}
	_, err := migrate.Run(t.Context(), export.Options{}, s.Store, settings)
	require.Error(t, err)
	early.Get("/readyz").Is(http.StatusServiceUnavailable, "serves nothing")
	early.WithPassword(servertest.Token).Get("/tf/" + net).Is(http.StatusServiceUnavailable)
}
