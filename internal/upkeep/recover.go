package upkeep

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/change"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/stack"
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
	// Renamed are stacks whose name a later stack has. The record of their deletion or renaming is lost.
	Renamed []string `json:"renamed,omitempty"`
	// Interrupted are the runs that were cut off. Their stacks are held.
	Interrupted []Interrupted `json:"interrupted,omitempty"`
	// Unconfirmed objects are in no record: refused or unfinished uploads, working checkpoints and previews' events.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// Interrupted is a run that a recovery cut off.
type Interrupted struct {
	Stack string `json:"stack"`
	stack.Interruption
}

// Recover brings the catalog up to date with the records in the blobs. If any record is lost, it stops with the
// catalog still unfit to serve, unless acceptLoss is set: some stack would silently be at an older version.
func (s *Service) Recover(ctx context.Context, by Operator, acceptLoss bool) (RecoverReport, error) {
	r := &recovery{Service: s, by: by}
	err := r.run(ctx, acceptLoss)
	return r.report, err
}

// A recovery is one run of [Service.Recover].
type recovery struct {
	*Service
	by     Operator
	report RecoverReport
	// attempt is zero unless the catalog was stale.
	attempt ledger.Recovery
	// unrecorded has the stacks that the recovery has renamed or held.
	unrecorded []stack.Row
}

func (r *recovery) run(ctx context.Context, acceptLoss bool) (err error) {
	r.report.WasStale, err = r.lacksRecords(ctx)
	if err != nil {
		return err
	}
	if r.report.WasStale {
		err = r.catchUp(ctx, acceptLoss)
	} else {
		err = r.recoverStacks(ctx)
	}
	if err != nil {
		return err
	}
	r.report.RepairedRecords, err = r.ledger.Compare(ctx, true)
	if err != nil {
		return err
	}
	if err := r.recordRepairs(ctx); err != nil {
		return err
	}
	r.report.Unconfirmed, err = r.unknownObjects(ctx)
	if err != nil {
		return err
	}
	return r.audit(ctx, r.by, audit.Recover, fmt.Sprintf("%d records, %d versions, %d records lost",
		r.report.Records, r.report.Versions, len(r.report.LostRecords)))
}

// recordRepairs gives the ledger the names and the holds that the recovery has given to stacks.
func (r *recovery) recordRepairs(ctx context.Context) error {
	for _, row := range r.unrecorded {
		decide := func(current change.Current) (change.Change, error) {
			if row.Interrupted != nil {
				return change.Change{Row: current.Clone(), Detail: "held for a run by " + row.Interrupted.User}, nil
			}
			return change.Change{Row: current.Clone(), Action: audit.RenameStack, Detail: "by a recovery"}, nil
		}
		if _, err := r.committer.Commit(ctx, r.by.request(change.RecordRepair, row), decide); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) lacksRecords(ctx context.Context) (bool, error) {
	err := r.ledger.Check(ctx)
	switch {
	case errors.Is(err, ledger.ErrStale):
		return true, nil
	case err != nil && !errors.Is(err, ledger.ErrBlobsBehind):
		return false, err
	}
	return r.ledger.Returned(ctx)
}

// catchUp gives a stale catalog the records that it lacks. The catalog serves nothing until the last step.
func (r *recovery) catchUp(ctx context.Context, acceptLoss bool) error {
	if err := r.fetch(ctx); err != nil {
		return err
	}
	if lost := r.report.LostRecords; len(lost) > 0 && !acceptLoss {
		const shown = 10
		return fault.Blocked.Errorf("the blobs have lost %d of their records, so a stack could come back at an older "+
			"version or not at all:\n  %s\nPut them back from a copy of the blobs and run this again, or go on "+
			"without them with --accept-loss", len(lost), strings.Join(lost[:min(shown, len(lost))], "\n  "))
	}
	freeing := change.AlwaysStore(change.StoreChange{FreeNamesFor: &r.attempt})
	if _, err := r.committer.CommitStore(ctx, r.by.Caller(), change.FreeNames, freeing); err != nil {
		return err
	}
	if err := r.recoverStacks(ctx); err != nil {
		return err
	}
	return r.ledger.Finish(ctx, r.attempt)
}

func (r *recovery) fetch(ctx context.Context) (err error) {
	r.attempt, err = r.ledger.Fetch(ctx, func(done, total int) { r.by.Advance("reading records", done, total) })
	if err != nil {
		return err
	}
	r.report.Records = r.attempt.Records
	for _, lost := range r.attempt.Lost {
		r.report.LostRecords = append(r.report.LostRecords, fault.Message(lost))
	}
	if r.attempt.Newest > 0 {
		return nil
	}
	for _, err := range r.blobs.List(ctx, history.ObjectPrefix) {
		if err != nil {
			return err
		}
		r.report.LostRecords = []string{"all of " + string(ledger.Records) + " is missing, although there are objects"}
		break
	}
	return nil
}

func (r *recovery) recoverStacks(ctx context.Context) error {
	ids, err := ledger.Stacks(ctx, r.db)
	if err != nil {
		return err
	}
	decide := func(current change.Current) (change.Change, error) { return r.decide(ctx, current) }
	for i, id := range ids {
		if err := r.ring.Refresh(ctx); err != nil { // A rotation may be running.
			return err
		}
		result, err := r.committer.Commit(ctx, r.by.request(change.RecoverStack, stack.Row{ID: id}), decide)
		if err != nil {
			return err
		}
		r.count(result)
		r.by.Advance("recovering stacks", i+1, len(ids))
	}
	return nil
}

// count adds a recovered stack to the report.
func (r *recovery) count(result change.Result) {
	if result.Change.Purge {
		return
	}
	row, recovered := result.After.Row, result.Change.Recovery
	r.report.Stacks++
	r.report.Versions += len(recovered.Repair.Add)
	isRenamed := row.Name != recovered.Recorded.Name
	if isRenamed || !row.Interrupted.Is(recovered.Recorded.Interrupted) {
		r.unrecorded = append(r.unrecorded, row)
	}
	if isRenamed {
		r.report.Renamed = append(r.report.Renamed, row.Name.String())
	}
	if r.report.WasStale && row.Interrupted != nil {
		r.report.Interrupted = append(r.report.Interrupted, Interrupted{row.Name.String(), *row.Interrupted})
	}
}
