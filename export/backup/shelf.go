package backup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/outcome"
)

// A shelved backup is one that a listing has found, with its notes, the oldest first.
type shelved struct {
	dated
	size  int64
	notes []noteFile
	// last is what the notes and the file's size say of it now.
	last lastKnown
}

// lastKnown is the last verdict on a backup. Its time is zero where no run has reached it.
type lastKnown struct {
	verdict Verdict
	cause   outcome.Cause
	at      time.Time
	stacks  *int
}

// readNotes sets last. A note about a file of another size is not about this one.
func (d directory) readNotes(ctx context.Context, backup *shelved) error {
	backup.last = lastKnown{verdict: NotDrilled}
	for _, file := range backup.notes {
		content, err := d.readNote(ctx, file)
		stacks := backup.last.stacks
		switch {
		case err != nil:
			return err
		case content.Size == backup.size:
			backup.last = lastKnown{file.verdict, content.Cause, file.at, cmp.Or(content.Stacks, stacks)}
		case backup.series != "" && content.Size > 0:
			// No other backup gets a dated name, so the file has been cut or added to.
			backup.last = lastKnown{verdict: Failed, cause: outcome.Damaged, stacks: stacks}
		}
	}
	return nil
}

// listShelved returns the dated backups of a series, the oldest first, without reading their notes.
func (d directory) listShelved(ctx context.Context, series string) ([]shelved, error) {
	bySeries, err := d.listSeries(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := d.listNotes(ctx)
	if err != nil {
		return nil, err
	}
	found := bySeries[series]
	for i := range found {
		found[i].notes = notes[found[i].name]
	}
	return found, nil
}

func (s shelved) isDamaged() bool { return s.last.cause == outcome.Damaged }

func (s shelved) isBad() bool { return s.last.verdict == Failed || s.last.verdict == Incomplete }

func (s shelved) hasPassedLast() bool { return s.last.verdict == Passed }

// hasOncePassed lets a pass outlast a failure that may have been only a key service's.
func (s shelved) hasOncePassed() bool {
	return !s.isDamaged() && slices.ContainsFunc(s.notes, func(n noteFile) bool { return n.verdict == Passed })
}

// hasRestored is the best that a store with only one key can show.
func (s shelved) hasRestored() bool { return s.last.verdict == Passed || s.last.verdict == Unproven }
