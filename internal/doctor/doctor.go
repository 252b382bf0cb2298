// Package doctor says what would lose a store's data or stop its recovery, and what to do about each. It changes
// nothing.
package doctor

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/statekeep/statekeep/blobstore/bucket"
	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/stack"
)

// A Check is one thing that the doctor looks for. Its text is in metrics and in JSON.
type Check string

// The checks.
const (
	OnlyKey      Check = "only-key"
	KeySlot      Check = "key-slot"
	Backup       Check = "backup"
	BackupPlace  Check = "backup-place"
	Drill        Check = "drill"
	Verify       Check = "verify"
	Ready        Check = "ready"
	AsyncStandby Check = "async-standby"
	CreateOnly   Check = "create-only"
	BucketExpiry Check = "bucket-expiry"
	OldLock      Check = "old-lock"
	Doubt        Check = "doubt"
)

// Checks lists them all, in the order of a report.
var Checks = []Check{
	Ready, OnlyKey, KeySlot, Backup, BackupPlace, Drill, Verify, AsyncStandby, CreateOnly, BucketExpiry, OldLock, Doubt,
}

// IsDanger tells a check whose findings could cost data from one whose findings only hold up deployments.
func (c Check) IsDanger() bool { return c != OldLock && c != Doubt }

// IsAboutBackups reports whether the check's findings bear on getting the store back from a backup.
func (c Check) IsAboutBackups() bool {
	return slices.Contains([]Check{OnlyKey, Backup, BackupPlace, Drill, Verify}, c)
}

// A Finding is something that is wrong.
type Finding struct {
	Check           Check
	Problem, Remedy string
}

// A Report is all that the doctor has found.
type Report struct {
	Findings []Finding
	// Unchecked says what could not be looked at, and why.
	Unchecked []string
	Runs      outcome.Statuses
}

func (r *Report) add(check Check, problem, remedy string) {
	r.Findings = append(r.Findings, Finding{Check: check, Problem: problem, Remedy: remedy})
}

// Setup is what the doctor must be told of how a store was opened.
type Setup struct {
	// IsBesideData reports whether losing the data folder would lose the file at a path too.
	IsBesideData func(path string) bool
	// KeyFile is the path of the key that opened the store. It is empty for a key that is no file.
	KeyFile string
	// OpenKey opens the key of a slot. Its caller closes that.
	OpenKey         encryption.Resolver
	BlobsInDatabase bool
	// Bucket is nil unless the blobs are in one.
	Bucket          *bucket.Store
	LacksCreateOnly bool
	LockOverdue     time.Duration
	// CheckReady fails unless the store could be served.
	CheckReady func(context.Context) error
}

// A Doctor examines one store.
type Doctor struct {
	db    *catalog.DB
	ring  *encryption.Ring
	setup Setup
	// probed is nil until the first probe has ended.
	probed atomic.Pointer[probe]
}

// New returns the doctor.
func New(db *catalog.DB, ring *encryption.Ring, setup Setup) *Doctor {
	return &Doctor{db: db, ring: ring, setup: setup}
}

// Examine runs every check now. Only an admin of all stacks may ask, since a finding can name any of them.
func (d *Doctor) Examine(ctx context.Context, caller auth.Caller) (Report, error) {
	if err := auth.LogDenial(ctx, d.db, caller.CheckOn(audit.Examine, stack.Pattern{})); err != nil {
		return Report{}, err
	}
	if err := d.probe(ctx); err != nil {
		return Report{}, err
	}
	return d.Glance(ctx)
}

// Overview is [Doctor.Glance] for an admin. One who is not an admin of all stacks learns only when runs passed or
// failed.
func (d *Doctor) Overview(ctx context.Context, caller auth.Caller) (Report, error) {
	if err := auth.LogDenial(ctx, d.db, caller.CheckSomewhere(audit.Examine)); err != nil {
		return Report{}, err
	}
	report, err := d.Glance(ctx)
	if err != nil || caller.CanOn(audit.Examine, stack.Pattern{}) {
		return report, err
	}
	for _, status := range report.Runs.All() {
		for _, o := range []*outcome.Outcome{status.Pass, status.Unproven, status.Failure} {
			if o != nil {
				o.File = ""
				o.Detail = ""
			}
		}
	}
	return Report{Runs: report.Runs}, nil
}

// Glance reads the catalog, and takes the rest from the last probe. It asks no other service, so a scrape can call it.
func (d *Doctor) Glance(ctx context.Context) (Report, error) {
	now, err := d.db.Now(ctx)
	if err != nil {
		return Report{}, err
	}
	var report Report
	if last := d.probed.Load(); last != nil {
		report.Findings = slices.Clone(last.Findings)
		report.Unchecked = slices.Clone(last.Unchecked)
	} else {
		report.Unchecked = []string{"This server has not yet looked at its keys, its bucket and any standby."}
	}
	for _, check := range []func(context.Context, time.Time, *Report) error{d.checkRuns, d.checkLocks, d.checkDoubt} {
		if err := check(ctx, now, &report); err != nil {
			return Report{}, err
		}
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return slices.Index(Checks, a.Check) - slices.Index(Checks, b.Check)
	})
	return report, nil
}
