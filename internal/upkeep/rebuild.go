package upkeep

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// rebuild replaces the catalog's rows with what the ledger says. The catalog serves nothing until the last step.
func (r *recovery) rebuild(ctx context.Context) error {
	unchecked := catalog.Unchecked(ctx)
	attempt, err := r.committer.BeginRecovery(unchecked)
	if err != nil {
		return err
	}
	r.report.WasLost = attempt.From.Lost
	reading, err := r.readAll(unchecked, attempt.From)
	if err != nil {
		return err
	}
	if lost := r.report.LostRecords; len(lost) > 0 && !r.options.AcceptLoss {
		const shown = 10
		return fault.Blocked.Errorf("the blobs have lost %d of their records, so a stack could come back at an older "+
			"version or not at all:\n  %s\nPut them back from a copy of the blobs and run this again, or go on "+
			"without them with --accept-loss", len(lost), strings.Join(lost[:min(shown, len(lost))], "\n  "))
	}
	if err := attempt.TakeOver(unchecked, reading); err != nil {
		return err
	}
	if err := r.replace(unchecked, attempt, reading); err != nil {
		return err
	}
	return attempt.Finish(ctx)
}

// readAll reads the ledger, lets the catalog make up for what the blobs have lost of it, and reports the rest as lost.
func (r *recovery) readAll(ctx context.Context, from ledger.Position) (*ledger.Reading, error) {
	reading, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	isIncomplete := len(reading.Lost) > 0 || reading.Newest < from.Published
	if isIncomplete && from.Published > 0 && from.Published >= reading.From {
		damaged := reading.Lost
		if err := reading.StartFromCatalog(ctx); err != nil {
			return nil, err
		}
		r.noteRepaired(damaged, reading.Lost)
	}
	for _, lost := range reading.Lost {
		r.report.LostRecords = append(r.report.LostRecords, fault.Message(lost.Err))
	}
	if reading.Newest > 0 || reading.Format1 {
		return reading, nil
	}
	for _, err := range r.blobs.List(ctx, history.ObjectPrefix) {
		r.report.LostRecords = []string{"all of " + string(ledger.Segments) + " is missing, although there are objects"}
		return reading, err
	}
	return reading, nil
}

func (r *recovery) noteRepaired(damaged, stillLost []ledger.Damage) {
	known := map[string]bool{}
	for _, key := range r.report.RepairedRecords {
		known[key] = true
	}
	for _, lost := range stillLost {
		known[lost.Key] = true
	}
	for _, damage := range damaged {
		if !known[damage.Key] {
			r.report.RepairedRecords = append(r.report.RepairedRecords, damage.Key)
		}
	}
}

func (r *recovery) replace(ctx context.Context, attempt ledger.Recovery, reading *ledger.Reading) error {
	returned, err := r.ledger.ReadReturned(ctx)
	if err != nil {
		return err
	}
	reading.Image.Restore(&returned.Image, r.ring.Detached())
	if reading.Format1 {
		if err := r.keepFormat1Runs(ctx, reading.Image); err != nil {
			return err
		}
	}
	if r.report.WasStale {
		r.holdRuns(reading.Image)
	}
	doubt, err := r.doubt(ctx, reading)
	if err != nil {
		return err
	}
	rebuilt, err := r.committer.Rebuild(ctx, change.Rebuilding{
		By: r.by.Actor, Recovery: attempt, Reading: reading, Returned: returned, Doubt: doubt,
		Progress: func(done, total int) { r.by.Advance("recovering stacks", done, total) },
	})
	if err != nil {
		return err
	}
	r.report.Records = reading.Records
	r.report.NewestRecord = reading.NewestAt
	r.report.InDoubt = !doubt.IsZero()
	r.report.Stacks = rebuilt.Stacks
	r.report.Versions = rebuilt.Versions
	for _, name := range rebuilt.Renamed {
		r.report.Renamed = append(r.report.Renamed, name.String())
	}
	return nil
}

// doubt is zero only if something shows that the blobs are whole: a catalog that they continue, or the operator's word.
func (r *recovery) doubt(ctx context.Context, reading *ledger.Reading) (stack.Doubt, error) {
	mayLag := r.report.WasLost && !r.options.BlobsAreCurrent
	if !mayLag && len(r.report.LostRecords) == 0 {
		return stack.Doubt{}, nil
	}
	now, err := r.db.Now(ctx)
	return stack.Doubt{Cause: stack.Recovered, AsOf: cmp.Or(reading.NewestAt, now)}, err
}

// holdRuns holds each stack that a run has locked for writing. The run keeps its lock, and may still save.
func (r *recovery) holdRuns(image *record.Image) {
	for _, whole := range image.Stacks() {
		row, lock := &whole.Row, whole.Lock
		if lock != nil && !lock.ForPlan() {
			row.Interrupted = interruptionOf(lock)
		}
		if row.Tool == stack.Pulumi && whole.LockingUpdate() == nil {
			whole.Lock = nil // The update's start is among the lost records.
		}
		if row.Interrupted != nil && !whole.Purged {
			r.report.Interrupted = append(r.report.Interrupted, Interrupted{row.Name.String(), *row.Interrupted})
		}
	}
	slices.SortFunc(r.report.Interrupted, func(a, b Interrupted) int { return strings.Compare(a.Stack, b.Stack) })
}

func interruptionOf(lock *locks.Lock) *stack.Interruption {
	return &stack.Interruption{Kind: lock.Operation, User: lock.User, StartedAt: lock.TakenAt}
}

// keepFormat1Runs takes the locks from the catalog, since format 1 has no record of them. A run whose stack has gone on
// without the catalog cannot go on too, and leaves only a hold.
func (r *recovery) keepFormat1Runs(ctx context.Context, image *record.Image) error {
	present, err := r.presentStacks(ctx)
	if err != nil {
		return err
	}
	for _, old := range present.Stacks() {
		whole := image.Stack(old.Row.ID)
		switch {
		case old.Lock == nil || whole == nil || whole.Purged || whole.Row.Deleted():
		case old.Row.Head.ID == whole.Row.Head.ID:
			_ = image.Add(record.Record{
				Stack: &record.Stack{Row: whole.Row, Keys: whole.Keys, Lock: old.Lock, Updates: old.Updates},
			})
		case old.Row.Tool == stack.Terraform && !old.Lock.ForPlan():
			whole.Row.Interrupted = interruptionOf(old.Lock)
		}
	}
	return nil
}
