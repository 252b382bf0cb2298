package exporttest

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/export"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/longtest"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/storetest"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

// Populated returns a server that [Populate] has filled.
func Populated(t *testing.T, location store.Location) *servertest.Server {
	t.Helper()
	s := servertest.New(t, location)
	Populate(s.Client)
	return s
}

// Destination returns a destination whose catalog and blobs fail as faults says.
func Destination(location store.Location, faults *storetest.Faults) export.Destination {
	return export.Destination{Open: func(ctx context.Context, options store.Options) (*store.Store, error) {
		options.Catalog, options.WrapBlobs = catalog.Options{Intercept: faults.Intercept}, faults.Wrap
		return store.Open(ctx, location, options)
	}}
}

// CrashEverLater runs attempt until it succeeds, each time with every call failing from a later one on, as after
// kill -9. It calls check after each crash.
func CrashEverLater(t *testing.T, faults *storetest.Faults, attempt func() bool, check func()) {
	t.Helper()
	// The steps widen, since each attempt leaves audit entries that the next one has to copy.
	evenSteps := longtest.Choose[int32](50, 200)
	for crash := int32(1); ; crash += 2 + crash/evenSteps {
		var calls atomic.Int32
		faults.SetAll(func(string, string) error {
			if calls.Add(1) >= crash {
				return fault.Unavailable.Errorf("an injected crash")
			}
			return nil
		})
		finished := attempt()
		faults.SetAll(nil)
		if finished {
			require.Greater(t, crash, int32(20), "the hook saw the calls")
			return
		}
		require.GreaterOrEqual(t, calls.Load(), crash, "it failed by itself")
		check()
	}
}

// RequireSound fails unless the store verifies, and its stacks give the wanted [Picture].
func RequireSound(t *testing.T, location store.Location, want []string, names ...string) {
	t.Helper()
	s := servertest.New(t, location)
	defer s.Stop()
	require.Equal(t, want, Picture(t, s.Client, names...))
	report, err := s.Store.Upkeep.Verify(t.Context(), upkeep.Operator{})
	require.NoError(t, err)
	require.False(t, report.Damaged(), report)
}

// RequireWholeOrClosed fails for a target that would serve without having everything.
func RequireWholeOrClosed(t *testing.T, location store.Location, want []string) (serves bool) {
	t.Helper()
	opened, err := store.Open(t.Context(), location, store.Options{})
	if err != nil {
		require.Regexp(t, "no store here|serves nothing until", err)
		return false
	}
	require.NoError(t, opened.Close())
	RequireSound(t, location, want, Dev, Net)
	return true
}
