package upkeep

import (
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
	err := s.Ledger.Check(ctx)
	if report.WasStale = errors.Is(err, ledger.ErrStale); err != nil && !report.WasStale {
		return report, err
	}
	var fetched ledger.Fetched
	if report.WasStale {
		if fetched, err = s.fetch(ctx, by, acceptLoss, &report); err != nil {
			return report, err
		}
	}
	ids, err := ledger.Stacks(ctx, s.DB)
	for i := 0; err == nil && i < len(ids); i++ {
		err = s.DB.RestoreStack(ctx, ids[i], func(tx *catalog.StackTx) error { return s.restoreStack(ctx, tx, &report) })
		by.progress("restoring stacks", i+1, len(ids))
	}
	if err == nil && report.WasStale {
		err = s.Ledger.Resume(ctx, fetched)
	}
	if err == nil {
		report.RepairedRecords, err = s.Ledger.Compare(ctx, true)
	}
	if err == nil {
		report.Unconfirmed, err = s.unknownObjects(ctx)
	}
	if err != nil {
		return report, err
	}
	return report, s.record(ctx, by, audit.Recover, fmt.Sprintf("%d records, %d versions, %d records lost", report.Records, report.Versions, len(report.LostRecords)))
}

func (s *Service) fetch(ctx context.Context, by Operator, acceptLoss bool, report *RecoverReport) (ledger.Fetched, error) {
	fetched, err := s.Ledger.Fetch(ctx, func(done, total int) { by.progress("reading records", done, total) })
	if err != nil {
		return fetched, err
	}
	report.Records = fetched.Records
	for _, lost := range fetched.Lost {
		report.LostRecords = append(report.LostRecords, fault.Message(lost))
	}
	if lost := report.LostRecords; len(lost) > 0 && !acceptLoss {
		const shown = 10
		return fetched, fault.Blocked.Errorf("the blobs have lost %d of their records, so a stack could come back at an older version "+
			"or not at all:\n  %s\nPut them back from a copy of the blobs and run this again, or go on without them with --accept-loss",
			len(lost), strings.Join(lost[:min(shown, len(lost))], "\n  "))
	}
	return fetched, s.DB.Write(ctx, func(tx *catalog.Tx) error { return catalog.FreeAllNames(ctx, tx) })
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
	if err := restoreRow(ctx, tx, newest, len(report.LostRecords) > 0); err != nil {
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

// restoreRow fails on a name that is taken. With records lost, that can be because another stack's deletion was lost.
func restoreRow(ctx context.Context, tx *catalog.StackTx, newest ledger.Record, recordsLost bool) error {
	row := newest.Stack
	if recordsLost && !row.Deleted() {
		_, taken, err := catalog.StackByName(ctx, tx, row.Name)
		if err != nil {
			return err
		}
		if taken {
			row.Name.Stack = fmt.Sprintf("%.80s-recovered-%.8s", row.Name.Stack, row.ID)
		}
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
		if record.Version != nil {
			ended[record.Version.ID] = true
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
