package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/journal"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stacks"
	"github.com/statekeep/statekeep/locks"
)

// RecoverReport says what a recovery brought back, and what it could not.
type RecoverReport struct {
	// WasStale is false if the catalog had every record already.
	WasStale bool `json:"wasStale"`
	Records  int  `json:"records"`
	Stacks   int  `json:"stacks"`
	Versions int  `json:"versions"`
	// RepairedRecords were damaged in the blobs, and have been written again from the catalog.
	RepairedRecords []string `json:"repairedRecords,omitempty"`
	// LostRecords are damaged in the blobs, and the catalog has no copy.
	LostRecords []string `json:"lostRecords,omitempty"`
	// Renamed are stacks whose name a later one has. The record of their deletion or renaming is lost.
	Renamed []string `json:"renamed,omitempty"`
	// Interrupted are the updates that were running. What they saved after the catalog's last moment is lost.
	Interrupted []Interrupted `json:"interrupted,omitempty"`
	// Unconfirmed objects are in no record: refused or unfinished uploads, working checkpoints and previews' events.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// Interrupted is an update whose journal was in the catalog.
type Interrupted struct {
	Stack     string    `json:"stack"`
	Kind      string    `json:"kind"`
	User      string    `json:"user"`
	StartedAt time.Time `json:"startedAt"`
}

// Recover brings the catalog up to date with the records in the blobs. If any record is lost, it stops with the
// catalog still unfit to serve, unless acceptLoss is set: some stack would silently be at an older version.
func (s *Service) Recover(ctx context.Context, by Operator, acceptLoss bool) (report RecoverReport, _ error) {
	var err error
	if report.WasStale, err = s.lacksRecords(ctx); err != nil {
		return report, err
	}
	var recovery ledger.Recovery
	if report.WasStale {
		if recovery, err = s.fetch(ctx, by, acceptLoss, &report); err != nil {
			return report, err
		}
	}
	renamed, err := s.restoreStacks(ctx, by, recovery, &report)
	if err == nil && report.WasStale {
		err = s.Ledger.Resume(ctx, recovery)
	}
	if err == nil {
		report.RepairedRecords, err = s.Ledger.Compare(ctx, true)
	}
	for i := 0; err == nil && i < len(renamed); i++ {
		err = s.Ledger.Write(ctx, renamed[i], func(tx *catalog.StackTx, _ *ledger.Record) error {
			return audit.RecordChange(ctx, tx, by.Actor, audit.RenameStack, "by a recovery")
		})
	}
	if err == nil {
		report.Unconfirmed, err = s.unknownObjects(ctx)
	}
	if err != nil {
		return report, err
	}
	return report, s.record(ctx, by, audit.Recover, fmt.Sprintf("%d records, %d versions, %d records lost", report.Records, report.Versions, len(report.LostRecords)))
}

func (s *Service) lacksRecords(ctx context.Context) (bool, error) {
	switch err := s.Ledger.Check(ctx); {
	case errors.Is(err, ledger.ErrStale):
		return true, nil
	case err != nil && !errors.Is(err, ledger.ErrBlobsBehind):
		return false, err
	}
	return s.Ledger.Returned(ctx)
}

func (s *Service) fetch(ctx context.Context, by Operator, acceptLoss bool, report *RecoverReport) (ledger.Recovery, error) {
	recovery, err := s.Ledger.Fetch(ctx, func(done, total int) { by.Advance("reading records", done, total) })
	if err != nil {
		return recovery, err
	}
	report.Records = recovery.Records
	for _, lost := range recovery.Lost {
		report.LostRecords = append(report.LostRecords, fault.Message(lost))
	}
	if recovery.Newest == 0 {
		for _, err := range s.Blobs.List(ctx, history.ObjectPrefix) {
			if err != nil {
				return recovery, err
			}
			report.LostRecords = []string{"all of " + string(ledger.Records) + " is missing, although there are objects"}
			break
		}
	}
	if lost := report.LostRecords; len(lost) > 0 && !acceptLoss {
		const shown = 10
		return recovery, fault.Blocked.Errorf("the blobs have lost %d of their records, so a stack could come back at an older version "+
			"or not at all:\n  %s\nPut them back from a copy of the blobs and run this again, or go on without them with --accept-loss",
			len(lost), strings.Join(lost[:min(shown, len(lost))], "\n  "))
	}
	return recovery, s.DB.Write(ctx, func(tx *catalog.Tx) error {
		return cmp.Or(catalog.FreeAllNames(ctx, tx), recovery.Fence(ctx, tx))
	})
}

// restoreStacks returns the stacks that could not have their name back.
func (s *Service) restoreStacks(ctx context.Context, by Operator, recovery ledger.Recovery, report *RecoverReport) (renamed []uuid.UUID, _ error) {
	ids, err := ledger.Stacks(ctx, s.DB)
	for i := 0; err == nil && i < len(ids); i++ {
		if err := s.Ring.Refresh(ctx); err != nil { // a rotation may be running
			return nil, err
		}
		err = s.DB.RestoreStack(ctx, ids[i], func(tx *catalog.StackTx) error {
			if err := recovery.Fence(ctx, tx.Tx); err != nil {
				return err
			}
			return s.restoreStack(ctx, tx, report)
		})
		if len(report.Renamed) > len(renamed) {
			renamed = append(renamed, ids[i])
		}
		by.Advance("restoring stacks", i+1, len(ids))
	}
	return renamed, err
}

func (s *Service) restoreStack(ctx context.Context, tx *catalog.StackTx, report *RecoverReport) error {
	counting, retired, err := s.Ledger.Of(ctx, tx, tx.Stack.ID)
	if err != nil {
		return err
	}
	if len(counting) == 0 || counting[len(counting)-1].Purged {
		return s.restorePurged(ctx, tx, retired)
	}
	newest := counting[len(counting)-1]
	keys, err := s.Ring.Unwrap(tx.Stack.ID, newest.Keys)
	if err != nil {
		return err
	}
	if err := restoreRow(ctx, tx, newest, report); err != nil {
		return err
	}
	restored, err := history.Restore(ctx, tx, keys, counting)
	if report.Stacks, report.Versions = report.Stacks+1, report.Versions+restored; err != nil || !report.WasStale {
		return err
	}
	if err := history.RestoreRetired(ctx, tx, keys, retired); err != nil {
		return err
	}
	if started := unfinished(counting); started != nil {
		report.Interrupted = append(report.Interrupted, Interrupted{tx.Stack.Name.String(), started.Kind, started.User, started.At})
	}
	return voidLock(ctx, tx)
}

func restoreRow(ctx context.Context, tx *catalog.StackTx, newest ledger.Record, report *RecoverReport) error {
	row := newest.Stack
	holder, taken, err := catalog.StackByName(ctx, tx, row.Name)
	if err != nil {
		return err
	}
	if taken && holder.ID != row.ID && !row.Deleted() {
		row.Name.Stack = fmt.Sprintf("%.80s-recovered-%.8s", row.Name.Stack, row.ID)
		report.Renamed = append(report.Renamed, row.Name.String())
	}
	if err := tx.Update(ctx, func(stack *catalog.Stack) { *stack = row }); err != nil {
		return err
	}
	return encryption.RestoreKeys(ctx, tx, newest.Keys)
}

func (s *Service) restorePurged(ctx context.Context, tx *catalog.StackTx, retired []ledger.Record) error {
	for _, record := range retired {
		keys, err := s.Ring.Unwrap(tx.Stack.ID, record.Keys)
		if err == nil {
			err = history.RestoreRetired(ctx, tx, keys, []ledger.Record{record})
		}
		if err != nil {
			return err
		}
	}
	return history.DropStack(ctx, tx)
}

// unfinished returns the last update that started, unless a version of it follows.
func unfinished(records []ledger.Record) *ledger.StartedUpdate {
	ended := map[uuid.UUID]bool{}
	for _, record := range slices.Backward(records) {
		for _, version := range record.Versions {
			ended[version.ID] = true
		}
		if record.Started != nil && ended[record.Started.ID] {
			return nil
		} else if record.Started != nil {
			return record.Started
		}
	}
	return nil
}

// voidLock ends the lock that an old catalog remembers. Its update must not go on, since the journal has lost entries
// that were acknowledged; what is left of it becomes a version, unless history has moved on.
func voidLock(ctx context.Context, tx *catalog.StackTx) error {
	status, err := stacks.ReadStatus(ctx, tx, tx.Stack.ID)
	switch update := status.Update; {
	case err != nil || status.Lock == nil:
		return err
	case update == nil:
	case update.Number != tx.Stack.Head.Number+1:
		if err := journal.Forget(ctx, tx, update.ID); err != nil {
			return err
		}
	case update.Status == journal.Running:
		return journal.Close(ctx, tx, update.ID, history.Cancelled)
	default:
		return nil
	}
	return locks.Release(ctx, tx, status.Lock.ID)
}
