package update

import (
	"context"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/spool"
)

// vouchingTime is how long after a takeover a server may take to say that its batches are in the blobs.
const vouchingTime = 30 * time.Second

var errAwaitingServers = fault.Transient.Errorf(
	"the database has failed over during an update, and a server may still hold part of its journal; try again")

// spooled returns what the blobs have of the journal of an update that has a crossing.
func (r *Replayer) spooled(ctx context.Context, update journal.Update) (spool.Spooled, error) {
	if len(update.Crossings) == 0 || update.JournalVersion == 0 || !r.spool.Enabled() {
		return spool.Spooled{}, nil
	}
	return r.spool.Read(ctx, update.ID)
}

// A silence is the crossings of an update at which a server has not vouched for its batches.
type silence []journal.Crossing

// silentServers must come before the journal is read, so that the journal has all that was vouched for.
func (r *Replayer) silentServers(ctx context.Context, update journal.Update) (silence, error) {
	if update.JournalVersion == 0 { // Each checkpoint has a record.
		return nil, nil
	}
	var silent silence
	for _, crossing := range update.Crossings {
		for _, server := range crossing.Servers {
			hasVouched, err := r.spool.HasVouched(ctx, server, crossing.Takeover)
			if err != nil {
				return nil, err
			}
			if !hasVouched {
				silent = append(silent, crossing)
			}
		}
	}
	return silent, nil
}

// mayHaveGap reports whether a journal may lack batches that were acknowledged. It fails while there is still hope.
func (r *Replayer) mayHaveGap(ctx context.Context, silent silence, batches journal.Batches) (bool, error) {
	if batches.Recovered == 0 {
		silent = slices.DeleteFunc(silent, func(crossing journal.Crossing) bool { return crossing.Restart })
	}
	if len(silent) == 0 {
		return false, nil
	}
	now, err := r.db.Now(ctx)
	if err != nil {
		return false, err
	}
	if now.Sub(silent[len(silent)-1].At) < vouchingTime {
		return false, errAwaitingServers
	}
	return true, nil
}
