package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/failover"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/record"
	"github.com/statekeep/statekeep/internal/stack"
)

// RecoverReport says what a recovery brought back, and what it could not.
type RecoverReport struct {
	// WasStale is false if the catalog had every record already.
	WasStale bool `json:"wasStale"`
	Records  int  `json:"records"`
	Stacks   int  `json:"stacks"`
	Versions int  `json:"versions"`
	// NewestRecord is the time of the last change that the blobs have.
	NewestRecord time.Time `json:"newestRecord,omitzero"`
	// WasLost is set if the catalog was empty. InDoubt is set if the recovery has put the store in doubt.
	WasLost bool `json:"wasLost,omitempty"`
	InDoubt bool `json:"inDoubt,omitempty"`
	// RepairedRecords were damaged in the blobs, and a snapshot of the catalog has taken their place.
	RepairedRecords []string `json:"repairedRecords,omitempty"`
	// LostRecords are damaged in the blobs, and the catalog does not make up for them.
	LostRecords []string `json:"lostRecords,omitempty"`
	// Renamed are stacks whose name a later stack has. The record of their deletion or renaming is lost.
	Renamed []string `json:"renamed,omitempty"`
	// Interrupted are the runs that were cut off. Their stacks are held.
	Interrupted []Interrupted `json:"interrupted,omitempty"`
	// Unconfirmed objects are in no record: refused or unfinished uploads.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// Interrupted is a run that a recovery cut off.
type Interrupted struct {
	Stack string `json:"stack"`
	stack.Interruption
}

// RecoverOptions are what an operator can vouch for.
type RecoverOptions struct {
	// AcceptLoss goes on without the records that are lost.
	AcceptLoss bool
	// BlobsAreCurrent says that the blobs are no copy that lags.
	BlobsAreCurrent bool
}

// Recover brings the catalog up to date with the ledger. If any record is lost, it stops with the catalog still unfit
// to serve, unless that is accepted: some stack would silently be at an older version.
func (s *Service) Recover(ctx context.Context, by Operator, options RecoverOptions) (RecoverReport, error) {
	r := &recovery{Service: s, by: by, options: options}
	err := r.run(ctx)
	return r.report, err
}

// A recovery is one run of [Service.Recover].
type recovery struct {
	*Service
	by      Operator
	options RecoverOptions
	report  RecoverReport
}

func (r *recovery) run(ctx context.Context) (err error) {
	disagreement := r.ledger.CheckWithWatermarks(ctx)
	if disagreement == nil {
		disagreement = r.ledger.CheckCurrent(ctx)
	}
	r.report.WasStale = errors.Is(disagreement, ledger.ErrStale) || errors.Is(disagreement, failover.ErrSuperseded) ||
		errors.Is(disagreement, ledger.ErrTakenOver)
	switch {
	case r.report.WasStale, errors.Is(disagreement, ledger.ErrBlobsBehind):
		err = r.rebuild(ctx)
	case disagreement == nil:
		err = r.repair(ctx)
	default:
		err = disagreement
	}
	if err != nil {
		return err
	}
	r.report.Unconfirmed, err = r.unknownObjects(ctx)
	if err != nil {
		return err
	}
	return r.audit(ctx, r.by, audit.Recover, fmt.Sprintf("%d records, %d versions, %d records lost",
		r.report.Records, r.report.Versions, len(r.report.LostRecords)))
}

// repair is for a catalog that is current. It stops the servers only if the catalog lacks something after all.
func (r *recovery) repair(ctx context.Context) (err error) {
	if err := r.ledger.Flush(ctx); err != nil {
		return err
	}
	r.report.RepairedRecords, err = r.ledger.Verify(ctx)
	if err != nil {
		return err
	}
	lacks, err := r.catalogLacksRows(ctx)
	switch {
	case err != nil:
		return err
	case lacks:
		return r.rebuild(ctx)
	case len(r.report.RepairedRecords) > 0:
		return r.ledger.TakeBaseSnapshot(ctx)
	}
	return nil
}

func (r *recovery) catalogLacksRows(ctx context.Context) (bool, error) {
	returned, err := r.ledger.ReadReturned(ctx)
	if err != nil {
		return false, err
	}
	reading, err := r.read(ctx)
	if err != nil {
		return false, err
	}
	present, err := r.presentStacks(ctx)
	if err != nil {
		return false, err
	}
	r.report.Stacks = len(present.Stacks())
	lacksStack := len(reading.Lost) == 0 && present.Lacks(reading.Image)
	return returned.Any() || lacksStack || present.Fill(reading.Image, r.ring.Detached()), nil
}

func (r *recovery) read(ctx context.Context) (*ledger.Reading, error) {
	return r.ledger.Read(ctx, func(done, total int) { r.by.Advance("reading records", done, total) })
}

func (r *recovery) presentStacks(ctx context.Context) (*record.Image, error) {
	return catalog.InSnapshot(ctx, r.db, func(q catalog.Querier) (*record.Image, error) {
		image := &record.Image{}
		return image, record.CaptureStacks(ctx, q, image.Add)
	})
}
