package job

import (
	"context"
	"sync/atomic"

	"github.com/statekeep/statekeep/internal/store"
)

const writesPerCleanup = 32

// LedgerCleanup stands in for a server's chores during a job that writes many stacks. Each write lists the ledger's
// head markers, so the markers must not pile up.
type LedgerCleanup struct{ writes atomic.Int64 }

// AfterWrite counts a write, and cleans up after every so many.
func (c *LedgerCleanup) AfterWrite(ctx context.Context, written *store.Store) error {
	if c.writes.Add(1)%writesPerCleanup != 0 {
		return nil
	}
	return written.Ledger.Tend(ctx)
}
