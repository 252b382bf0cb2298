package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/outcome"
	"github.com/statekeep/statekeep/internal/registry"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/locks"
)

// The checks in this file read only the catalog.

func (d *Doctor) checkRuns(ctx context.Context, now time.Time, r *Report) (err error) {
	r.Runs, err = outcome.ReadStatuses(ctx, d.db, now)
	if err != nil {
		return err
	}
	if failure := r.Runs.Verify.Failure; failure != nil {
		r.add(Verify, failed("verify", failure), "Run `statekeep verify`, and repair what it names.")
	}
	hasStacks, err := registry.HasStacks(ctx, d.db)
	if err != nil || !hasStacks {
		return err
	}
	d.checkBackups(r.Runs.Backup, r)
	checkDrills(r.Runs.Drill, r)
	return nil
}

func failed(noun string, failure *outcome.Outcome) string {
	return fmt.Sprintf("A %s failed at %s, and no run since makes up for it. %s",
		noun, failure.At.Format(time.RFC3339), failure.Describe())
}

func (d *Doctor) checkBackups(status outcome.Status, r *Report) {
	const schedule = "Start the servers with `--backup-to URL`, or run `statekeep backup create URL`."
	switch {
	case status.Failure != nil:
		r.add(Backup, failed("backup", status.Failure), "Mend that cause, and run `statekeep backup create URL`.")
	case status.IsOverdue:
		r.add(Backup, "The backup is overdue: "+status.Delay(), schedule)
	case status.Pass == nil:
		r.add(Backup, "No backup of the whole store has been made.", schedule)
	}
	if status.Pass != nil && status.Every == 0 {
		r.Unchecked = append(r.Unchecked, "No server has `--backup-to`, so none looks whether the last backup is "+
			"still there. `statekeep backup list URL` does.")
	}
	if status.Pass != nil && d.setup.IsBesideData(status.Pass.File) {
		r.add(BackupPlace, fmt.Sprintf("The last backup, %s, lies in the data folder, and would be lost with it.",
			status.Pass.File), "Back up to another disk, or to a bucket.")
	}
}

func checkDrills(status outcome.Status, r *Report) {
	const schedule = "Start the servers with `--backup-to URL`, or run `statekeep drill URL` with the store's settings."
	switch {
	case status.Failure != nil:
		r.add(Drill, failed("drill", status.Failure),
			"`statekeep drill FILE` lists the problems. Mend them, make a new backup, and drill that.")
	case status.Pass != nil && !status.IsOverdue:
	case status.Unproven != nil:
		r.add(Drill, "No drill proves that a backup restores: "+status.Delay(),
			"Drill a backup that is kept, and that a key from outside the data folder opens.")
	case status.Pass != nil:
		r.add(Drill, "The drill is overdue: "+status.Delay(), schedule)
	default:
		r.add(Drill, "No drill has proven that a backup restores.", schedule)
	}
}

func (d *Doctor) checkLocks(ctx context.Context, now time.Time, r *Report) error {
	held, err := locks.All(ctx, d.db)
	if err != nil {
		return err
	}
	for _, lock := range held {
		if now.Sub(lock.TakenAt) < d.setup.LockOverdue {
			continue
		}
		row, err := registry.ByID(ctx, d.db, lock.Stack)
		if err != nil {
			return err
		}
		r.add(OldLock, fmt.Sprintf("%s has been locked by %s for %s.", row.Name, lock.User, lock.Age(now)),
			fmt.Sprintf("If that run is dead, run `statekeep unlock %s`.", row.Name))
	}
	return nil
}

func (d *Doctor) checkDoubt(ctx context.Context, now time.Time, r *Report) error {
	rows, err := registry.RestrictedOrUnclean(ctx, d.db)
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row stack.Row) bool { return row.Doubt.IsZero() })
	if len(rows) > 0 {
		first := slices.MinFunc(rows, func(a, b stack.Row) int { return a.Name.Compare(b.Name) })
		r.add(Doubt,
			fmt.Sprintf("Stacks in doubt: %d. One is %s, since %s.", len(rows), first.Name, first.Doubt.Reason()),
			"`statekeep stacks --status in-doubt` lists them. Check a preview or plan of each, and then run "+
				"`statekeep accept STACK`.")
	}
	suspended, err := auth.CountSuspended(ctx, d.db, now)
	if err != nil {
		return err
	}
	if suspended > 0 {
		r.add(Doubt, fmt.Sprintf("Tokens and trust rules that doubt has suspended: %d.", suspended),
			"Run `statekeep token resume NAME` for those that are in use, and revoke or remove the others.")
	}
	names, err := registry.ReadDoubt(ctx, d.db)
	if err == nil && !names.IsZero() {
		r.add(Doubt, fmt.Sprintf("The store may have lost stacks, and refuses unknown names, since %s.",
			names.Doubt.Reason()), "Once you know that no stack is missing, run `statekeep accept '*'`.")
	}
	return err
}
