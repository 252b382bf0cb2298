package journal

import (
	"context"

	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/failpoint"
)

// LoseAllIfBroken is the bug [failpoint.LoseJournalsAtStart]. In a normal build it does nothing.
func LoseAllIfBroken(ctx context.Context, db *catalog.DB) error {
	if !failpoint.Active(failpoint.LoseJournalsAtStart) {
		return nil
	}
	if err := db.Exec(ctx, `DELETE FROM journal_batches`); err != nil {
		return err
	}
	return db.Exec(ctx, `UPDATE updates SET journal_batches = 0`)
}
